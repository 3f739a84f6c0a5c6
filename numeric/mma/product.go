package mma

import (
	"context"
	"math"

	"ulplab/internal/simd"
	"ulplab/numeric/matrix"
)

// A Factor is one of the two matrices of a product, with k along its rows: A
// as it is, or B transposed. A block-scaled model needs Scales, with a column
// for every Model.Span columns of Elements.
type Factor struct{ Elements, Scales *matrix.Matrix }

// A Product computes parts of A·B, on any number of goroutines at once.
type Product struct {
	model  *Model
	a, b   Factor
	panels *panels // nil if there is no vector kernel for the model and the CPU
}

// A Tile is the accumulators of Rows × Cols outputs, from output (I, J) on. An
// f16 accumulator is held as the float32 of its value.
//
// I is a multiple of 4 and J of 32. The tile is padded to multiples of those
// too, and the padding may be overwritten.
type Tile struct {
	Acc        []float32
	Stride     int
	I, J       int
	Rows, Cols int
}

// Prepare lays out the factors for the given vector path. They must have the
// model's formats, and the accumulator must not be f64.
func (m *Model) Prepare(ctx context.Context, path simd.Path, a, b Factor) (*Product, error) {
	p := &Product{model: m, a: a, b: b}
	if k := kernelFor(path); k != nil && (m.Method == Fused || m.Method == Lowered) {
		p.panels = &panels{kernel: k}
		return p, p.panels.pack(ctx, m, a, b)
	}
	return p, nil
}

// pass is how far along k a tile goes at a time. It is a multiple of every
// block, and short enough that the operands stay in the cache.
const pass = 512

// Chain takes the tile's accumulators through the products with k in [lo, hi).
// The first block starts at lo. A NaN result has no particular bits.
func (p *Product) Chain(t Tile, lo, hi int) {
	for ; lo < hi; lo += pass {
		span := stretch{Product: p, tile: t, lo: lo, hi: min(lo+pass, hi)}
		if p.panels != nil && p.panels.covers(p.model, span.lo, span.hi) {
			span.vector()
		} else {
			span.portable()
		}
	}
}

// line decodes part of row i of a factor.
func (m *Model) line(f Factor, i, lo, hi int) []operand {
	line, decode := make([]operand, hi-lo), decoderOf(f.Elements.Format())
	for k := range line {
		line[k] = decode.operand(f.Elements.Bits(i, lo+k))
	}
	for k := 0; m.Span > 0 && k < len(line); k++ {
		line[k] = m.scaled(line[k], f.Scales.At(i, (lo+k)/m.Span).Float64())
	}
	return line
}

// A stretch is one pass of a tile along k.
type stretch struct {
	*Product
	tile       Tile
	lo, hi     int
	rows, cols [][]operand // decoded when first needed
}

// plain takes the accumulator at (i, j) of the tile through the plain twin.
func (s *stretch) plain(i, j int) {
	t := &s.tile
	acc := &t.Acc[i*t.Stride+j]
	if math.IsNaN(float64(*acc)) {
		return
	}
	if s.rows == nil {
		s.rows, s.cols = make([][]operand, t.Rows), make([][]operand, t.Cols)
	}
	if s.rows[i] == nil {
		s.rows[i] = s.model.line(s.a, t.I+i, s.lo, s.hi)
	}
	if s.cols[j] == nil {
		s.cols[j] = s.model.line(s.b, t.J+j, s.lo, s.hi)
	}
	*acc = float32(s.model.chain(s.rows[i], s.cols[j], float64(*acc), nil))
}

func (s *stretch) portable() {
	for i := range s.tile.Rows {
		for j := range s.tile.Cols {
			s.plain(i, j)
		}
	}
}

// vector runs the vector kernel, and the plain twin on the outputs that it leaves.
func (s *stretch) vector() {
	t, cols := &s.tile, s.panels.cols
	var out registers
	for j := 0; j < t.Cols; j += cols {
		for i := 0; i < t.Rows; i += tileRows {
			acc := t.Acc[i*t.Stride+j:][:(tileRows-1)*t.Stride+cols]
			if s.panels.run(s.model, acc, t.Stride, &out, t.I+i, t.J+j, s.lo, s.hi) {
				continue
			}
			for r := range min(tileRows, t.Rows-i) {
				for c, d := range out[r*cols:][:min(cols, t.Cols-j)] {
					if math.IsNaN(float64(d)) {
						s.plain(i+r, j+c)
					} else {
						acc[r*t.Stride+c] = d
					}
				}
			}
		}
	}
}
