package gemm

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"ulplab/internal/testenv"
	"ulplab/numeric"
	"ulplab/numeric/gen"
)

func normalOperands(b *testing.B, m, n, k int) Operands {
	return Operands{A: must(gen.Normal(b.Context(), numeric.F32, m, k, 1, 0, 1)), B: must(gen.Normal(b.Context(), numeric.F32, k, n, 2, 0, 1))}
}

// BenchmarkTargetOpenBLAS runs cpu-fma and NumPy in turns and compares their
// best times. The turns are many, so that on a shared host both meet a quiet
// spell. The target is a ratio of 0.9.
func BenchmarkTargetOpenBLAS(b *testing.B) {
	const size, turns, runs = 2048, 12, 3
	peer := exec.CommandContext(b.Context(), testenv.Program(b, "python"), "testdata/openblas.py", fmt.Sprint(size))
	// These variables would keep OpenBLAS from its best kernel for this CPU.
	peer.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OPENBLAS_CORETYPE=") || strings.HasPrefix(v, "OPENBLAS_L2_SIZE=")
	})
	numpy := testenv.Peer(b, peer)

	in, ours, theirs := normalOperands(b, size, size, size), math.Inf(1), math.Inf(1)
	for range turns * b.N {
		for range runs {
			theirs = min(theirs, numpy())
		}
		time.Sleep(300 * time.Millisecond) // OpenBLAS's threads spin for a while after a call
		for range runs {
			start := time.Now()
			must(Plan{Fused: true}.Multiply(b.Context(), in))
			ours = min(ours, time.Since(start).Seconds())
		}
	}
	const gigaflop = 2 * size * size * size / 1e9
	b.ReportMetric(gigaflop/ours, "GFLOP/s")
	b.ReportMetric(gigaflop/theirs, "OpenBLAS-GFLOP/s")
	b.ReportMetric(theirs/ours, "ratio")
}

func BenchmarkMultiply(b *testing.B) {
	in := normalOperands(b, 1024, 1024, 1024)
	for _, text := range []string{"cpu-fma", "cpu", "cpu-even-odd", "blas(384) fused", "lanes(8,join=pairwise) fused", "in=bf16 fused",
		"fused out=bf16", "f64", "fused acc=f16", "pairwise", "kahan", "exact", "exact out=f64", "gonum"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				must(must(Parse(text)).Multiply(b.Context(), in))
			}
		})
	}
}

func BenchmarkSum(b *testing.B) {
	x := normalOperands(b, 1, 1, 1<<22).A
	for _, text := range []string{"forward", "reverse", "pairwise", "kahan", "cuda-tree", "numpy-sum", "exact"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				must(must(Parse(text)).Sum(b.Context(), x))
			}
		})
	}
}
