package splitk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/gemm"
	"ulplab/numeric/matrix"
	"ulplab/numeric/quant"
)

// This file has torch._scaled_mm with a scale for each row or block, as PyTorch 2.11 ran it on an H100 and an H200.

// A scaleForm is one of the ways to give scales that torch takes.
type scaleForm int

const (
	otherScales  scaleForm = iota // none of them
	tensorScales                  // one for each factor
	rowScales                     // one for each row of A and each column of B
	stripScales                   // 1×128 in both
	tileScales                    // 1×128 in one, and 128×128 in the other
)

const (
	scaleBlock = 128
	// The splits of tileScales are whole multiples of four blocks.
	tileSplitUnit = 4 * scaleBlock
	// No recorded call up to these K was split, though they had as few as one or two tiles of output.
	longestUnsplitRows, longestUnsplitBlocks = 18432, 5120
	// From this many outputs on, two f32 parts of each would fill torch's workspace, and no recorded call was split.
	leastUnsplitOutputs = mib / (2 * 4)
)

func isFP8(f numeric.Format) bool { return f == numeric.E4M3 || f == numeric.E5M2 }

func formOf(a, b quant.Matrix) scaleForm {
	m, k, n := a.Elements.Rows(), a.Elements.Cols(), b.Elements.Cols()
	height, depthA := a.Span()
	depthB, width := b.Span()
	blocked := depthA == scaleBlock && depthB == scaleBlock && k%scaleBlock == 0
	switch {
	case !isFP8(a.Elements.Format()) || !isFP8(b.Elements.Format()):
		return otherScales
	case a.Scales.Len() == 1 && b.Scales.Len() == 1:
		return tensorScales
	case height == 1 && width == 1 && depthA == k && depthB == k:
		return rowScales
	case blocked && height == 1 && width == 1:
		return stripScales
	case blocked && (height == 1 && width == min(n, scaleBlock) || width == 1 && height == min(m, scaleBlock)):
		return tileScales
	}
	return otherScales
}

// Scaled returns the arithmetic of an M×K x times a K×N y, and whether it is that of a recorded kernel of torch's.
// Other scales get the nearest such arithmetic. FP6 and FP4 are widened to e4m3, and integers are summed exactly.
func (a *Architecture) Scaled(x, y quant.Matrix, s Split, fast bool) (_ gemm.Scaled, recorded bool) {
	scaled := gemm.Scaled{Sum: a.Plan(noSplit, fast, numeric.F32)}
	switch f := x.Elements.Format(); {
	case f.IsInt():
		scaled.Sum = gemm.Plan{Order: gemm.Exact}
	case f.Width() < 8:
		scaled.Sum.Input.Format = numeric.E4M3
	}
	if s.S > 1 {
		scaled.Split = gemm.Cut{Kind: gemm.Split, N: s.S, Tile: scaleBlock}
	}
	form := formOf(x, y)
	switch form {
	case rowScales:
		scaled.Order = gemm.ScaleBFirst
	case stripScales:
		scaled.Order = gemm.ScaleAFirst
	case tileScales:
		if s.S > 1 {
			scaled.Split.Tile = tileSplitUnit
		}
	}
	return scaled, a == hopper && form != otherScales && (form != rowScales || s.S <= 1)
}

// A ScaledProduct is the arguments of torch._scaled_mm, with scales for rows or blocks.
type ScaledProduct struct {
	A, B quant.Matrix   // M×K and K×N
	Bias *matrix.Matrix // N entries; may be nil
	Out  numeric.Format // by default bf16
	Fast bool
}

// Multiply computes the product as the architecture does. No table has the splits of these kernels, so a zero split
// is taken for none, with a warning where that is in doubt. With strict it is refused.
func (p ScaledProduct) Multiply(ctx context.Context, arch *Architecture, split Split, strict bool) (_ *matrix.Matrix, err error) {
	p.Out = cmp.Or(p.Out, numeric.BF16)
	if err := cmp.Or(p.check(), arch.check(split)); err != nil {
		return nil, err
	}
	switch {
	case split.S > 1 && split.Scheme != Contiguous:
		return nil, errors.New("with scales for rows or blocks, only hopper's contiguous splits are known; leave out splitk")
	case strict && split == Split{}:
		return nil, errors.New("no table has the splits of products with scales for rows or blocks; give splitk=1, or leave out strict")
	}
	if p.Bias != nil {
		if p.Bias, err = p.Bias.Reshape(1, p.B.Elements.Cols()); err != nil {
			return nil, fmt.Errorf("the bias needs one entry for each column: %w", err)
		}
	}
	scaled, recorded := arch.Scaled(p.A, p.B, split, p.Fast)
	scaled.Out = []gemm.Rounding{{Format: p.Out, Saturate: p.Out.Width() <= 8}}
	out, err := scaled.Multiply(ctx, p.A, p.B, p.Bias)
	if err != nil {
		return nil, err
	}
	origin, _ := out.Origin()
	origin.Evidence, origin.Why = matrix.Unguaranteed, "no call of torch._scaled_mm with such formats, scales and splits was recorded on "+arch.Name
	if recorded && p.Out.Width() > 8 {
		origin.Evidence, origin.Why = p.evidence(ctx, split)
	}
	out.SetOrigin(origin)
	return out, nil
}

func (p ScaledProduct) check() error {
	a, b := p.A.Elements, p.B.Elements
	if err := (gemm.Operands{A: a, B: b}).Check(); err != nil {
		return err
	}
	form := formOf(p.A, p.B)
	f, g := a.Format(), b.Format()
	bothFP8 := isFP8(f) && isFP8(g)
	bothOther := f == g && slices.Contains([]numeric.Format{numeric.E3M2, numeric.E2M3, numeric.E2M1, numeric.I8}, f)
	switch {
	case !bothFP8 && !bothOther:
		return fmt.Errorf("cannot multiply %s by %s with scales; give both in FP8, or both in one of e3m2, e2m3, e2m1 and i8, or dequantize them", f, g)
	case form == otherScales:
		return nil
	case p.Fast && form > rowScales:
		return errors.New("torch rejects fast accumulation with scales for blocks, whose sums are promoted every 128; leave out fast")
	}
	_, err := Product{A: a, B: b, Bias: p.Bias, Out: p.Out}.call()
	return err
}

// evidence says how sure the bits of a recorded kernel are, which turns on its split.
func (p ScaledProduct) evidence(ctx context.Context, split Split) (matrix.Evidence, string) {
	const source = "torch 2.11 on an H100 or H200"
	m, k, n := p.A.Elements.Rows(), p.A.Elements.Cols(), p.B.Elements.Cols()
	longest := longestUnsplitBlocks
	if formOf(p.A, p.B) == rowScales {
		longest = longestUnsplitRows
	}
	switch {
	case p.isMisread():
		return matrix.Unguaranteed, fmt.Sprintf("this is the product with the right scales, but torch 2.11 reads the wrong ones for 128×128 blocks when K, here %d, is no multiple of %d", k, tileSplitUnit)
	case split != Split{}:
		return matrix.Recorded, fmt.Sprintf("%s with %s, as the caller gave it", source, split)
	case k <= longest:
		return matrix.Recorded, fmt.Sprintf("%s with S = 1, as in all of its recorded calls up to K = %d", source, longest)
	case m*n >= leastUnsplitOutputs:
		return matrix.Recorded, fmt.Sprintf("%s with S = 1, since its workspace of 1 MiB has no room for the parts of so many outputs", source)
	}
	doubt := fmt.Sprintf("K = %d is taken to be unsplit, but cuBLASLt may split it", k)
	notify.Warnf(ctx, `%s for so small an output; %%why finds the split from a GPU's result, and splitk=(S, "contiguous") gives it`, doubt)
	return matrix.Unguaranteed, doubt
}

// isMisread reports whether torch would give a wrong product. cuBLASLt takes each line of the scales of 128×128 blocks
// to be padded to a multiple of four, and torch passes them without padding.
func (p ScaledProduct) isMisread() bool {
	lines := p.B.Scales.Cols()
	if height, _ := p.A.Span(); height > 1 {
		lines = p.A.Scales.Rows()
	}
	return formOf(p.A, p.B) == tileScales && lines > 1 && p.A.Elements.Cols()%tileSplitUnit != 0
}
