package mma

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ulplab/internal/ints"
	"ulplab/internal/simd"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

func title(m *Model) string { return fmt.Sprintf("%s %s×%s %s %s", m.Name, m.A, m.B, m.Acc, m.Scale) }

// distinctModels lists one model of every kind of arithmetic.
func distinctModels() []*Model {
	var all []*Model
	seen := map[Model]bool{}
	for _, name := range Names() {
		for _, m := range modelsOf(name) {
			key := *m
			key.Name, key.Evidence, key.Why = "", "", ""
			if !seen[key] {
				seen[key] = true
				all = append(all, m)
			}
		}
	}
	return all
}

// wildMatrix gives each row exponents near a centre of its own, from anywhere
// in the format's range, among zeros, subnormals and extreme significands.
func wildMatrix(r *rand.Rand, f numeric.Format, rows, cols int, nonFinite bool) *matrix.Matrix {
	m, _ := matrix.New(f, rows, cols)
	fields, fractions := 1<<f.ExpBits(), uint64(1)<<f.FracBits()
	for i := range rows {
		centre, spread := []int{f.Bias(), f.Bias(), r.IntN(fields), f.Bias() / 2}[r.IntN(4)], []int{1, 4, 16, fields}[r.IntN(4)]
		zeros, alike := []float64{0, 0.1, 0.9}[r.IntN(3)], r.IntN(6) == 0
		for k := 0; k < cols; {
			sign, fraction := r.Uint64N(2), r.Uint64N(fractions)
			field := min(max(centre+r.IntN(spread)-spread/2, 0), fields-1)
			if alike { // the largest sums
				sign, field, fraction = 0, centre, fractions-1
			} else if r.Float64() < zeros {
				field, fraction = 0, 0
			}
			code := (sign<<f.ExpBits()|uint64(field))<<f.FracBits() | fraction
			n := f.FromBits(code<<f.PadBits() | r.Uint64N(1<<f.PadBits()))
			if nonFinite && r.IntN(8*cols) == 0 {
				n = f.Of([]float64{math.Inf(1), math.Inf(-1), math.NaN()}[r.IntN(3)])
			} else if !n.IsFinite() {
				alike = false
				centre = min(centre, fields-2)
				continue
			}
			m.SetBits(i, k, n.Bits)
			k++
		}
	}
	return m
}

func wildFactor(r *rand.Rand, m *Model, f numeric.Format, lines, depth int, nonFinite bool) Factor {
	x := Factor{Elements: wildMatrix(r, f, lines, depth, nonFinite)}
	if m.Span > 0 {
		x.Scales = wildMatrix(r, m.Scale, lines, ints.CeilDiv(depth, m.Span), nonFinite)
	}
	return x
}

func numbers(m *matrix.Matrix) (row []numeric.Number) {
	for k := 0; m != nil && k < m.Cols(); k++ {
		row = append(row, m.At(0, k))
	}
	return row
}

func elements(m *Model, f Factor, i int) []Element {
	line := make([]Element, f.Elements.Cols())
	for k := range line {
		if line[k].Code = f.Elements.Bits(i, k); m.Span > 0 {
			line[k].Scale = f.Scales.Bits(i, k/m.Span)
		}
	}
	return line
}

func hasZero(m *matrix.Matrix) bool { return slices.Contains(m.Float64s(), 0) }

// chain returns the codes of a product's outputs over k in [lo, hi), from c.
func chain(t *testing.T, m *Model, path simd.Path, a, b Factor, c *matrix.Matrix, lo, hi int) []uint64 {
	t.Helper()
	tile := Tile{Stride: ints.CeilDiv(c.Cols(), 32) * 32, Rows: c.Rows(), Cols: c.Cols()}
	tile.Acc = make([]float32, ints.CeilDiv(c.Rows(), tileRows)*tileRows*tile.Stride)
	for n, x := range c.Float64s() {
		tile.Acc[n/tile.Cols*tile.Stride+n%tile.Cols] = float32(x)
	}
	m.Product(path, a, b).Chain(t.Context(), tile, lo, hi)
	codes := make([]uint64, c.Len())
	for n := range codes {
		codes[n] = m.number(float64(tile.Acc[n/tile.Cols*tile.Stride+n%tile.Cols])).Bits
	}
	return codes
}

func TestFastPathsEqualThePlainTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, m := range distinctModels() {
		for round := 0; round < 12 && m.Acc != numeric.F64; round++ {
			rows, cols, depth := 1+r.IntN(14), 1+r.IntN(70), 1+r.IntN([]int{8, 40, 100, 100, 100, 600}[round%6])
			a, b := wildFactor(r, m, m.A, rows, depth, true), wildFactor(r, m, m.B, cols, depth, true)
			if round%2 == 0 {
				b.Elements = b.Elements.T().Clone().T()
			}
			c := wildMatrix(r, m.Acc, rows, cols, true)
			if round%3 == 0 {
				c, _ = matrix.New(m.Acc, rows, cols)
			}
			lo, hi := 0, depth
			if round%4 == 1 && m.Span == 0 {
				lo = r.IntN(depth)
				hi = lo + 1 + r.IntN(depth-lo)
			}
			var columns [][]Element
			for j := range cols {
				columns = append(columns, elements(m, b, j)[lo:hi])
			}
			want := make([]uint64, c.Len())
			for i := range rows {
				row := elements(m, a, i)[lo:hi]
				for j, column := range columns {
					want[i*cols+j] = m.Trace(row, column, c.Bits(i, j), nil)
				}
			}
			for _, path := range simd.Supported() {
				for n, got := range chain(t, m, path, a, b, c, lo, hi) {
					if got != want[n] {
						t.Fatalf("%s on %s, round %d: output (%d, %d) is %x, want %x", title(m), path, round, n/cols, n%cols, got, want[n])
					}
				}
			}
		}
	}
}

// A kernel that left every lane to the plain twin would pass the test above.
func TestKernelsKeepOrdinaryLanes(t *testing.T) {
	for _, name := range []string{"h100-fp16-fp32", "b200-e4m3-fp32", "a100-bf16-fp32", "v100-fp16-fp16"} {
		m := named(t, name)
		x, _ := matrix.FromFloat64s(m.A, 2, 64, append(slices.Repeat([]float64{1.875}, 64), make([]float64, 64)...))
		for _, path := range simd.Supported()[1:] {
			tile := Tile{Acc: make([]float32, len(registers{})), Stride: 32, Rows: 2, Cols: 2}
			s := stretch{Product: m.Product(path, Factor{Elements: x}, Factor{Elements: x}), tile: tile, hi: 64}
			if s.vector(t.Context()); s.rows != nil || tile.Acc[0] < 224 || tile.Acc[1] != 0 {
				t.Errorf("%s on %s gives %v, and left the rows %v to the plain twin", name, path, tile.Acc[:2], s.rows)
			}
		}
	}
}

func TestGoldenModels(t *testing.T) {
	for _, path := range simd.Supported() {
		r, digest := rand.New(rand.NewPCG(5, 6)), sha256.New()
		for _, m := range distinctModels() {
			if m.Acc != numeric.F64 {
				a, b := wildFactor(r, m, m.A, 9, 70, true), wildFactor(r, m, m.B, 20, 70, true)
				_ = binary.Write(digest, binary.LittleEndian, chain(t, m, path, a, b, wildMatrix(r, m.Acc, 9, 20, true), 0, 70))
			}
		}
		if got, want := fmt.Sprintf("%x", digest.Sum(nil)), "719a5edc72c85f980ab8113a0614933c6a2596448c05829a78fb37cd2aad6567"; got != want {
			t.Errorf("on %s the digest is %s, want %s", path, got, want)
		}
	}
}

// modelsOf lists every model of the GPU of that name.
func modelsOf(name string) []*Model {
	var all []*Model
	for i := range rows {
		if r := &rows[i]; r.has(name) {
			all = append(all, r.models(name)...)
		}
	}
	return all
}

// models lists the row's choices of formats for the GPU of that name.
func (r *row) models(name string) []*Model {
	var all []*Model
	for _, a := range r.inputs {
		for _, b := range r.inputs {
			if a == b || a.Width() == 8 {
				for _, acc := range r.accumulators(a) {
					all = append(all, r.model(name, a, b, acc))
				}
			}
		}
	}
	return all
}

// The same holds of the wide kernels, which also keep the lanes that are infinite or tiny.
func TestWideKernelsKeepTheirLanes(t *testing.T) {
	for _, m := range distinctModels() {
		for _, path := range simd.Supported() {
			if m.wideKernel(path) == nil {
				continue
			}
			values := slices.Repeat([]float64{1.5}, 3*64)
			if m.A.HasInf() {
				values[5] = math.Inf(1)
			}
			copy(values[64:], slices.Repeat([]float64{m.A.SmallestNormal().Float64()}, 64))
			x := Factor{}
			x.Elements, _ = matrix.FromFloat64s(m.A, 3, 64, values)
			y := x
			y.Elements, _ = matrix.FromFloat64s(m.B, 3, 64, slices.Repeat([]float64{1.5}, 3*64))
			if m.Span > 0 {
				x.Scales, _ = matrix.FromFloat64s(m.Scale, 3, 4, slices.Repeat([]float64{2}, 12))
				y.Scales = x.Scales
			}
			tile := Tile{Acc: make([]float32, len(registers{})), Stride: 32, Rows: 3, Cols: 3}
			s := stretch{Product: m.Product(path, x, y), tile: tile, hi: 64}
			s.vector(t.Context())
			if s.rows != nil || !(tile.Acc[2*32] >= 144) {
				t.Errorf("%s on %s gives %v, or left rows to the plain twin", title(m), path, tile.Acc[2*32])
			}
		}
	}
}

// Sixteen of the largest products and an accumulator of their exponent pass 32 bits, which random inputs never do.
func TestSumsThatPassAWord(t *testing.T) {
	for _, name := range []string{"h100-fp16-fp32", "h100-bf16-fp32", "b200-e4m3-fp32"} {
		m := named(t, name)
		largest := 2 - math.Ldexp(1, -m.A.FracBits())
		for _, sign := range []float64{1, -1} {
			x, _ := matrix.FromFloat64s(m.A, 1, m.Block, slices.Repeat([]float64{largest}, m.Block))
			y, _ := matrix.FromFloat64s(m.B, 1, m.Block, slices.Repeat([]float64{sign * largest}, m.Block))
			c, _ := matrix.FromFloat64s(m.Acc, 1, 1, []float64{sign * 1.999})
			a, b := Factor{Elements: x}, Factor{Elements: y}
			want := m.Trace(elements(m, a, 0), elements(m, b, 0), c.Bits(0, 0), nil)
			for _, path := range simd.Supported() {
				if got := chain(t, m, path, a, b, c, 0, m.Block)[0]; got != want {
					t.Errorf("%s on %s gives %x, want %x", name, path, got, want)
				}
			}
		}
	}
}
