// Package splitk reproduces cuBLASLt's FP8 matrix product, torch._scaled_mm, as
// an RTX 4060 or an H100 computes it.
//
// For small outputs cuBLASLt shares K among several thread blocks and adds up
// their sums, so the bits depend on the shape. No formula for that choice is
// known. A [Resolver] finds it from recorded tables, from the library itself or
// from bounds above which it never splits, and otherwise says that it does not
// know. Once made, the choice is a gemm.Plan like any other.
//
// The rules, the table format and the built-in bounds are the findings of Xun
// Ding's mmaemu 0.1.0 (https://github.com/astding/mmaemu).
package splitk

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"ulplab/internal/limit"
	"ulplab/numeric"
)

// A Call is what cuBLASLt knows of a product of an M×K A and a K×N B when it
// chooses a kernel.
type Call struct {
	M           int            `json:"m"`
	N           int            `json:"n"`
	K           int            `json:"k"`
	A           numeric.Format `json:"a"`
	B           numeric.Format `json:"b"`
	Out         numeric.Format `json:"out"`
	Fast        bool           `json:"fast"` // torch's use_fast_accum
	Bias        numeric.Format `json:"bias,omitzero"`
	ScaleOut    bool           `json:"scale_out,omitempty"`
	ColumnMajor bool           `json:"column_major,omitempty"` // of the output
}

// The formats, in the order of their codes in a table, and their names there.
var (
	inputs      = []numeric.Format{numeric.E4M3, numeric.E5M2}
	outputs     = []numeric.Format{numeric.F32, numeric.BF16, numeric.F16, numeric.E4M3, numeric.E5M2}
	inputNames  = []string{"e4m3", "e5m2"}
	outputNames = []string{"float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2"}
)

// alignment is what K, N, addresses and strides must be multiples of.
const alignment = 16

func (c Call) hasBias() bool { return c.Bias != numeric.Format{} }

func (c Call) empty() bool { return c.M == 0 || c.N == 0 || c.K == 0 }

// check refuses the calls that torch and cuBLASLt reject.
func (c Call) check() error {
	for _, f := range []numeric.Format{c.A, c.B} {
		if !slices.Contains(inputs, f) {
			return fmt.Errorf("cuBLASLt's FP8 product takes e4m3 and e5m2, not %s; convert the operands with .to(e4m3)", f)
		}
	}
	switch {
	case !slices.Contains(outputs, c.Out):
		return fmt.Errorf("cuBLASLt's FP8 product cannot give %s; choose f32, bf16, f16, e4m3 or e5m2", c.Out)
	case min(c.M, c.N, c.K) < 0 || max(c.M, c.N, c.K) > math.MaxInt32:
		return fmt.Errorf("the sizes M, N and K run from 0 to %d, not %d, %d and %d", math.MaxInt32, c.M, c.N, c.K)
	case c.empty():
		return nil
	case c.A == numeric.E5M2 && c.B == numeric.E5M2:
		return errors.New("cuBLASLt rejects e5m2 × e5m2; make one operand e4m3")
	case c.A == c.B && c.Out == numeric.E5M2:
		return errors.New("cuBLASLt rejects an e5m2 output of e4m3 × e4m3; choose another output format")
	case c.K%alignment != 0 || c.N%alignment != 0:
		return fmt.Errorf("torch rejects N = %d with K = %d, since both must be multiples of 16; pad the operands with zeros", c.N, c.K)
	}
	return c.checkBias()
}

func (c Call) checkBias() error {
	switch {
	case !c.hasBias():
		return nil
	case c.Bias != numeric.BF16 && c.Bias != numeric.F16:
		return fmt.Errorf("torch rejects a bias of %s; convert it to bf16 or f16", c.Bias)
	case c.Out == numeric.F32:
		return errors.New("torch rejects a bias with an f32 output; choose a narrower output, or add the bias afterwards")
	case c.Out.Width() == 16 && c.Bias != c.Out:
		return fmt.Errorf("torch rejects a bias of %s with an output of %s; give them one format", c.Bias, c.Out)
	}
	return nil
}

// posed returns the problem as torch poses it: transposed, for a column-major output.
func (c Call) posed() Call {
	if c.ColumnMajor {
		c.M, c.N, c.A, c.B, c.ColumnMajor = c.N, c.M, c.B, c.A, false
	}
	return c
}

// A Setting is all that a choice depends on besides the shape, the GPU and the
// library. Its JSON form is that of a table's sidecar.
type Setting struct {
	Workspace int64  `json:"ws"`
	Out       string `json:"out"`
	Fast      bool   `json:"fast"`
	A         string `json:"fmt_a"`
	B         string `json:"fmt_b"`
}

// setting is only for a call that passed check.
func (c Call) setting(workspace int64) Setting {
	return Setting{workspace, outputNames[slices.Index(outputs, c.Out)], c.Fast, c.A.String(), c.B.String()}
}

func (s Setting) String() string {
	return fmt.Sprintf("%s × %s into %s, %s, workspace %s", s.A, s.B, s.Out, Accumulation(s.Fast), limit.Bytes(float64(s.Workspace)))
}

// Accumulation names the value of torch's use_fast_accum.
func Accumulation(fast bool) string {
	if fast {
		return "fast"
	}
	return "slow"
}
