package launch

import (
	"slices"

	"ulplab/cuda/ptx"
)

// An access is what a kernel may do through a pointer.
type access struct{ loads, stores bool }

// A place is a register or a parameter.
type place struct {
	variable *ptx.Variable
	index    int32
}

// accesses follows the addresses that a kernel loads from and stores to back to its parameters.
// Comparing memory before and after is not enough to find a kernel's outputs: it may write the
// very bits that were there.
func accesses(f *ptx.Function) []access {
	sources := map[place][]place{} // what each register is computed from
	var loaded, stored []place
	for i := range f.Body {
		in := &f.Body[i]
		var operands []place
		for at, o := range in.Operands {
			if o.Kind == ptx.Address && len(o.Parts) > 0 {
				o = o.Parts[0]
				updates := in.Opcode == "atom" || in.Opcode == "red"
				if at == 0 || updates {
					stored = append(stored, place{o.Var, o.Index})
				}
				if at > 0 && !in.Has("param") || updates {
					loaded = append(loaded, place{o.Var, o.Index})
				}
			}
			operands = append(operands, place{o.Var, o.Index})
		}
		switch {
		case len(operands) < 2:
		case in.Opcode == "st" && in.Has("param"): // passed to a function, which may do either
			loaded, stored = append(loaded, operands[1]), append(stored, operands[1])
		case in.Opcode == "ld" && in.Has("param"), slices.Contains([]string{"mov", "cvta", "add", "sub", "mad", "selp", "and", "or"}, in.Opcode):
			sources[operands[0]] = append(sources[operands[0]], operands[1:]...)
		}
	}
	loads, stores := ancestors(loaded, sources), ancestors(stored, sources)
	all := make([]access, len(f.Params))
	for i, param := range f.Params {
		all[i] = access{loads[place{variable: param}], stores[place{variable: param}]}
	}
	return all
}

// ancestors returns the pending places and all that they are computed from.
func ancestors(pending []place, sources map[place][]place) map[place]bool {
	reached := map[place]bool{}
	for len(pending) > 0 {
		p := pending[0]
		if pending = pending[1:]; !reached[p] && p.variable != nil {
			reached[p], pending = true, append(pending, sources[p]...)
		}
	}
	return reached
}

// Reads reports whether the kernel reads a special register, such as "%tid.y".
func (k *Kernel) Reads(register string) bool {
	return slices.ContainsFunc(k.Entry.Body, func(in ptx.Instruction) bool {
		return slices.ContainsFunc(in.Operands, func(o ptx.Operand) bool { return o.Name == register })
	})
}
