package emu

import (
	"ulplab/numeric"
	"ulplab/numeric/mma"
)

// A Product tells an observer which registers of which lanes go into each result of a matrix instruction.
type Product struct {
	Model *mma.Model

	a, b, c []Piece // by their places in the matrices
	results [32][]Piece
	m, n, k int // of one product
}

// A Piece is one number among the inputs or the outputs of a [Step].
type Piece struct {
	Operand, Lane int
	Bit, Width    int
	format        numeric.Format
	place         int
}

// Number reads the piece from the values that it is among.
func (p Piece) Number(values []Value) numeric.Number {
	return p.format.FromBits(values[p.Operand].Bits[p.Lane] >> p.Bit)
}

// Results returns a lane's outputs.
func (p *Product) Results(lane int) []Piece { return p.results[lane] }

// Operands returns the inputs behind a result: the two factors for each k, and then the addend.
func (p *Product) Operands(result Piece) []Piece {
	row, col := result.place/p.n, result.place%p.n
	operands := make([]Piece, 0, 2*p.k+1)
	for k := range p.k {
		operands = append(operands, p.a[row*p.k+k], p.b[(row/p.m*p.n+col)*p.k+k])
	}
	return append(operands, p.c[result.place])
}

func (p *matrixProduct) layout(model *mma.Model, rows int) *Product {
	l := &Product{Model: model, a: p.a.pieces(), b: p.b.pieces(), c: p.c.pieces(), m: rows, n: p.d.cols, k: p.a.cols}
	for _, d := range p.d.pieces() {
		l.results[d.Lane] = append(l.results[d.Lane], d)
	}
	return l
}

func (f *fragment) pieces() []Piece {
	pieces, per := make([]Piece, len(f.places)), f.perRegister()
	for i, place := range f.places {
		pieces[place] = Piece{f.first + i/per/32, i / per % 32, i % per * f.bits, f.bits, f.format, place}
	}
	return pieces
}
