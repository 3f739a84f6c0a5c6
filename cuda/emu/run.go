package emu

import (
	"math"

	"ulplab/cuda"
	"ulplab/cuda/emu/internal/lane"
	"ulplab/cuda/internal/simt"
	"ulplab/cuda/ptx"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// An op is a lowered instruction.
type op struct {
	run       func(b *block, o *op, g *group) // one of the ways below, chosen at lowering
	passes    []pass                          // vector kernels that do what apply does
	scratch   bool                            // no thread outside the running group needs what it overwrites
	aliased   bool                            // it writes a row that it reads
	continued bool                            // the next op that runs together takes over its results, and nothing sees them in between
	pure      bool                            // its results depend on its inputs alone
	tentative bool                            // its passes can make a NaN in a warp that the last one leaves to apply
	id        int

	in, out   []value
	predicate *value
	apply     func(w *warp)                   // the general definition
	together  func(b *block, o *op, g *group) // what apply does, for all the warps of a group at once
	memory    *transfer                       // for a load, a store or an atomic

	// control, for an op that ends a segment, sends on the threads whose guard
	// holds. It returns their next segment, or nil if it has dealt with them.
	control      func(b *block, o *op, g *group) *segment
	collective   bool // it is applied once the lanes that it names have met
	polls        bool // a loop around it may be waiting for other threads
	targets      []*ptx.Label
	jumps        []*segment // the targets
	final        bool       // the threads that execute it never reach the next instruction
	reason       cuda.Reason
	modelName    string // and its evidence, if the reason is a model of the hardware
	approximates bool   // it runs on the special function unit
	corrected    bool   // any run of it may give other bits than an earlier release did
	evidence     matrix.Evidence

	*ptx.Instruction
	absorbed *ptx.Instruction
	layout   *simt.Product // for observers
	guesses  bool          // likewise; see flagGuesses
}

// A pass is one call of a vector kernel.
type pass struct {
	name    string
	kernel  lane.Kernel
	in, out []row
}

// choose sets how the op runs.
func (o *op) choose(observed bool) {
	switch {
	case observed:
		o.run = (*block).observed
	case o.apply == nil:
		o.run = func(*block, *op, *group) {}
	case o.together != nil:
		o.run = o.together
	case o.passes == nil:
		o.run = (*block).general
	case o.memory != nil && o.memory.kind == simt.Update:
		o.run = (*block).update
	case o.memory != nil:
		o.run = (*block).move
	default:
		o.run = (*block).vector
	}
	if inner := o.run; o.reason != "" || o.corrected {
		o.run = func(b *block, o *op, g *group) {
			if !observed || b.guarded(o, g).count > 0 {
				b.flagRun(o)
			}
			inner(b, o, g)
		}
	}
	if inner := o.run; o.predicate != nil && !observed {
		o.run = func(b *block, o *op, g *group) {
			if taken := b.guarded(o, g); taken.count > 0 {
				inner(b, o, taken)
			}
		}
	}
}

// general runs an op by its definition, and only once if its inputs are uniform.
func (b *block) general(o *op, g *group) {
	f, replace := g.frame, o.scratch || g.whole()
	if o.pure && replace && f.uniform(o.in) {
		w := b.open(o, f, 0, 1)
		o.apply(w)
		for i := range o.out {
			v := &o.out[i]
			x := v.stored(w.out[i][0])
			f.fill(v.low, uint32(x))
			if v.wide() {
				f.fill(v.high, uint32(x>>32))
			}
		}
		return
	}
	for i := 0; replace && !o.aliased && i < len(o.out); i++ {
		f.vary(o.out[i].low, false)
		if o.out[i].wide() {
			f.vary(o.out[i].high, false)
		}
	}
	for index := g.from; index < g.to; index++ {
		if mask := g.threads[index]; mask != 0 {
			b.open(o, f, index, mask).execute()
		}
	}
}

var oneWarp = lane.Mask{math.MaxUint32}

// use points the kernel's arguments at a frame. A kernel may look at more inputs
// than it uses, so none may be left over from another frame.
func (b *block) use(f *frame) {
	if b.using != f {
		b.using = f
		b.vectorArgs.File = f.file
		b.vectorArgs.In = [6]lane.View{}
	}
}

// aim points the kernel's arguments at a pass's inputs, and reports whether any varies.
func (b *block) aim(p *pass, f *frame) bool {
	var steps int32
	for i, r := range p.in {
		view := f.views[r]
		b.vectorArgs.In[i] = view
		steps |= view.Step
	}
	return steps != 0
}

// once runs a pass whose inputs are uniform, and reports whether its kernel could.
func (b *block) once(p *pass, f *frame) bool {
	a := &b.vectorArgs
	a.Mask, a.From, a.To = &oneWarp, 0, 1
	for i, r := range p.out {
		a.Out[i] = int32(r)
	}
	if p.kernel(a) == 0 {
		return false
	}
	for _, r := range p.out {
		f.views[r] = lane.View{At: int32(r)}
	}
	return true
}

// vector runs an op through its kernels. Where one stops, the op's inputs must
// still be intact, and the passes after it must leave a finished result as it is.
func (b *block) vector(o *op, g *group) {
	f := g.frame
	a := &b.vectorArgs
	replace := o.scratch || g.whole()
	b.use(f)
	for i := range o.passes {
		p := &o.passes[i]
		if !b.aim(p, f) && replace && !o.collective && b.once(p, f) {
			continue
		}
		for i, r := range p.out {
			a.Out[i] = f.vary(r, o.aliased || !replace)
		}
		a.Mask = &g.threads
		a.From = g.from
		a.To = g.to
		for w := p.kernel(a); w < g.to; w = p.kernel(a) {
			b.open(o, f, w, g.threads[w]).execute()
			a.From = w + 1
		}
	}
	if a.NaN && o.tentative {
		a.NaN = g.holdsNaN(o.out[0].low)
	}
	b.noteNaN(o)
}

// holdsNaN reports whether a row is an f32 NaN for any of the group's threads.
func (g *group) holdsNaN(r row) bool {
	for w := g.from; w < g.to; w++ {
		for l, x := range g.frame.words(r, w) {
			if g.threads[w]>>l&1 != 0 && numeric.F32.FromBits(uint64(x)).IsNaN() {
				return true
			}
		}
	}
	return false
}

// noteNaN flags an op whose kernels have made a NaN.
func (b *block) noteNaN(o *op) {
	if b.vectorArgs.NaN {
		b.vectorArgs.NaN = false
		b.flag(o, cuda.NaNBits)
	}
}
