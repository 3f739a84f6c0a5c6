package matrix

import (
	"gonum.org/v1/gonum/mat"

	"ulplab/numeric"
)

// FromGonum returns a's elements, each rounded to nearest in format f.
func FromGonum(f numeric.Format, a mat.Matrix) (*Matrix, error) {
	rows, cols := a.Dims()
	m, err := New(f, rows, cols)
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

// Gonum returns a copy of m's values.
func (m *Matrix) Gonum() *mat.Dense {
	if m.Len() == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(m.rows, m.cols, m.Float64s())
}
