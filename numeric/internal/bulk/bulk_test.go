package bulk_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ulplab/internal/endian"
	"ulplab/internal/simd"
	"ulplab/numeric"
	"ulplab/numeric/internal/bulk"
	"ulplab/numeric/matrix"
)

// formats returns the built-in formats, and custom ones of every kind and bias.
func formats() []numeric.Format {
	r, all := rand.New(rand.NewPCG(1, 2)), numeric.Formats()
	for range 60 {
		exp, specials := 2+r.IntN(7), numeric.IEEE+numeric.Specials(r.IntN(4))
		bias := numeric.DefaultBias(exp, specials) + r.IntN(2)*(r.IntN(260)-130)
		if f, err := numeric.Custom(exp, 1+r.IntN(15-exp), bias, specials); err == nil {
			all = append(all, f)
		}
	}
	return all
}

func checkRead[T bulk.Float](t *testing.T, r *rand.Rand, f numeric.Format) {
	t.Helper()
	const side, guard = 150, 77
	whole, _ := matrix.New(f, side, side)
	for at := range whole.Len() {
		x := f.FromBits(r.Uint64())
		if at%9 == 0 {
			x = []numeric.Number{f.Of(0), f.Of(math.Inf(-1)), f.NaN(), f.Max(), f.Smallest(), f.SmallestNormal()}[r.IntN(6)]
		}
		whole.SetBits(at/side, at%side, x.Bits)
	}
	rising, falling := matrix.Span(1, side), matrix.Range{Start: side - 1, Len: side, Step: -1}
	axes := []matrix.Range{rising, falling, {Start: 3, Len: side}, {Start: 0, Len: side / 2, Step: 2}}
	for round := range 12 {
		m, _ := whole.Slice(axes[r.IntN(4)], axes[max(round-8, 0)])
		if round%2 == 0 {
			m = m.T()
		}
		rect := bulk.Rect{I: r.IntN(4), J: r.IntN(4), Rows: 1 + r.IntN(m.Rows()-4), Cols: 1 + r.IntN(m.Cols()-4)}
		stride := rect.Cols + 3
		for _, path := range simd.Supported() {
			got := slices.Repeat([]T{guard}, (rect.Rows+1)*stride)
			source := bulk.Of[T](path, m)
			source.Read(got, stride, rect)
			for at, x := range got {
				i, j, want := at/stride, at%stride, float64(guard)
				if i < rect.Rows && j < rect.Cols {
					want = m.At(rect.I+i, rect.J+j).Float64()
				}
				if math.Float64bits(float64(x)) != math.Float64bits(want) && (x == x || want == want) {
					t.Fatalf("%v on %v, round %d: (%d, %d) of %+v is %v, want %v", f, path, round, i, j, rect, x, want)
				}
			}
		}
	}
}

func TestReadGivesTheValuesAndKeepsToItsRectangle(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	checkRead[float64](t, r, numeric.F64)
	checkRead[float32](t, r, numeric.F32)
	for _, f := range formats() {
		if bulk.DecoderOf(f) != nil {
			checkRead[float32](t, r, f)
		}
	}
}

func TestEveryHalfDecodesAlikeOnEveryPath(t *testing.T) {
	var codes []byte
	for code := range 1 << 16 {
		codes = append(codes, byte(code), byte(code>>8))
	}
	for _, f := range []numeric.Format{numeric.F16, numeric.BF16} {
		want, got := make([]float32, 1<<16), make([]float32, 1<<16)
		bulk.DecoderOf(f).Decode(simd.Portable, want, codes)
		for _, path := range simd.Supported() {
			bulk.DecoderOf(f).Decode(path, got, codes)
			for code := range got {
				if x, y := math.Float32bits(got[code]), math.Float32bits(want[code]); x != y {
					t.Fatalf("%v %#x on %v gives %#x, want %#x", f, code, path, x, y)
				}
			}
		}
	}
}

func TestEncodersEqualTheRounder(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, f := range formats() {
		rounder := numeric.Rounder{To: f, Saturate: r.IntN(2) == 0}
		e, ok := bulk.NewEncoder(rounder)
		if !ok {
			if f == numeric.E4M3 || f == numeric.BF16 || f == numeric.F16 {
				t.Errorf("%v has no encoder", f)
			}
			continue
		}
		top := f.Max().Float64()
		xs := []float32{0, float32(math.Inf(-1)), float32(math.NaN()), float32(top + (top-f.Max().Prev().Float64())/2)}
		for range 1500 {
			below := f.FromBits(r.Uint64())
			tie := math.Float32bits(float32(below.Float64()/2 + below.Next().Float64()/2))
			for _, bits := range []uint32{tie - 1, tie, tie + 1, r.Uint32()} {
				xs = append(xs, math.Float32frombits(bits))
			}
		}
		for _, path := range simd.Supported() {
			codes := make([]byte, len(xs)*f.Size())
			e.Encode(path, codes, xs)
			for i, x := range xs {
				want, _ := rounder.Convert(numeric.FromFloat32(x))
				if got := endian.Load(codes[i*f.Size():], f.Size()); got != want.Bits {
					t.Fatalf("%+v on %v takes %v to %#x, want %s", rounder, path, x, got, want.Hex())
				}
			}
		}
	}
}

func checkAnyNaN[T bulk.Float](t *testing.T) {
	t.Helper()
	const n = 37
	for _, path := range simd.Supported() {
		for at := range n + 1 {
			xs := slices.Repeat([]T{T(math.Inf(1))}, n+1)
			xs[at] = T(math.NaN())
			if got := bulk.AnyNaN(path, xs[:n]); got != (at < n) {
				t.Errorf("on %v, with a NaN at %d of %d, the answer is %v", path, at, n, got)
			}
		}
	}
}

func TestAnyNaN(t *testing.T) {
	checkAnyNaN[float32](t)
	checkAnyNaN[float64](t)
}
