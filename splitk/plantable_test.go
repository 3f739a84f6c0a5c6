package splitk

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"ulplab/numeric"
	"ulplab/numeric/gemm"
	"ulplab/numeric/matrix"
)

var every = flag.Int("every", 11, "check one in so many of the calls that were kept aside")

// hashedRows returns some rows of the recorded calls' inputs: the sum of two 24-bit hashes of each place, from -2 to 2.
func hashedRows(t *testing.T, f numeric.Format, seed int, rows []int, cols int) *matrix.Matrix {
	hash := func(x uint32) int32 {
		x += uint32(seed) * 0x9e3779b1
		x = (x ^ x>>16) * 0x7feb352d
		x = (x ^ x>>15) * 0x46ca68b5
		return int32((x ^ x>>16) >> 8)
	}
	m := must(matrix.New(numeric.F32, len(rows), cols))
	data := matrix.Data[float32](m)
	for at := range data {
		i := uint32(rows[at/cols]*cols + at%cols)
		data[at] = float32(hash(2*i)+hash(2*i+1)-1<<24) * 0x1p-23
	}
	if f == numeric.TF32 {
		return m
	}
	return must(m.Convert(t.Context(), numeric.Rounder{To: f}))
}

func TestShippedTablesOnOtherInputs(t *testing.T) {
	for column, gpu := range []string{"h100", "h200"} {
		t.Run(gpu, func(t *testing.T) { checkOtherInputs(t, must(Shipped(gpu)), column) })
	}
}

// checkOtherInputs holds a table to one column of digests.
func checkOtherInputs(t *testing.T, table *PlanTable, column int) {
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/torch-calls.tsv")))), "\n")[2:]
	counts := map[string]int{}
	for i := 0; i < len(lines); i += *every {
		var l Layer
		var seed, first int
		var format, out, list string
		var digests [2]string
		must(fmt.Sscan(lines[i], &seed, &l.Call, &format, &out, &l.Bias, &l.Fast, &l.M, &l.N, &l.K, &first, &list, &digests[0], &digests[1]))
		l.Format, l.Out = must(numeric.Lookup(format)), must(numeric.Lookup(out))
		plan, source, err := table.Lookup(l)
		if err != nil {
			counts["unknown"]++
			continue
		}
		var rows, columns []int
		for row := range strings.SplitSeq(list, ",") {
			rows = append(rows, must(strconv.Atoi(row)))
		}
		for j := range 128 {
			columns = append(columns, first+j)
		}
		in := gemm.Operands{A: hashedRows(t, l.Format, seed, rows, l.K), B: hashedRows(t, l.Format, seed+1, columns, l.K).T()}
		if l.Bias {
			in.Bias = hashedRows(t, l.Out, seed+2, columns, 1).T()
		}
		if l.Call == "scaled_mm" {
			plan.Scale = new(Alpha(0.37, 0.011))
		}
		sum := sha256.Sum256(must(plan.Multiply(t.Context(), in)).Bytes())
		equal := fmt.Sprintf("%x", sum[:8]) == digests[column]
		counts[fmt.Sprint(source, " ", equal)]++
		if !equal && source != Envelope {
			t.Errorf("%v differs from the GPU: %s", plan, lines[i])
		}
	}
	t.Log(counts)
	if counts["unknown"]*20 > len(lines) / *every || counts["envelope false"]*20 > counts["envelope true"] {
		t.Error("too many calls are unknown, or wrongly inferred")
	}
}

func TestPlanTableIsWrittenAsItWasRead(t *testing.T) {
	for gpu, file := range map[string][]byte{"h100": h100File, "h200": h200File} {
		if !bytes.Equal(must(Shipped(gpu)).Bytes(), file) {
			t.Errorf("the bytes of %s differ", gpu)
		}
	}
}

func TestProfilesHaveTheDevicesOfTheirTables(t *testing.T) {
	for _, p := range builtInProfiles {
		if p.plans == "" {
			continue
		}
		if table := must(Shipped(p.plans)); table.Device != p.Device || table.Caller != p.Caller {
			t.Errorf("%s is %s on %v, and its table %s on %v", p.Name, p.Caller, p.Device, table.Caller, table.Device)
		}
	}
}

// The fixture is never renewed: a failure here is a break, or needs a migration.
func TestPlanTableOfVersion1(t *testing.T) {
	table := must(Shipped("testdata/version-1.plans.json"))
	for m, want := range map[int]string{
		1: "table split(3,tile=64) h100 out=bf16", 5: "no one plan", 64: "table h100 out=bf16", 70: "envelope h100 out=bf16",
		9: "changes between M = 5 and 64", 200: "no M so large",
	} {
		plan, source, err := table.Lookup(Layer{Call: "linear", Format: numeric.BF16, Out: numeric.BF16, Bias: true, M: m, N: 256, K: 4096})
		if got := fmt.Sprint(source, " ", plan, " ", err); !strings.Contains(got, want) {
			t.Errorf("M = %d gives %s", m, got)
		}
	}
}

func FuzzParsePlanTable(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/version-1.plans.json")))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := ParsePlanTable(data)
		if err != nil {
			return
		}
		for _, s := range table.Series {
			if b, err := table.Batches(s.Layer); err != nil || len(b.Ranges) == 0 {
				t.Errorf("%v is in the table, and has no ranges: %v", s.Layer, err)
			}
		}
	})
}

func TestEveryFP8PlanIsASplit(t *testing.T) {
	for gpu := range shipped {
		checkFP8Plans(t, must(Shipped(gpu)))
	}
}

func checkFP8Plans(t *testing.T, table *PlanTable) {
	seen := map[[2]int]bool{}
	for _, s := range table.Series {
		for _, r := range s.Stretches {
			if key := [2]int{s.K*2 + int(bit(s.Fast)), r.Plan}; s.Call == "scaled_mm" && r.Plan != NoPlan && !seen[key] {
				seen[key] = true
				if _, ok := hopper.splitOf(table.Plans[r.Plan], Call{K: s.K, Fast: s.Fast, Out: s.Out}); !ok {
					t.Errorf("%v: %v", s.Layer, table.Plans[r.Plan])
				}
			}
		}
	}
}
