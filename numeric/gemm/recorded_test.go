package gemm

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"ulplab/internal/testenv"
	"ulplab/numeric/gen"
	"ulplab/numeric/matrix"
)

type recordings struct {
	Entries []struct {
		ID, Kind, Fixture, Kernel string
		ReferenceKernel           string `json:"reference_kernel"`
		M, N, K                   int
		Seed                      uint32
		SeedB                     uint32 `json:"seed_b"`
		Lengths                   []int
		Fixtures                  []string
		Recorded                  struct {
			DivergentCount int            `json:"divergent_count"`
			TargetMatches  map[string]int `json:"target_matches"`
		}
		Model struct {
			ReferenceSHA256 string                       `json:"reference_sha256"`
			OutputSHA256    string                       `json:"output_sha256"`
			OutputBits      map[string]map[string]string `json:"output_bits"`
			TreeMatches     map[string]int               `json:"cuda_tree_matches"`
		}
	}
	Dots []struct {
		Fixture    string
		Length     int
		Seed       uint32
		SeedB      uint32            `json:"seed_b"`
		OutputBits map[string]string `json:"output_bits"`
	} `json:"model_only"`
}

func readRecordings(t *testing.T) (r recordings) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(testenv.Shared(t, "reference/gpu-matmul-results.json"))), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestGoldenRecordedMatmuls(t *testing.T) {
	twins := map[string]string{"naive": "cpu-fma", "tiled": "cpu-fma", "cuda-naive-fma": "cpu-fma", "cuda-naive-no-fma": "cpu", "cuda-naive-reordered": "cpu-even-odd"}
	made := map[string]*matrix.Matrix{}
	for _, e := range readRecordings(t).Entries {
		if e.Kind != "matmul_comparison" || testing.Short() && e.K > 257 { // under qemu those take minutes
			continue
		}
		run := func(kernel, want string) []uint32 {
			key := fmt.Sprint(twins[kernel], e.Fixture, e.M, e.N, e.K, e.Seed)
			if made[key] == nil {
				in := must(gen.Pair(t.Context(), e.Fixture, e.M, e.N, e.K, e.Seed, e.SeedB))
				made[key] = must(must(Parse(twins[kernel])).Multiply(t.Context(), Operands{A: in.A, B: in.B}))
			}
			if got := made[key].SHA256(); got != want {
				t.Errorf("%s: %s hashes to %s, want %s", e.ID, twins[kernel], got, want)
			}
			return matrix.Data[uint32](made[key])
		}
		reference, candidate, divergent := run(e.ReferenceKernel, e.Model.ReferenceSHA256), run(e.Kernel, e.Model.OutputSHA256), 0
		for i := range reference {
			if reference[i] != candidate[i] {
				divergent++
			}
		}
		if divergent != e.Recorded.DivergentCount {
			t.Errorf("%s: %d outputs differ, and %d did on the GPU", e.ID, divergent, e.Recorded.DivergentCount)
		}
	}
	if len(made) == 0 {
		t.Error("the recordings hold no matmul")
	}
}

func TestGoldenRecordedVectors(t *testing.T) {
	r, checked := readRecordings(t), 0
	method := func(name string) Plan { return must(Parse(strings.Replace(name, "/", "-", 1))) }
	check := func(what, name string, got *matrix.Matrix, want string) {
		if checked++; got.At(0, 0).Hex() != want {
			t.Errorf("%s by %s is %s, want %s", what, name, got.At(0, 0).Hex(), want)
		}
	}
	for _, d := range r.Dots {
		in := must(gen.Vectors(t.Context(), d.Fixture, d.Length, d.Seed, d.SeedB))
		for name, want := range d.OutputBits {
			check("dot", name, must(method(name).Dot(t.Context(), in.A, in.B)), want)
		}
	}
	for _, e := range r.Entries {
		sum := func(name, fixture string, length int) *matrix.Matrix {
			return must(method(name).Sum(t.Context(), must(gen.Vectors(t.Context(), fixture, length, e.Seed, e.SeedB)).A))
		}
		for input, outputs := range e.Model.OutputBits {
			fixture, length, _ := strings.Cut(input, "/")
			for name, want := range outputs {
				check(input, name, sum(name, fixture, must(strconv.Atoi(length))), want)
			}
		}
		for _, counts := range []map[string]int{e.Recorded.TargetMatches, e.Model.TreeMatches} {
			for name, want := range counts {
				got := 0
				for _, fixture := range e.Fixtures {
					for _, length := range e.Lengths {
						if sum(name, fixture, length).Bits(0, 0) == sum("f64", fixture, length).Bits(0, 0) {
							got++
						}
					}
				}
				if checked++; got != want {
					t.Errorf("%s matches the f64 sum on %d inputs, want %d", name, got, want)
				}
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d recorded figures were found", checked)
	}
}

// These hashes pin the bits across CPUs and builds, without the recordings.
func TestGoldenHashes(t *testing.T) {
	in := must(gen.Pair(t.Context(), "random", 67, 70, 333, 42, 123))
	for text, want := range map[string]string{
		"cpu":                                 "daa44bab99613231",
		"cpu-fma":                             "98ec0fb8967244eb",
		"cpu-even-odd":                        "7b94a24362ca90bd",
		"exact":                               "d9328691f9ebce9e",
		"exact out=f64":                       "61b94910a3793784",
		"in=f64 unfused out=f64 acc=f64":      "8f8725bff59c5047",
		"kahan":                               "fcb1c8e9bcd29b95",
		"neumaier":                            "0771b19afd615d4e",
		"numpy-sum":                           "95690e18ddeef447",
		"in=tf32:zero blas(128,tile=8) fused": "7a23f1db64a727c1",
		"unfused acc=f16":                     "3cb399f8b76fa24d",
		"fused acc=bf16:stochastic seed=1":    "289aa0b079ae3788",
		"split(3) fused scale=0.3 rescale=7 out=f16,e4m3:sat":  "f31849a506c78ba4",
		"in=e4m3 lanes(3,tile=64,join=cublaslt) runs(128) ada": "ac6cacecfba858ac",
	} {
		if got := must(must(Parse(text)).Multiply(t.Context(), Operands{A: in.A, B: in.B})).SHA256(); got[:16] != want {
			t.Errorf("%q hashes to %s, want %s", text, got[:16], want)
		}
	}
}
