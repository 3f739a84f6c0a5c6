package emu

// observe reports an op that w has just applied. Only an observed program has
// ops that call it.
func (b *block) observe(w *warp, reached uint32) {
	o, step := w.op, &b.step
	step.Instruction, step.Absorbed, step.SourceLine = o.Instruction, o.absorbed, o.sourceLine
	step.Product = o.layout
	step.Block, step.Warp, step.Reached, step.Executed, step.From = b.index, w.index, reached, w.mask, w.from
	step.In, step.Out = w.values(step.In[:0], o.in, w.in), w.values(step.Out[:0], o.out, w.out)
	b.watch.Observer.Step(step)
	step.Accesses = step.Accesses[:0]
}

func (w *warp) values(list []Value, operands []value, contents []Lanes) []Value {
	for i := range operands {
		v := &operands[i]
		list = append(list, Value{Operand: v.operand, Type: v.typ})
		shown := &list[i]
		if v.register != 0 {
			shown.Register = w.frame.depth*w.program.registers + v.register
		}
		for l := range w.lanes {
			shown.Bits[l] = contents[i][l] << v.unused >> v.unused
		}
	}
	return list
}

// observed runs an op in an observed program, guard and all.
func (b *block) observed(o *op, g *group) {
	taken := b.guarded(o, g)
	for index := g.from; index < g.to; index++ {
		if g.threads[index] == 0 {
			continue
		}
		w := b.open(o, g.frame, index, taken.threads[index])
		if o.apply != nil && o.control == nil && w.mask != 0 {
			w.execute()
		}
		// A warp-wide instruction is reported when its lanes have met.
		if !o.collective {
			b.observe(w, g.threads[index])
		}
	}
}

// observeSync reports a meeting of the waiting threads, out of those expected.
func (b *block) observeSync(barrier int, met []arrival, expected *Threads) {
	meeting := &Sync{Block: b.index, Barrier: barrier}
	for _, a := range met {
		if n := len(meeting.Arrivals); n == 0 || meeting.Arrivals[n-1].Instruction != a.op.Instruction {
			meeting.Arrivals = append(meeting.Arrivals, Arrival{Instruction: a.op.Instruction, SourceLine: a.op.sourceLine, Waited: a.next != nil})
		}
		last := &meeting.Arrivals[len(meeting.Arrivals)-1]
		for w := a.from; w < a.to; w++ {
			last.Threads[w] |= a.threads[w]
		}
	}
	for w := range expected {
		meeting.Exited[w] = expected[w] & b.everyone.threads[w] &^ b.alive[w]
	}
	b.watch.Observer.Sync(meeting)
}
