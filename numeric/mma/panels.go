package mma

import (
	"context"
	"math"
	"unsafe"

	"ulplab/internal/parallel"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

//go:generate go run -C ../../internal/asmgen ./mma -out ../../numeric/mma/fused_amd64.s -stubs ../../numeric/mma/fused_amd64.go -pkg mma

const (
	tileRows = 4   // how many rows of outputs a vector kernel carries
	expBias  = 512 // what it expects to have been added to A's exponents
)

// A kernel is the fused block in the vector instructions of one family of CPUs.
// It takes tileRows × cols accumulators through depth products and leaves them
// in out, with NaN in the lanes that it cannot do exactly. If there are none, it
// also stores them back in acc and returns true. A run is as many products as
// it can add in 32 bits.
type kernel struct {
	cols  int
	fused func(a, b *uint32, acc, out *float32, stride, depth, block, run int, fraction, floor, accFloor int32, keep uint32, half bool) bool
}

// registers has room for the accumulators of any kernel.
type registers [tileRows * 32]float32

// panels are the factors as a kernel reads them: in strips of as many lines as
// it takes at once. For each k a strip holds its lines' values, as float32, and
// then their exponents, as int16. A's exponents are doubled, to fill a word.
type panels struct {
	*kernel
	a, b  []uint32
	k     int // the length of the factors' rows
	depth int // of a strip: k, or for a lowered model the next whole block
}

const aWords = 2 * tileRows // for each k of a strip of A

func (k *kernel) bWords() int { return k.cols * 3 / 2 }

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// aligned returns n words that start on a cache line.
func aligned(n int) []uint32 {
	words := make([]uint32, n+16)
	return words[-uintptr(unsafe.Pointer(&words[0]))%64/4:][:n]
}

func (p *panels) pack(ctx context.Context, m *Model, a, b Factor) error {
	p.k = a.Elements.Cols()
	if p.depth = p.k; m.Method == Lowered {
		p.depth = ceilDiv(p.k, m.Block) * m.Block
	}
	p.a = aligned(ceilDiv(a.Elements.Rows(), tileRows) * p.depth * aWords)
	p.b = aligned(ceilDiv(b.Elements.Rows(), p.cols) * p.depth * p.bWords())
	if err := p.fill(ctx, m, a, p.a, tileRows); err != nil {
		return err
	}
	return p.fill(ctx, m, b, p.b, p.cols)
}

// fill lays out f in strips of width lines. It works in squares, which suits
// either layout of f.
func (p *panels) fill(ctx context.Context, m *Model, f Factor, strips []uint32, width int) error {
	const side = 256
	lines, read, across := f.Elements.Rows(), m.reader(f), ceilDiv(p.depth, side)
	size := max(aWords, width*3/2)
	return parallel.For(ctx, ceilDiv(lines, side)*across, func(_, square int) error {
		top, left := square/across*side, square%across*side
		for i := top; i < min(top+side, lines); i += width {
			words := strips[(i/width*p.depth+left)*size:]
			for step := left; step < min(left+side, p.depth); step, words = step+1, words[size:] {
				k, n := step, min(width, lines-i)
				if m.Method == Lowered {
					k = loweredOrder(step)
				}
				if k >= p.k {
					n = 0
				}
				exps := unsafe.Slice((*int16)(unsafe.Pointer(&words[width])), width)
				read(words[:n], exps[:n], i, k)
				for ; n < width; n++ {
					exps[n] = absent
				}
				for r := tileRows - 1; width == tileRows && r >= 0; r-- {
					words[tileRows+r] = uint32(uint16(exps[r]+expBias)) * 0x10001
				}
			}
		}
		return nil
	})
}

// A packed is an operand for a vector kernel.
type packed struct {
	value uint32 // the bits of a float32
	exp   int16
}

// packedOf marks as special what no float32 holds, which a block scale can make.
func packedOf(x operand) packed {
	if float64(float32(x.value)) != x.value || x.exp < -150 && x.value != 0 || x.exp > 127 {
		return packed{exp: special}
	}
	return packed{math.Float32bits(float32(x.value)), int16(x.exp)}
}

// A reader gives the operands at k of the lines from i on.
type reader func(values []uint32, exps []int16, i, k int)

func (m *Model) reader(f Factor) reader {
	x, decode := f.Elements, decoderOf(f.Elements.Format())
	down, along := x.Strides()
	if m.Span == 0 && m.Method == Fused && down >= 0 && along >= 0 && x.Len() > 0 {
		switch x.Format().Size() {
		case 1:
			return lookUp(matrix.Data[uint8](x), down, along, decode.packed)
		case 2:
			return lookUp(matrix.Data[uint16](x), down, along, decode.packed)
		}
	}
	return func(values []uint32, exps []int16, i, k int) {
		for n := range values {
			operand := decode.operand(x.Bits(i+n, k))
			if m.Span > 0 {
				operand = m.scaled(operand, f.Scales.At(i+n, k/m.Span).Float64())
			} else if m.Method == Lowered {
				operand = widened(operand)
			}
			x := packedOf(operand)
			values[n], exps[n] = x.value, x.exp
		}
	}
}

func lookUp[T uint8 | uint16](codes []T, down, along int, table []packed) reader {
	return func(values []uint32, exps []int16, i, k int) {
		at, exps := i*down+k*along, exps[:len(values)]
		for n := range values {
			x := table[codes[at]]
			values[n], exps[n] = x.value, x.exp
			at += down
		}
	}
}

// covers reports whether the panels can serve k in [lo, hi). Those of a
// lowered model are shuffled within whole blocks.
func (p *panels) covers(m *Model, lo, hi int) bool {
	return m.Method != Lowered || lo%m.Block == 0 && (hi%m.Block == 0 || hi == p.k)
}

// run is a kernel's work, for the outputs from (i, j) on and k in [lo, hi).
func (p *panels) run(m *Model, acc []float32, stride int, out *registers, i, j, lo, hi int) bool {
	keep, floor, half := ^uint32(0), m.floor, m.Acc == numeric.F16
	if !half { // f32's floor lies where a kernel gives up, and would make it give up on zeros
		keep, floor = keep<<(23-m.kept()), absent
	}
	blocks := func(acc []float32, stride, lo, hi, block int) bool {
		a := p.a[(i/tileRows*p.depth+lo)*aWords:][:(hi-lo)*aWords]
		b := p.b[(j/p.cols*p.depth+lo)*p.bWords():][:(hi-lo)*p.bWords()]
		return p.fused(&a[0], &b[0], &acc[0], &out[0], stride, hi-lo, block, 1<<(28-m.Fraction),
			int32(m.Fraction), int32(floor), int32(m.Acc.EMin()), keep, half)
	}
	if m.Method == Fused {
		return blocks(acc, stride, lo, hi, m.Block)
	}
	var total registers
	for r := range tileRows {
		copy(total[r*p.cols:][:p.cols], acc[r*stride:])
	}
	for ; lo < hi; lo += m.Block {
		clear(out[:])
		blocks(out[:], p.cols, lo, lo+m.Block, m.Block/2)
		for n, sum := range out[:tileRows*p.cols] {
			total[n] = float32(m.add(float64(sum), float64(total[n])))
		}
	}
	*out = total
	return false
}
