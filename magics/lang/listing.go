package lang

import (
	"slices"

	"ulplab/numeric/matrix"
)

// A listing is what an index with a list in it picks: A[[1, 0]], A[:, [2, 0]].
// It is held as rows of a view, which for columns is a transposed one.
type listing struct {
	view       *matrix.Matrix
	positions  []Value
	transposed bool
}

func listingOf(m *matrix.Matrix, key Value) (listing, bool) {
	keys := keysOf(key)
	axis := slices.IndexFunc(keys, func(k Value) bool { _, ok := k.(*list); return ok })
	if axis < 0 || len(keys) > 2 {
		return listing{}, false
	}
	l := listing{m, keys[axis].(*list).items, axis == 1 || len(keys) == 1 && m.Rows() == 1}
	if len(keys) == 2 {
		keys = slices.Clone(keys)
		keys[axis] = slice{}
		rows, cols, _ := locate(m, keys)
		l.view = must(m.Slice(rows, cols))
	}
	l.view = l.oriented(l.view)
	return l, true
}

func (l listing) oriented(m *matrix.Matrix) *matrix.Matrix {
	if l.transposed {
		return m.T()
	}
	return m
}

func (l listing) row(k int) *matrix.Matrix {
	if TypeName(l.positions[k]) == "bool" {
		panic(failure(indexError, "a list picks by position; to pick by truth, index with a comparison, as in A[A > 0]"))
	}
	return l.view.Row(position(l.positions[k], l.view.Rows(), "item"))
}

// gather returns a copy of the rows that l picks.
func (in *Interp) gather(l listing) *matrix.Matrix {
	rows := in.allocate(l.view.Format(), len(l.positions), l.view.Cols(), 0)
	for k := range l.positions {
		in.fill(rows.Row(k), l.row(k))
	}
	return rows
}

// scatter overwrites what l picks with v.
func (in *Interp) scatter(l listing, v Value) {
	rows := in.gather(l) // this checks every position before any is written
	in.fill(l.oriented(rows), v)
	for k := range l.positions {
		in.fill(l.row(k), rows.Row(k))
	}
}
