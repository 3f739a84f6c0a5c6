package gemm

import (
	"context"

	"ulplab/internal/simd"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
	"ulplab/numeric/mma"
)

func (j *job) lookupModel() (*mma.Model, error) {
	return mma.Lookup(j.plan.Model, j.a.Format(), j.b.Format(), j.leafAcc().To)
}

// foldModel takes sum through the model's blocks, one step for each.
func (p *plain) foldModel(sum Value, s span) Value {
	var a, b []uint64
	var operands []Value
	for lo := s.lo; lo < s.hi && !p.stopped(); lo += p.model.Block {
		a, b, operands = a[:0], b[:0], operands[:0]
		for place := lo; place < min(s.hi, lo+p.model.Block); place++ {
			x, y := p.factors(place)
			a, b, operands = append(a, x.Number.Bits), append(b, y.Number.Bits), append(operands, x, y)
		}
		step := Step{Op: OpBlock}
		var observe func(mma.Block)
		if p.observe != nil {
			observe = func(block mma.Block) { step.Blocks = append(step.Blocks, block) }
		}
		step.Result = p.model.Acc.FromBits(p.model.Trace(a, b, sum.Number.Bits, observe))
		operands = append(operands, sum)
		sum = p.record(step, operands)
	}
	return sum
}

// modelKernel returns the model's fast kernel for a and b, whose k is already
// in the job's order, or nil if it has none.
func (j *job) modelKernel(ctx context.Context, path simd.Path, a, b *matrix.Matrix) (kernel[float32], error) {
	if j.model.Acc == numeric.F64 {
		return nil, nil
	}
	product, err := j.model.Prepare(ctx, path, mma.Factor{Elements: a}, mma.Factor{Elements: b.T()})
	return modelProduct{product}, err
}

type modelProduct struct{ *mma.Product }

func (p modelProduct) chain(_ int, sums []float32, blk block, lo, hi int) {
	p.Chain(mma.Tile{Acc: sums, Stride: blk.stride, I: blk.i, J: blk.j, Rows: blk.m, Cols: blk.n}, lo, hi)
}
