package emu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ulplab/internal/endian"
)

// TestPatternsOfAccess moves each size of value through addresses of the shapes
// that the vector kernels tell apart, up to both ends of a buffer and one past them.
func TestPatternsOfAccess(t *testing.T) {
	const threads, elements = 80, 256
	r := rand.New(rand.NewPCG(5, 6))
	patterns := []func(i int) int{
		func(int) int { return 0 }, func(i int) int { return i }, func(i int) int { return threads - 1 - i },
		func(i int) int { return i % 8 }, func(i int) int { return i / 8 * 25 }, func(i int) int { return i/4*9 + i%4 },
		func(i int) int { return i/8*20 + i%8 }, func(i int) int { return i/8*20 + i%8*3 },
		func(i int) int { return 2 * i }, func(int) int { return r.IntN(20) }, func(int) int { return r.IntN(elements) },
	}
	for _, c := range []struct {
		size           int
		typ, registers string
	}{{1, "u8", "%h1"}, {2, "u16", "%h1"}, {4, "u32", "%r3"}, {4, "v2.u16", "{%h1, %h2}"}, {8, "u64", "%rd3"}, {16, "v4.u32", "{%r3, %r4, %r5, %r6}"}} {
		image := handwritten(fmt.Sprintf(`ld.param.u64 %%rd4, [from]; ld.param.u64 %%rd5, [to];
mad.wide.u32 %%rd0, %%i, 4, %%buffer; ld.u32 %%r2, [%%rd0]; mad.wide.s32 %%rd4, %%r2, %[1]d, %%rd4; mad.wide.s32 %%rd5, %%r2, %[1]d, %%rd5;
ld.%[2]s %[3]s, [%%rd4+-%[1]d]; st.%[2]s [%%rd5+-%[1]d], %[3]s;`, c.size, c.typ, c.registers))
		image.PTX = strings.Replace(image.PTX, "u64 p)", "u64 p, .param .u64 from, .param .u64 to)", 1)
		from := make([]byte, elements*c.size)
		for i := range from {
			from[i] = byte(r.Uint32())
		}
		for _, pattern := range patterns {
			var indices []int
			for i := range threads {
				indices = append(indices, pattern(i))
			}
			least, room := slices.Min(indices), elements-1-slices.Max(indices)
			for _, shift := range []int{-least - 1, -least, room / 2, room, room + 1} {
				inside, table, want := shift >= -least && shift <= room, make([]byte, 4*threads), make([]byte, len(from))
				for i, index := range indices {
					if endian.Store(table[4*i:], 4, u64(index+shift+1)); inside {
						copy(want[(index+shift)*c.size:][:c.size], from[(index+shift)*c.size:])
					}
				}
				for name, d := range devices() {
					got := make([]byte, len(from))
					_, err := launchOn(t.Context(), t, d, image, shape("k", 1, threads), table, from, got)
					if (err == nil) != inside || !slices.Equal(got, want) {
						t.Fatalf("%s (%s) at %v + %d: error %v, or wrong bytes", c.typ, name, indices, shift, err)
					}
				}
			}
		}
	}
}
