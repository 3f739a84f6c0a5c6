package gemm

import (
	"context"
	"math"
	"slices"

	"ulplab/internal/ints"
	"ulplab/internal/parallel"
	"ulplab/internal/simd"
	"ulplab/numeric"
	"ulplab/numeric/gemm/internal/tile"
	"ulplab/numeric/internal/bulk"
	"ulplab/numeric/matrix"
)

// A block is a rectangle of outputs: m rows from row i, and n columns from
// column j. Its sums are kept with rows stride apart. Both j and stride are
// multiples of blockCols, and there is room for a multiple of blockRows rows,
// so vector loops may write past the edges.
type block struct{ i, j, m, n, stride int }

const blockRows, blockCols = 12, 64

// A kernel adds the products at places lo to hi to a block's sums.
type kernel[T tile.Float] interface {
	chain(worker int, sums []T, blk block, lo, hi int)
}

// runFast computes blocks of outputs in native floats, if the plan allows.
func (j *job) runFast(ctx context.Context, path simd.Path) (done bool, err error) {
	if j.out.Len() == 0 || j.k == 0 || j.plan.Order == Exact && j.leafAcc().Mode == numeric.Stochastic {
		return false, nil
	}
	wide := !j.singleInputs() || j.plan.Order == Exact || j.model == nil && !isSingle(j.leafAcc())
	if wide || slices.ContainsFunc(j.accs, func(r numeric.Rounder) bool { return !numeric.F32.Holds(r.To) }) {
		return runBlocks[float64](ctx, j, path)
	}
	return runBlocks[float32](ctx, j, path)
}

// isSingle reports whether r rounds as a CPU's float32 can.
func isSingle(r numeric.Rounder) bool {
	modes := []numeric.Mode{numeric.Nearest, numeric.Up, numeric.Down, numeric.TowardZero}
	return r.To == numeric.F32 && !r.Saturate && !r.Flush && slices.Contains(modes, r.Mode)
}

// singleInputs reports whether the factors are float32 values.
func (j *job) singleInputs() bool {
	return numeric.F32.Holds(j.a.Format()) && numeric.F32.Holds(j.b.Format())
}

// An engine is what the workers on one job share.
type engine[T tile.Float] struct {
	*job
	path   simd.Path
	folder kernel[T] // for exact sums and models
	ending[T]

	// The factors, with k in the job's order. They are unset if only the folder reads them.
	a      dense[T]
	b      bulk.Source[T]
	column dense[T] // in place of b, if there is one output
}

// A level has the arithmetic of one accumulator format.
type level[T tile.Float] struct{ unfused, fused tile.Arithmetic[T] }

func (l level[T]) of(fused bool) tile.Arithmetic[T] {
	if fused {
		return l.fused
	}
	return l.unfused
}

func runBlocks[T tile.Float](ctx context.Context, j *job, path simd.Path) (done bool, err error) {
	if !j.carriable() {
		return false, nil
	}
	e := &engine[T]{job: j, path: path}
	if ok, err := e.prepare(ctx, path); !ok || err != nil {
		return false, err
	}
	if err := e.prepareEnding(ctx); err != nil {
		return false, err
	}
	rows, cols := j.blockShape(path)
	down := ints.CeilDiv(j.m, rows)
	tasks := down * ints.CeilDiv(j.n, cols)
	workers := make([]*blocks[T], parallel.Workers(tasks))
	for id := range workers {
		workers[id] = &blocks[T]{engine: e, poller: poller{ctx: ctx}, id: id, scratch: borrow[T]()}
		workers[id].levels = e.levels(&workers[id].dice)
		defer workers[id].giveBack()
	}
	return true, j.share(ctx, tasks, func(worker, task int) {
		top, left := task%down*rows, task/down*cols
		workers[worker].compute(block{top, left, min(rows, j.m-top), min(cols, j.n-left), cols})
	})
}

// carriable reports whether floats can hold the factors and stand for the accumulators.
func (j *job) carriable() bool {
	unsigned := slices.ContainsFunc(j.accs, func(r numeric.Rounder) bool { return !r.To.IsSigned() })
	return !unsigned && (j.singleInputs() || numeric.F64.Holds(j.a.Format()) && numeric.F64.Holds(j.b.Format()))
}

// levels returns a worker's arithmetic for each of the job's accs.
func (e *engine[T]) levels(dice *tile.Dice) []level[T] {
	levels := make([]level[T], len(e.accs))
	for i, r := range e.accs {
		if i < len(e.plan.Cuts) || !e.plan.folds() {
			levels[i] = level[T]{e.arithmetic(r, false, dice), e.arithmetic(r, true, dice)}
		}
	}
	return levels
}

// arithmetic returns the fastest that rounds as r does.
func (e *engine[T]) arithmetic(r numeric.Rounder, fused bool, dice *tile.Dice) tile.Arithmetic[T] {
	if r == (numeric.Rounder{To: formatOf[T]()}) {
		return tile.Native[T]{Path: e.path, Fused: fused}
	}
	if grid, narrow := gridOf(r); narrow && e.singleInputs() {
		return &tile.Narrow[T]{Path: e.path, Fused: fused, Grid: grid}
	}
	return tile.Rounded[T]{Path: e.path, Fused: fused, Singles: e.singleInputs(), Rounder: r, Dice: dice}.Prepared()
}

// gridOf describes r to the narrow loops, if they can round as it does.
func gridOf(r numeric.Rounder) (tile.Grid, bool) {
	f := r.To
	if r.Mode != numeric.Nearest || r.Flush || !numeric.F32.Holds(f) || !f.HasNaN() || f.FracBits() == 0 || f.Specials() == numeric.FNUZ {
		return tile.Grid{}, false
	}
	beyond, _ := r.Float64(math.Inf(1))
	return tile.NewGrid(f.FracBits(), f.SmallestNormal().Float64(), f.Max().Float64(), math.Abs(beyond.Float64())), true
}

// prepare lays out the factors. It reports false if the plan's model has no fast kernel.
func (e *engine[T]) prepare(ctx context.Context, path simd.Path) (ok bool, err error) {
	var a, b *matrix.Matrix
	if a, err = e.order.gather(e.job.a, true); err != nil {
		return false, err
	}
	if b, err = e.order.gather(e.job.b, false); err != nil {
		return false, err
	}
	var folder any
	switch {
	case e.model != nil:
		folder = e.modelKernel(ctx, path, a, b)
	case e.plan.Order == Exact && e.singleInputs():
		folder, err = newExact[float32](ctx, path, a, b, e.leafAcc())
	case e.plan.Order == Exact:
		folder, err = newExact[float64](ctx, path, a, b, e.leafAcc())
	}
	e.folder, ok = folder.(kernel[T])
	if err != nil || e.plan.folds() && !ok {
		return false, err
	}
	if ok && !slices.ContainsFunc(e.plan.Cuts, func(c Cut) bool { return c.Kind == Tail }) {
		return true, nil
	}
	return true, e.takeFactors(ctx, a, b)
}

func (e *engine[T]) takeFactors(ctx context.Context, a, b *matrix.Matrix) (err error) {
	if e.out.Len() == 1 {
		e.a, e.column, err = carry[T](ctx, a, b)
		return err
	}
	if a, err = native[T](ctx, a); err != nil {
		return err
	}
	e.a = factor[T](a)
	e.b, err = sourceOf[T](ctx, e.path, b)
	return err
}

// blockShape trades the cost of packing B, which tall blocks share among many
// rows, against keeping a block's registers in cache and all cores busy.
func (j *job) blockShape(path simd.Path) (rows, cols int) {
	rows, cols = 43*blockRows, 2*blockCols
	switch p := &j.plan; {
	case j.model != nil:
		rows, cols = 43*blockRows, evenly(j.n, 8*blockCols)
	case p.folds():
		rows, cols = 22*blockRows, 4*blockCols
	case !p.Order.chained():
		rows, cols = 4*blockRows, blockCols
	case len(p.Cuts) > 0:
		rows = 11 * blockRows
	case path == simd.AVX2: // whose narrow panels cost more to pack
		rows *= 2
	}
	cols = min(cols, ints.RoundUp(j.n, blockCols))
	// Products this small finish before another core wakes.
	const small = 1 << 20
	down := ints.CeilDiv(j.m, rows)
	if work := float64(j.m) * float64(cols) * float64(j.k); work > small {
		down = max(down, ints.CeilDiv(2*parallel.Workers(math.MaxInt), ints.CeilDiv(j.n, cols)))
	}
	return ints.RoundUp(ints.CeilDiv(j.m, down), blockRows), cols
}

// evenly widens blocks of some columns until each core has as many of them, so that none waits for the last.
func evenly(n, cols int) int {
	cores := parallel.Workers(math.MaxInt)
	across := n / cols / cores * cores
	if across == 0 {
		return cols
	}
	return ints.RoundUp(ints.CeilDiv(n, across), blockCols)
}
