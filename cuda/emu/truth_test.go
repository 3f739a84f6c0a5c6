package emu

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"ulplab/cuda"
)

func reasons(outcome cuda.Outcome) string {
	var all []string
	for _, c := range outcome.Unguaranteed {
		all = append(all, fmt.Sprintf("%s: %s", c.Instruction, c.Reason))
	}
	return strings.Join(all, "; ")
}

// TestFusion runs what PTX shows as a mul and an add, as ptxas compiles it.
func TestFusion(t *testing.T) {
	op := func(f format, i int, x ...u64) u64 { return f.compute("rn", operations[i].op, x...) }
	const sub, mul, fma = 1, 2, 3
	for _, c := range []struct {
		f                format
		ctype, statement string
		want             func(f format, a, b, c, d u64) u64
	}{
		{f32, "float", "a = a*b - c", func(f format, a, b, c, _ u64) u64 { return op(f, fma, a, b, c^f.sign()) }},
		{f64, "double", "a = c - a*b", func(f format, a, b, c, _ u64) u64 { return op(f, fma, a^f.sign(), b, c) }},
		{f32, "float", "a = a*b - c*d", func(f format, a, b, c, d u64) u64 { return op(f, fma, a, b, op(f, mul, c, d)^f.sign()) }},
		{f32, "float", "a = __fmul_rn(a, b) - c", func(f format, a, b, c, _ u64) u64 { return op(f, sub, op(f, mul, a, b), c) }},
		{f32, "float", "d = a*b, a = a*b - c", func(f format, a, b, c, _ u64) u64 { return op(f, sub, op(f, mul, a, b), c) }},
		{f16, "__half", "a = a*b + c", func(f format, a, b, c, _ u64) u64 { return op(f, fma, a, b, c) }},
	} {
		source := fmt.Sprintf(`#include <cuda_fp16.h>
extern "C" __global__ void k(long long *p) {
    p += 4 * threadIdx.x;
    %[1]s a = *(%[1]s *)p, b = *(%[1]s *)(p + 1), c = *(%[1]s *)(p + 2), d = *(%[1]s *)(p + 3);
    %[2]s;
    *(%[1]s *)p = a, *(%[1]s *)(p + 3) = d;
}`, c.ctype, c.statement)
		r, words := rand.New(rand.NewPCG(3, 4)), make([]u64, 4*cases)
		for i := range words {
			words[i] = c.f.round(big.NewFloat(r.Float64()+0.5), "rn")
		}
		for _, arch := range []cuda.Arch{"sm_80", "sm_120"} {
			got := append([]u64{}, words...)
			outcome := mustLaunch(t.Context(), t, New(), compile(t, arch, source), shape("k", 1, cases), got)
			for i := 0; i < len(words); i += 4 {
				if want := c.want(c.f, words[i], words[i+1], words[i+2], words[i+3]); got[i] != want || outcome.Unguaranteed != nil {
					t.Fatalf("%s, %s %s: got %#x, want %#x; caveats: %q", arch, c.ctype, c.statement, got[i], want, reasons(outcome))
				}
			}
		}
	}
}

// TestWideDivision runs NVIDIA's routine, which depends on what the carry flag is
// after a subtraction.
func TestWideDivision(t *testing.T) {
	const source = `extern "C" __global__ void k(unsigned long long *p) {
    p += 4 * threadIdx.x;
    unsigned __int128 a = (unsigned __int128)p[0] << 64 | p[1], b = (unsigned __int128)p[2] << 64 | p[3], q = a / b, r = a % b;
    p[0] = q >> 64, p[1] = q, p[2] = r >> 64, p[3] = r;
}`
	r, words := rand.New(rand.NewPCG(7, 8)), make([]u64, 4*cases)
	for i := range words {
		words[i] = r.Uint64()>>r.IntN(90) | one(i%4 == 3)
	}
	wide := func(x []u64) *big.Int {
		v := new(big.Int).SetUint64(x[0])
		return v.Or(v.Lsh(v, 64), new(big.Int).SetUint64(x[1]))
	}
	for _, arch := range []cuda.Arch{"sm_80", "sm_120"} {
		got := append([]u64{}, words...)
		mustLaunch(t.Context(), t, New(), compile(t, arch, source), shape("k", 1, cases), got)
		for i := 0; i < len(words); i += 4 {
			if q, r := new(big.Int).QuoRem(wide(words[i:]), wide(words[i+2:]), new(big.Int)); q.Cmp(wide(got[i:])) != 0 || r.Cmp(wide(got[i+2:])) != 0 {
				t.Fatalf("%s: %#x gave %#x, want %#x and %#x", arch, words[i:i+4], got[i:i+4], q, r)
			}
		}
	}
}

func TestFusionUsesTheValuesThatTheMulRead(t *testing.T) {
	image := handwritten("mov.f32 %r2, 0f3F800800; mul.f32 %r2, %r2, %r2;\nneg.f32 %r3, %r2;\nadd.f32 %r3, 0f3F801000, %r3;\nst.global.f32 [%buffer], %r3;")
	for _, c := range []struct {
		fusion  *cuda.Fusion
		want    uint32
		caveats string
	}{
		{&cuda.Fusion{Fused: []cuda.Pair{{Add: 8, Mul: 6}}}, 0xb3800000, ""}, // -2^-24
		{&cuda.Fusion{}, 0, ""},
		{&cuda.Fusion{Unresolved: []int{8}}, 0, "add.f32: unresolved fusion"},
		{nil, 0, "add.f32: unresolved fusion"},
	} {
		out := []uint32{1}
		image.Fusion = c.fusion
		if got := reasons(mustLaunch(t.Context(), t, New(), image, shape("k", 1, 1), out)); out[0] != c.want || got != c.caveats {
			t.Errorf("with %v: got %#x and %q, want %#x and %q", c.fusion, out[0], got, c.want, c.caveats)
		}
	}
}

func TestCaveatsListOnlyWhatRan(t *testing.T) {
	for body, want := range map[string]string{
		"setp.gt.u32 %p1, %i, 999; @%p1 ex2.approx.f32 %r2, %r2; @!%p1 ret; sin.approx.f32 %r2, %r2;": "",
		"atom.global.add.u32 %r2, [%buffer], 1; red.max.s32 [%buffer], %i;":                           "",
		"mul.rn.f32 %r2, %i, %i; add.f32 %r2, %r2, %r2; div.u32 %r3, 1, %r0;":                         "",
		"setp.eq.u32 %p1, %i, 3; selp.f32 %r2, 0f7F800000, 1.0, %p1; @!%p1 sub.f32 %r3, %r2, %r2;":    "",
		"setp.eq.u32 %p1, %i, 3; selp.f32 %r2, 0f7F800000, 1.0, %p1; sub.f32 %r3, %r2, %r2;":          "sub.f32: the bits of a NaN",
		"red.global.add.f32 [%buffer], 1.0;":                                                          "red.global.add.f32: the order of float atomics",
		"atom.inc.u32 %r2, [%buffer], 9; st.u32 [%buffer+4], %r2;":                                    "atom.inc.u32: the order in which threads run",
		".reg .b32 s, t; add.u32 t, s, %i; mov.b32 s, t;":                                             "add.u32: a variable that was never set",
		".reg .b32 s; setp.eq.u32 %p1, %i, 3; @%p1 mov.b32 s, 1; add.u32 s, s, %i;":                   "",
		".reg .b32 s; mov.b64 %rd1, {%i, s}; add.u64 %rd1, %rd1, 1; st.u32 [%buffer], s;":             "",
		"rem.u32 %r2, 1, %i;":                                "rem.u32: integer division by zero",
		"mov.u64 %rd1, %clock64;":                            "mov.u64: clocks",
		"mul.f32 %r2, %i, %i; mul.f32 %r2, %r2, 0f3F000000;": "mul.f32: unresolved fusion",
		"shfl.sync.down.b32 %r2, %i, 1, 31, -1;":             "shfl.sync.down.b32: lanes outside a warp instruction's mask",
		"bar.warp.sync 0xffff;":                              "bar.warp.sync: lanes outside a warp instruction's mask",
	} {
		for name, d := range devices() {
			if got := reasons(mustLaunch(t.Context(), t, d, handwritten(body), shape("k", 2, 40), make([]uint32, 2))); got != want {
				t.Errorf("%s (%s): got %q, want %q", body, name, got, want)
			}
		}
	}
}
