package lang

func choiceBuiltins() []*Builtin {
	extremum := func(direction int) func(*Interp, Value, Value) Value {
		return everyPair(func(in *Interp, x, y Value) Value { return in.choose(in.beats(y, x, direction), y, x) })
	}
	maximum, minimum := extremum(1), extremum(-1)
	return []*Builtin{
		Func("where(mask, x, y)", "x where the mask is true and y elsewhere.", (*Interp).where),
		Func("maximum(x, y)", "The greater of each pair of elements; nan if either is.", maximum),
		Func("minimum(x, y)", "The lesser of each pair of elements; nan if either is.", minimum),
		Func("clip(x, low=None, high=None)", "x held between the two; nan stays nan.", func(in *Interp, x, low, high Value) Value {
			if low != nil {
				x = maximum(in, x, low)
			}
			if high != nil {
				x = minimum(in, x, high)
			}
			return x
		}),
	}
}

func (in *Interp) where(mask, x, y Value) Value {
	if !isArray(mask) && !isArray(x) && !isArray(y) {
		return in.choose(truth(mask), x, y)
	}
	return in.mapValues(func(v []Value) Value { return in.choose(truth(v[0]), v[1], v[2]) }, mask, x, y)
}

// choose returns x or y, in the format where they would meet.
func (in *Interp) choose(first bool, x, y Value) Value {
	f, plain := commonFormat(x, y)
	if !first {
		x = y
	}
	if plain {
		return x
	}
	s := in.adopt(x, f)
	s.plain = false
	return s.value()
}
