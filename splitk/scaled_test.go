package splitk_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ulplab/internal/ints"
	"ulplab/internal/testenv/noise"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
	"ulplab/numeric/quant"
	"ulplab/splitk"
)

// Each line of scaled.txt is a call of torch._scaled_mm (PyTorch 2.11) on an H200: the rows in a block of A and the
// columns in one of B, a block's length along k, M, N, K, the output, fast, bias, the splits and the result's digest.
func TestScalesForRowsAndBlocks(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	rounded := func(x *matrix.Matrix, f numeric.Format) *matrix.Matrix {
		x, err := x.Convert(t.Context(), numeric.Rounder{To: f})
		check(err)
		return x
	}
	factor := func(seed uint32, rows, k int, block quant.Block) quant.Matrix {
		elements := noise.Matrix(seed, rows, k, func(_, _ int, x float32) float32 { return 64 * x })
		scales := noise.Matrix(seed+2, ints.CeilDiv(rows, block.Rows), k/block.Cols, func(_, _ int, x float32) float32 { return float32(x/8) + 0.5 })
		q, err := quant.Join(rounded(elements, numeric.E4M3), scales, nil)
		check(err)
		return q
	}
	recorded, err := os.ReadFile("testdata/scaled.txt")
	check(err)
	for line := range strings.Lines(string(recorded)) {
		var height, width, depth, m, n, k, splits int
		var out, digest string
		var fast, biased bool
		_, err := fmt.Sscan(line, &height, &width, &depth, &m, &n, &k, &out, &fast, &biased, &splits, &digest)
		check(err)
		p := splitk.ScaledProduct{Fast: fast}
		p.A = factor(9001, m, k, quant.Block{Rows: height, Cols: depth})
		p.B = factor(9002, n, k, quant.Block{Rows: width, Cols: depth}).T()
		check(p.Out.UnmarshalText([]byte(out)))
		if biased {
			p.Bias = rounded(noise.Matrix(9005, 1, n, func(_, _ int, x float32) float32 { return x }), numeric.BF16)
		}
		var split splitk.Split
		if splits > 1 {
			split = splitk.Split{S: splits, Scheme: splitk.Contiguous}
		}
		got, err := p.Multiply(t.Context(), splitk.Hopper(), split, false)
		check(err)
		if origin, _ := got.Origin(); !strings.HasPrefix(got.SHA256(), digest) || origin.Evidence != matrix.Recorded {
			t.Errorf("%s gives %.16s, %s", strings.TrimSpace(line), got.SHA256(), origin)
		}
	}
}

// Each is a call of PyTorch 2.11 on an H200 that lay next to a bound, with whether it gave the plain, unsplit product.
func TestOnlyPlainCallsAreCalledRecorded(t *testing.T) {
	const block = 128
	for _, c := range []struct {
		m, n, k              int
		height, width, depth int // of the blocks
		plain                bool
	}{
		{4, 128, 5120, 1, 1, block, true},
		{4, 128, 6144, 1, 1, block, false},
		{128, 1024, 14336, 1, 1, block, true},
		{340, 384, 14336, 1, 1, block, false},
		{4, 128, 18432, 1, 1, 18432, true},
		{16, 128, 768, 1, block, block, true},
		{16, 384, 768, 1, block, block, false},
		{256, 16, 768, block, 1, block, false},
		{16, 256, 1024, 1, block, block, true},
	} {
		factor := func(rows, height int) quant.Matrix {
			elements, _ := matrix.New(numeric.E4M3, rows, c.k)
			scales, _ := matrix.New(numeric.F32, rows/height, c.k/c.depth)
			return quant.Matrix{Elements: elements, Scales: scales, Block: quant.Block{Rows: height, Cols: c.depth}, TensorScale: 1}
		}
		p := splitk.ScaledProduct{A: factor(c.m, c.height), B: factor(c.n, c.width).T()}
		got, err := p.Multiply(t.Context(), splitk.Hopper(), splitk.Split{}, false)
		if err != nil {
			t.Fatal(err)
		}
		if origin, _ := got.Origin(); (origin.Evidence == matrix.Recorded) != c.plain {
			t.Errorf("%+v is labelled %s", c, origin)
		}
	}
}
