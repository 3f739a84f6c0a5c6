package gemm_test

import (
	"math/big"
	"strings"
	"testing"

	"ulplab/numeric"
	"ulplab/numeric/gemm"
	"ulplab/numeric/matrix"
)

// ramp returns a matrix whose magnitudes change from block to block.
func ramp(f numeric.Format, rows, cols int) *matrix.Matrix {
	values := make([]float64, rows*cols)
	for i := range values {
		values[i] = float64(int64(numeric.Random(1, uint64(i)))>>54) / float64(int(1)<<(i/23%9))
	}
	m, _ := matrix.FromFloat64s(f, rows, cols, values)
	return m
}

func TestModelsWithBlockScalesOrFMAs(t *testing.T) {
	for text, f := range map[string]numeric.Format{
		"in=mxe4m3 b200": numeric.BF16, "in=mxe5m2 rtx50": numeric.F32, "in=mxfp4 b200": numeric.F64, "in=nvfp4 rtx50": numeric.F32,
		"mi300": numeric.F32, "a100": numeric.F64,
	} {
		p, err := gemm.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		d, err := p.Multiply(t.Context(), gemm.Operands{A: ramp(f, 5, 100), B: ramp(f, 100, 35)})
		if err != nil {
			t.Fatal(err)
		}
		origin, _ := d.Origin()
		if origin.Kernel != text || origin.Source != matrix.Model || origin.Evidence != matrix.Published {
			t.Errorf("%s has the origin %s", text, origin)
		}
		for n := range d.Len() { // a trace fails unless the plain engine gives the same bits
			_, err := origin.Recipe.(*gemm.Recipe).Trace(t.Context(), n/d.Cols(), n%d.Cols(), func(s gemm.Step) {
				if lost, _ := new(big.Rat).Sub(s.Exact(), s.Result.Rat()).Float64(); max(lost, -lost) > 1 {
					t.Errorf("%s: a step's operands are %g away from its result", text, lost)
				}
			})
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
		}
	}
}

func TestBlockScalesAreChecked(t *testing.T) {
	in := gemm.Operands{A: ramp(numeric.E2M1, 2, 64), B: ramp(numeric.E2M1, 64, 3), ScaleA: ramp(numeric.E4M3, 2, 2), ScaleB: ramp(numeric.E4M3, 2, 3)}
	for text, want := range map[string]string{"b200": "must be 2×4 and 4×3", "h100": "has no matrix instruction", "cpu": "takes no block scales"} {
		p, _ := gemm.Parse(text)
		if _, err := p.Multiply(t.Context(), in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
