package launch

import (
	"slices"
	"strings"

	"ulplab/cuda/ptx"
	"ulplab/internal/cuda/signature"
)

// An access is what a kernel may do through a pointer.
type access struct{ loads, stores bool }

// A place is a register, a special register or a parameter.
type place struct {
	variable *ptx.Variable
	index    int32
	special  string
}

func placeOf(o ptx.Operand) place {
	if o.Kind == ptx.Address && len(o.Parts) > 0 {
		o = o.Parts[0]
	}
	if o.Var == nil {
		return place{special: o.Name}
	}
	return place{variable: o.Var, index: o.Index}
}

// sourcesIn returns what each register is computed from, by the instructions that make addresses and indices.
func sourcesIn(f *ptx.Function) map[place][]place {
	indexing := []string{"mov", "cvt", "cvta", "add", "sub", "mul", "mad", "shl", "selp", "and", "or"}
	sources := map[place][]place{}
	for _, in := range f.Body {
		if len(in.Operands) > 0 && (in.Opcode == "ld" && in.Has("param") || slices.Contains(indexing, in.Opcode)) {
			to := placeOf(in.Operands[0])
			for _, o := range in.Operands[1:] {
				sources[to] = append(sources[to], placeOf(o))
			}
		}
	}
	return sources
}

// accesses follows the addresses that a kernel loads from and stores to back to its parameters.
// Comparing memory before and after is not enough to find a kernel's outputs: it may write the
// very bits that were there.
func accesses(f *ptx.Function) []access {
	var loaded, stored []place
	for _, in := range f.Body {
		updates := in.Opcode == "atom" || in.Opcode == "red"
		for at, o := range in.Operands {
			addresses := o.Kind == ptx.Address
			passed := at == 1 && in.Opcode == "st" && in.Has("param") // to a function, which may do either
			if passed || addresses && (at == 0 || updates) {
				stored = append(stored, placeOf(o))
			}
			if passed || addresses && (at > 0 && !in.Has("param") || updates) {
				loaded = append(loaded, placeOf(o))
			}
		}
	}
	sources := sourcesIn(f)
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
		if pending = pending[1:]; !reached[p] && p != (place{}) {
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

// Limits reports whether the kernel compares an index that it computes from a special register
// with the parameter of a name, in either case, as in "if (row < M)".
func (k *Kernel) Limits(register, name string) bool {
	i := slices.IndexFunc(k.Params, func(p signature.Param) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return false
	}
	sources := sourcesIn(k.Entry)
	index, limit := place{special: register}, place{variable: k.Entry.Params[i]}
	return slices.ContainsFunc(k.Entry.Body, func(in ptx.Instruction) bool {
		if in.Opcode != "setp" || len(in.Operands) < 3 {
			return false
		}
		a, b := ancestors([]place{placeOf(in.Operands[1])}, sources), ancestors([]place{placeOf(in.Operands[2])}, sources)
		return a[index] && b[limit] || b[index] && a[limit]
	})
}
