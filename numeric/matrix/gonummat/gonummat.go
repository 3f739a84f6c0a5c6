// Package gonummat converts between our matrices and gonum's. It is apart from
// package matrix so that a program that does not use it is spared gonum's LAPACK.
package gonummat

import (
	"gonum.org/v1/gonum/mat"

	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// From returns a's elements, each rounded to nearest in format f.
func From(f numeric.Format, a mat.Matrix) (*matrix.Matrix, error) {
	rows, cols := a.Dims()
	m, err := matrix.New(f, rows, cols)
	if err != nil {
		return nil, err
	}
	for i := range rows {
		for j := range cols {
			m.SetBits(i, j, f.Of(a.At(i, j)).Bits)
		}
	}
	return m, nil
}

// Dense returns a copy of m's values.
func Dense(m *matrix.Matrix) *mat.Dense {
	if m.Len() == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(m.Rows(), m.Cols(), m.Float64s())
}
