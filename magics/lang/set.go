package lang

import "slices"

// A set is a dict without values, so it keeps its order too.
type set struct{ dict }

func (in *Interp) newSet(items Value) *set {
	s := &set{}
	for item := range in.each(items) {
		s.set(item, nil)
	}
	return s
}

func (in *Interp) combineSets(op operator, a, b *set) *set {
	return in.newSet(tuple(slices.DeleteFunc(in.concat(a.keys().items, b.keys().items), func(item Value) bool {
		in.poll()
		inA, inB := in.contains(a, item), in.contains(b, item)
		return op == opAnd && inA != inB || op == opXor && inA && inB || op == opSub && inB
	})))
}

func setOperation(op operator) func(*Interp, *set, Value) *set {
	return func(in *Interp, s *set, items Value) *set { return in.combineSets(op, s, in.newSet(items)) }
}
