package mma

import (
	"sync"
	"unsafe"

	"ulplab/numeric"
)

//go:generate go run -C ../../internal/asmgen ./mma -out ../../numeric/mma/fused_amd64.s -stubs ../../numeric/mma/fused_amd64.go -pkg mma
//go:generate go run -C ../../internal/asmgen ./neon/mma ../../numeric/mma

const (
	tileRows = 4   // how many rows of outputs a vector kernel carries
	expBias  = 512 // what it expects to have been added to a product's exponent
)

// A kernel is the fused block in the vector instructions of one family of CPUs.
// It takes tileRows × cols accumulators through depth products and leaves them
// in out, with NaN in the lanes that it cannot do exactly. If there are none, it
// also stores them back in acc and returns true. A run is as many products as
// it can add in 32 bits.
type kernel struct {
	cols  int
	fused blockLoop
	// oneWord, if the CPU has it, is quicker, and gives up sooner. It is for an f32 accumulator and blocks of
	// at most two runs.
	oneWord blockLoop
}

type blockLoop func(a, b *uint32, acc, out *float32, stride, depth, block, run int, fraction, floor, accFloor int32, keep uint32, half bool) bool

// registers has room for the accumulators of any kernel.
type registers [tileRows * 32]float32

// panels are parts of the factors as a kernel reads them: in strips of as many
// lines as it takes at once. For each k a strip holds its lines' values, as
// float32, and then their exponents, as int16. A's exponents are doubled, to
// fill a word. Panels are made anew for each pass, so they stay in the cache.
type panels struct {
	a, b []uint32 // all of a tile's strips of A, and one of B

	sheet, shuffled sheet
}

var panelPool = sync.Pool{New: func() any { return new(panels) }}

const aWords = 2 * tileRows // for each k of a strip of A

// resize returns n words that start on a cache line, in old if they fit.
func resize(old []uint32, n int) []uint32 {
	if n <= cap(old) {
		return old[:n]
	}
	words := make([]uint32, n+16)
	return words[-uintptr(unsafe.Pointer(&words[0]))%64/4:][:n]
}

// run is a kernel's work for a model, on a strip of A and one of B.
func (k *kernel) run(m *Model, a, b []uint32, acc []float32, stride int, out *registers) bool {
	keep := ^uint32(0)
	floor := m.floor
	half := m.Acc == numeric.F16
	if !half { // f32's floor lies where a kernel gives up, and would make it give up on zeros
		keep, floor = keep<<(23-m.kept()), absent
	}
	run := 1 << (28 - m.Fraction)
	blocks := func(loop blockLoop, acc []float32, stride, lo, depth, block int) bool {
		return loop(&a[lo*aWords], &b[lo*k.cols*3/2], &acc[0], &out[0], stride, depth, block, run,
			int32(m.Fraction), int32(floor), int32(m.Acc.EMin()), keep, half)
	}
	if m.Method == Fused {
		depth := len(a) / aWords
		if k.oneWord != nil && !half && m.Block <= 2*run && blocks(k.oneWord, acc, stride, 0, depth, m.Block) {
			return true
		}
		return blocks(k.fused, acc, stride, 0, depth, m.Block)
	}
	var total registers
	for r := range tileRows {
		copy(total[r*k.cols:][:k.cols], acc[r*stride:])
	}
	for lo := 0; lo < len(a)/aWords; lo += m.Block {
		clear(out[:])
		blocks(k.fused, out[:], k.cols, lo, m.Block, m.Block/2)
		for n, sum := range out[:tileRows*k.cols] {
			if half {
				total[n] = float32(m.add(float64(sum), float64(total[n])))
			} else {
				total[n] += sum
			}
		}
	}
	*out = total
	return false
}
