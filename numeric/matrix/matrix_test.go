package matrix

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"ulplab/numeric"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// numbered returns a padded matrix whose element (i, j) is 10i + j.
func numbered(rows, cols int) *Matrix {
	m := must(NewStrided(numeric.I16, rows, cols, cols+3))
	for i := range m.Len() {
		m.SetBits(i/cols, i%cols, uint64(10*(i/cols)+i%cols))
	}
	return m
}

func TestViews(t *testing.T) {
	m := numbered(3, 4)
	for name, c := range map[string]struct {
		view *Matrix
		want []float64
	}{
		"block":      {must(m.Slice(Span(1, 3), Span(2, 4))), []float64{12, 13, 22, 23}},
		"backwards":  {must(m.Slice(Range{2, 2, -2}, Range{3, 2, -1})), []float64{23, 22, 3, 2}},
		"repeated":   {must(m.Slice(Range{1, 5, 0}, Span(1, 2))), []float64{11, 11, 11, 11, 11}},
		"column":     {m.Col(1), []float64{1, 11, 21}},
		"transposed": {must(m.T().Slice(Span(0, 2), Span(0, 2))), []float64{0, 10, 1, 11}},
		"reshaped":   {must(m.Reshape(6, 2)).Row(2), []float64{10, 11}},
		"empty":      {must(m.Slice(Span(3, 3), Span(0, 4))), nil},
	} {
		packed := c.view.Clone()
		if !slices.Equal(c.view.Float64s(), c.want) || !slices.Equal(packed.Float64s(), c.want) {
			t.Errorf("%s is %v, and %v when packed; want %v", name, c.view.Float64s(), packed.Float64s(), c.want)
		}
		if want := fmt.Sprintf("%x", sha256.Sum256(packed.Bytes())); c.view.SHA256() != want {
			t.Errorf("%s has the digest %s, want %s", name, c.view.SHA256(), want)
		}
	}
}

func TestAddressesAreReal(t *testing.T) {
	m := numbered(3, 4)
	if m.Addr(0, 0)%256 != 0 || m.T().Addr(2, 1) != uintptr(unsafe.Pointer(&Data[int16](m)[7+2])) {
		t.Errorf("elements are at %#x and %#x", m.Addr(0, 0), m.T().Addr(2, 1))
	}
}

func TestCopyOntoItself(t *testing.T) {
	m := numbered(2, 2)
	if err := m.CopyFrom(m.T()); err != nil || !slices.Equal(m.Float64s(), []float64{0, 10, 1, 11}) {
		t.Errorf("got %v (%v)", m.Float64s(), err)
	}
}

func TestOriginEndsWithAWrite(t *testing.T) {
	m := numbered(2, 2)
	m.SetOrigin(Origin{Source: CPU, Recipe: 1})
	whole, _ := m.Origin()
	turned, _ := m.T().Origin()
	m.Row(1).SetBits(0, 0, 5)
	if _, ok := m.Origin(); ok || whole.Recipe != 1 || turned != (Origin{Source: CPU}) {
		t.Errorf("origins: %v, %v of the transpose, and %v after a write", whole, turned, ok)
	}
}

func TestRefusals(t *testing.T) {
	fails := func(_ *Matrix, err error) string { return fmt.Sprint(err) }
	for want, got := range map[string]string{
		"ULPLAB_MAX_MATRIX":     fails(New(numeric.F32, 1<<40, 1<<40)),
		"over the limit":        fails(New(numeric.F32, 1<<40, 0)),
		"sizes of 0 or more":    fails(New(numeric.F32, -1, 2)),
		"stride of at least 4":  fails(NewStrided(numeric.F32, 2, 4, 3)),
		"do not fit":            fails(numbered(2, 2).Slice(Span(1, 3), Span(0, 1))),
		"with 4 elements":       fails(numbered(2, 2).Reshape(3, 1)),
		"more than the 4 bits":  fails(must(FromFloat64s(numeric.U8, 1, 1, []float64{16})).Reinterpret(numeric.E2M1)),
		"format of the same si": fails(numbered(2, 2).Reinterpret(numeric.F32)),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestQuickConversionsEqualThePlainOne(t *testing.T) {
	const n = 1<<17 + 5
	r := rand.New(rand.NewPCG(1, 2))
	for _, from := range []numeric.Format{numeric.F32, numeric.F16, numeric.E4M3, numeric.I8} {
		m := must(New(from, 1, n))
		for j := range n {
			low := []uint64{0, 1, 0x8000, 0xffff, r.Uint64N(1 << 16)}[r.IntN(5)]
			m.SetBits(0, j, from.FromBits(uint64(j)<<16|low^r.Uint64()>>(from.Width()*2)).Bits)
		}
		for _, to := range numeric.Formats() {
			rounder := numeric.Rounder{To: to}
			if to != numeric.F64 {
				rounder.Mode, rounder.Saturate, rounder.Random = numeric.Mode(r.IntN(7)), r.IntN(2) == 0, r.Uint64()
			}
			want := make([]byte, n*to.Size())
			plain(from, rounder)(want, m.Bytes(), 0)
			if !bytes.Equal(must(m.Convert(t.Context(), rounder)).Bytes(), want) {
				t.Errorf("%v by %+v differs from the plain conversion", from, rounder)
			}
		}
	}
}

func Example() {
	m, _ := FromFloat64s(numeric.BF16, 2, 2, []float64{1, 0.1, 3, 257})
	fmt.Println(m, m.T().At(1, 0).Hex(), m.At(1, 1))
	// Output: 2×2 bf16 0x3dcd 256.0
}
