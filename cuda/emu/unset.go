package emu

import (
	"slices"

	"ulplab/cuda"
)

// flagUnset gives a caveat to arithmetic on a register that no path can have set, such as a sum
// with no starting value: all that writes it computes from the register itself.
//
// Less would not be proof. Correct code copies, packs and shuffles unset registers, chooses
// between them and set ones, and leaves them unset on the paths that do not need them.
func (l *lowering) flagUnset() {
	set := l.givenRows()
	unset := func(v value) bool { return v.low >= 0 && !set[v.low] }
	sets := func(o *op) bool {
		passesOn := o.computes() || len(o.in) == 1 && (o.Opcode == "mov" || o.Opcode == "cvt")
		if passesOn && slices.ContainsFunc(o.in, unset) {
			return false
		}
		for _, v := range o.out {
			set[v.low] = true
		}
		return true
	}
	doubtful := slices.Clone(l.body)
	for before := 0; len(doubtful) != before; {
		before = len(doubtful)
		doubtful = slices.DeleteFunc(doubtful, sets)
	}
	for _, o := range doubtful {
		if o.computes() {
			o.reason = cuda.UnsetVariable
		}
	}
}

// computes reports whether the op is arithmetic, whose result depends on all of its operands.
func (o *op) computes() bool {
	switch o.Opcode {
	case "add", "sub", "mul", "mad", "fma", "div", "min", "max":
		return true
	}
	return false
}
