package lang

import (
	"ulplab/magics/internal/syntax"
	"ulplab/numeric/matrix"
)

// flat is the elements of a matrix, row after row.
type flat struct{ *matrix.Matrix }

func (f flat) At(i int) any { return f.Matrix.At(i/f.Cols(), i%f.Cols()) }

// rowAxis is the rows of a matrix.
type rowAxis struct{ *matrix.Matrix }

func (r rowAxis) Len() int     { return r.Rows() }
func (r rowAxis) At(i int) any { return r.Row(i) }

// isVector reports whether m is one row or one column. It then acts as a list
// of its elements, so that A[i][j] is A[i, j].
func isVector(m *matrix.Matrix) bool { return m.Rows() == 1 || m.Cols() == 1 }

// axisOf returns what a loop over m, or one index into it, goes through.
func axisOf(m *matrix.Matrix) Sequence {
	if isVector(m) {
		return flat{m}
	}
	return rowAxis{m}
}

// elements returns all the elements of a matrix, and anything else as it is.
func elements(v Value) Value {
	if m, ok := v.(*matrix.Matrix); ok {
		return flat{m}
	}
	return v
}

// locate returns the rows and columns that key picks, and whether they are
// one element rather than a view.
func locate(m *matrix.Matrix, key Value) (rows, cols matrix.Range, single bool) {
	keys, nouns := keysOf(key), [2]string{"row", "column"}
	if len(keys) == 1 && isVector(m) {
		nouns = [2]string{"element", "element"}
	}
	switch {
	case len(keys) == 2:
	case len(keys) != 1:
		panic(failure(indexError, "a matrix takes one or two indices, not %d", len(keys)))
	case m.Rows() == 1:
		keys = tuple{0, keys[0]}
	case m.Cols() == 1:
		keys = tuple{keys[0], 0}
	default:
		keys = tuple{keys[0], slice{}}
	}
	single = true
	along := func(axis, n int) matrix.Range {
		if s, ok := keys[axis].(slice); ok || keys[axis] == (syntax.Ellipsis{}) {
			single = false
			return s.among(n)
		}
		return matrix.Range{Start: position(keys[axis], n, nouns[axis]), Len: 1, Step: 1}
	}
	rows, cols = along(0, m.Rows()), along(1, m.Cols())
	return rows, cols, single
}

func (in *Interp) indexMatrix(m *matrix.Matrix, key Value) Value {
	if mask, ok := key.(*matrix.Matrix); ok {
		var picked []Value
		in.masked(m, mask, func(i, j int) { picked = append(in.grow(picked, 1), in.at(m, i, j).value()) })
		return in.matrix(tuple(picked), m.Format(), 0)
	}
	rows, cols, single := locate(m, key)
	if single {
		return in.at(m, rows.Start, cols.Start).value()
	}
	return must(m.Slice(rows, cols))
}

func (in *Interp) setMatrix(m *matrix.Matrix, key, v Value) {
	if mask, ok := key.(*matrix.Matrix); ok {
		in.setMasked(m, mask, v)
		return
	}
	rows, cols, single := locate(m, key)
	if single && isNumber(v) {
		in.put(m, rows.Start, cols.Start, in.adopt(v, m.Format()))
		return
	}
	in.fill(must(m.Slice(rows, cols)), v)
}

func (in *Interp) setMasked(m, mask *matrix.Matrix, v Value) {
	n := 0
	in.masked(m, mask, func(int, int) { n++ })
	values := in.allocate(m.Format(), 1, n, 0)
	in.fill(values, v)
	n = 0
	in.masked(m, mask, func(i, j int) { in.put(m, i, j, in.at(values, 0, n)); n++ })
}

// masked visits the elements where a mask is true.
func (in *Interp) masked(m, mask *matrix.Matrix, visit func(i, j int)) {
	if mask.Rows() != m.Rows() || mask.Cols() != m.Cols() || !mask.Format().IsInt() {
		panic(failure(indexError, "a %v matrix is no mask for a %v one; index with a comparison of the same shape, as in A[A > 0]", mask, m))
	}
	mask = in.clone(mask) // it may be a view of m
	for i := range m.Rows() {
		for j := range m.Cols() {
			in.poll()
			if code := mask.Bits(i, j); code == 1 {
				visit(i, j)
			} else if code != 0 {
				panic(failure(indexError, "a mask holds only 0 and 1; to pick by position, write matrix([A[i] for i in positions])"))
			}
		}
	}
}

// fill overwrites m with a number, or with a list or a matrix that is repeated
// along any axis on which it has size 1.
func (in *Interp) fill(m *matrix.Matrix, v Value) {
	var src *matrix.Matrix
	if _, ok := v.(*literal); ok || isNumber(v) {
		src = in.allocate(m.Format(), 1, 1, 0)
		in.put(src, 0, 0, in.adopt(v, m.Format()))
	} else if src = in.matrixOf(v, m.Format()); src.Format() != m.Format() {
		src = in.convertMatrix(src, in.rounder(m.Format()))
	} else {
		src = in.clone(src) // it may overlap m
	}
	if src.Rows() == m.Cols() && src.Cols() == m.Rows() && isVector(m) && src.Rows() != m.Rows() {
		src = src.T()
	}
	if src.Rows() != 1 && src.Rows() != m.Rows() || src.Cols() != 1 && src.Cols() != m.Cols() {
		panic(failure(valueError, "cannot put a %d×%d matrix into a %d×%d place; give it that shape, one row, one column or one number",
			src.Rows(), src.Cols(), m.Rows(), m.Cols()))
	}
	for i := range m.Rows() {
		for j := range m.Cols() {
			in.poll()
			in.put(m, i, j, in.spread(src, i, j))
		}
	}
}

// spread returns element (i, j) of m repeated along its axes of size 1.
func (in *Interp) spread(m *matrix.Matrix, i, j int) scalar {
	return in.at(m, min(i, m.Rows()-1), min(j, m.Cols()-1))
}
