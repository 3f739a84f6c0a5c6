package emu

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"ulplab/cuda"
	"ulplab/cuda/emu/internal/jit"
	"ulplab/cuda/internal/random"
	"ulplab/internal/simd"
)

// A result is all that a launch leaves behind.
type result struct {
	buffers [][]byte
	outcome cuda.Outcome
	fault   string
}

// sameEverywhere holds every way to run a launch to the general definitions, and returns what those give.
func sameEverywhere(t *testing.T, what string, image *cuda.Image, launches []cuda.Launch, buffers ...[]byte) []result {
	t.Helper()
	run := func(d *Device) (results []result) {
		m, err := d.Load(t.Context(), image)
		check(t, err)
		for _, launch := range launches {
			var r result
			for _, buffer := range buffers {
				r.buffers = append(r.buffers, slices.Clone(buffer))
			}
			r.outcome, err = launchIn(t.Context(), t, d, m, launch, r.buffers...)
			if err != nil {
				r = result{fault: err.Error()} // other blocks may have got further
			}
			results = append(results, r)
		}
		return results
	}
	all := devices()
	want := run(all["general"])
	delete(all, "general")
	for name, d := range all {
		for i, got := range run(d) {
			if !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("%s, launch %d, differs on %s:\n%+v %s\nwant\n%+v %s", what, i, name, got.outcome, got.fault, want[i].outcome, want[i].fault)
			}
		}
	}
	return want
}

func TestRandomKernelsOnEveryPath(t *testing.T) {
	const kernels = 20
	for module := range 2 {
		text := random.Prelude
		var launches []cuda.Launch
		for seed := range uint64(kernels) {
			name := fmt.Sprint("k", seed)
			text += random.Kernel(name, kernels*uint64(module)+seed)
			launches = append(launches, shape(name, random.Blocks, random.Threads))
		}
		out := make([]byte, 4*random.Blocks*random.Threads*random.Variables)
		image := compile(t, "sm_90", text)
		for _, r := range sameEverywhere(t, fmt.Sprint("module ", module), image, launches, random.Inputs(uint64(module)), out) {
			if r.fault != "" {
				t.Error(r.fault)
			}
		}
	}
}

// walk returns a kernel whose loop has random accesses, to addresses that have a random shape across the threads.
// It sums what it loads into the last words of its buffer, which it never reads.
func walk(r *rand.Rand, size int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	number := func(options ...int) int { return options[r.IntN(len(options))] }
	var body strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&body, format+"\n", args...) }

	bytes, space := number(1, 2, 4, 4, 4, 8, 16), pick(".global", ".shared", "")
	line(".shared .align 16 .b8 tile[%d]; mov.u32 %%r2, tile; mad.lo.u32 %%r3, %%r1, 4, %%r2;", size)
	line("fill: mul.lo.u32 %%r4, %%r3, %%i; st.shared.u32 [%%r3], %%r4; mad.lo.u32 %%r3, %%r0, 4, %%r3;")
	line("sub.u32 %%r4, %%r3, %%r2; setp.lt.u32 %%p0, %%r4, %d; @%%p0 bra fill; bar.sync 0;", size)
	line("mov.u64 %%rd0, %s;", map[bool]string{false: "%buffer", true: "tile"}[space == ".shared"])
	// A thread is in some row and column, each with a stride, and the whole may lie at the end of the memory.
	columns, across, down, step := number(4, 8, 16, 32), number(0, 1, 1, 2, 5), number(0, 1, 3, 33), number(-1, 0, 1, 4, 9)
	line("rem.u32 %%r2, %%r1, %d; div.u32 %%r3, %%r1, %[1]d; mul.lo.u32 %%r2, %%r2, %d;", columns, across*bytes)
	line("mad.lo.u32 %%r2, %%r3, %d, %%r2; mad.wide.s32 %%rd1, %%r2, %d, %%rd0;", down*bytes, number(1, 1, 1, -1))
	line("add.s64 %%rd1, %%rd1, %d; mov.u32 %%r8, 0; mov.u32 %%r7, 0;", number(size/2, size/2, size/4, size-r.IntN(90)*bytes))
	line("rem.u32 %%r2, %%r1, 7; setp.eq.u32 %%p1, %%r2, %d; @%%p1 bra done;", number(3, 9, 9))
	line("loop: mov.u64 %%rd2, %%rd1;")
	for range 1 + r.IntN(3) {
		for i := range 1 + r.IntN(5) {
			form := map[int]string{1: "u8 %r2", 2: "u16 %r2", 4: "u32 %r2", 8: "v2.u32 {%r2, %r3}", 16: "v4.u32 {%r2, %r3, %r4, %r5}"}
			line("ld%s.%s, [%%rd2+%d];", space, form[bytes], (i-1)*bytes)
			for word := range (bytes + 3) / 4 {
				line("mad.lo.u32 %%r8, %%r8, 31, %%r%d;", 2+word)
			}
		}
		line("add.s64 %%rd2, %%rd2, %d;", number(-3, 1, 7)*bytes)
	}
	// Late in the loop, one thread may stray: off its alignment, or to another high word.
	line("setp.eq.u32 %%p2, %%r7, 4; setp.eq.and.u32 %%p2, %%i, 37, %%p2;")
	line("selp.s64 %%rd3, %d, %d, %%p2;", []int64{0, 0, 0, 0, 0, 1, 1 << 32}[r.IntN(7)], step*bytes)
	line("add.s64 %%rd1, %%rd1, %%rd3; add.u32 %%r7, %%r7, 1; setp.lt.u32 %%p0, %%r7, 7; @%%p0 bra loop;")
	line("done: ld.param.u64 %%rd4, [q]; mad.wide.u32 %%rd4, %%i, 4, %%rd4; st.global.u32 [%%rd4], %%r8;")
	return body.String()
}

// ofTwoBuffers is handwritten with a second parameter, q.
func ofTwoBuffers(body string) *cuda.Image {
	image := handwritten(body)
	image.PTX = strings.Replace(image.PTX, ".u64 p)", ".u64 p, .param .u64 q)", 1)
	return image
}

func noise(r *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func TestLoadsOfEveryShape(t *testing.T) {
	const size, trials = 8192, 150
	r := rand.New(rand.NewPCG(5, 6))
	data, faults := noise(r, size), 0
	for trial := range trials {
		body, launch := walk(r, size), shape("k", 2, []int{16, 40, 64}[r.IntN(3)])
		if trial%10 == 0 && strings.Contains(body, "ld.shared") || trial%50 == 0 {
			launch = shape("k", 60, 32) // enough for gangs
		}
		out := make([]byte, 4*launch.Grid.X*launch.Block.X)
		faults += int(truth(sameEverywhere(t, body, ofTwoBuffers(body), []cuda.Launch{launch}, data, out)[0].fault != ""))
	}
	if faults < trials/10 || faults > trials*2/3 {
		t.Errorf("%d of %d kernels fault, which tests too little of one kind", faults, trials)
	}
}

// TestOverwrittenStores has threads sum in memory, where a neighbour may or may not look, and one may stray.
func TestOverwrittenStores(t *testing.T) {
	for _, source := range []string{"p", "q"} {
		for _, stray := range []int{0, 1 << 20} {
			turn := "ld.global.u32 %r2, [%rd2+4]; mad.lo.u32 %r8, %r8, 3, %r2; st.global.u32 [%rd1], %r8;\n"
			body := fmt.Sprintf(`ld.param.u64 %%rd2, [%s]; mad.wide.u32 %%rd2, %%i, 4, %%rd2;
				mad.wide.u32 %%rd1, %%i, 4, %%buffer; mov.u32 %%r7, 0; mov.u32 %%r8, 0;
				loop: %s add.u32 %%r7, %%r7, 1; setp.eq.u32 %%p1, %%r7, 5; selp.u64 %%rd3, %d, 0, %%p1;
				add.u64 %%rd1, %%rd1, %%rd3; setp.lt.u32 %%p0, %%r7, 8; @%%p0 bra loop;`, source, strings.Repeat(turn, 3), stray)
			data := noise(rand.New(rand.NewPCG(7, 8)), 4*97)
			got := sameEverywhere(t, body, ofTwoBuffers(body), []cuda.Launch{shape("k", 1, 96)}, data, data)
			if (got[0].fault != "") != (stray != 0) {
				t.Errorf("straying by %d gives the error %q", stray, got[0].fault)
			}
		}
	}
}

// TestContendedAtomics has runs of lanes share a word, whose first value is any bits: NaNs and subnormals too.
func TestContendedAtomics(t *testing.T) {
	data := noise(rand.New(rand.NewPCG(9, 10)), 4096)
	for i := 3; i < len(data); i += 8 {
		data[i] = []byte{0, 0x80, 0x7f, 0x3f}[i/8%4]
	}
	for _, form := range strings.Fields("add.f32 add.u32 min.s32 max.u32 inc.u32 xor.b32 exch.b32 cas.b32") {
		for _, space := range []string{"global", "shared"} {
			body := `.shared .b32 tile[64]; ld.param.u64 %rd4, [q]; mad.wide.u32 %rd4, %i, 4, %rd4; ld.u32 %r2, [%rd4];
				mov.u64 %rd0, ` + map[string]string{"global": "%buffer", "shared": "tile"}[space] + `;
				div.u32 %r3, %i, 5; rem.u32 %r3, %r3, 13; mad.wide.u32 %rd1, %r3, 4, %rd0;
				rem.u32 %r3, %i, 11; setp.ne.u32 %p0, %r3, 0; mov.u32 %r4, 0;
				@%p0 atom.` + space + "." + form + " %r4, [%rd1], " + map[bool]string{true: "0, "}[form == "cas.b32"] + `%r2;
				st.u32 [%rd4], %r4;`
			if got := sameEverywhere(t, body, ofTwoBuffers(body), []cuda.Launch{shape("k", 9, 100)}, data, data); got[0].fault != "" {
				t.Error(got[0].fault)
			}
		}
	}
}

// TestShufflesOfPartialWarps has lanes that have exited or stand aside, and operands that differ between lanes.
func TestShufflesOfPartialWarps(t *testing.T) {
	data := noise(rand.New(rand.NewPCG(11, 12)), 4*100)
	for _, mode := range strings.Fields("up down bfly idx") {
		for _, operands := range []string{"3, 31, -1", "5, 0x1800, -1", "%r2, %r3, -1", "1, 0x101f, 0xffff"} {
			body := fmt.Sprintf(`mad.wide.u32 %%rd1, %%i, 4, %%buffer; ld.u32 %%r2, [%%rd1]; shr.u32 %%r3, %%r2, 9;
				shfl.sync.%s.b32 %%r2|%%p1, %%r2, %s; selp.u32 %%r3, 1, 0, %%p1; add.u32 %%r2, %%r2, %%r3; st.u32 [%%rd1], %%r2;`, mode, operands)
			sameEverywhere(t, body, handwritten(body), []cuda.Launch{shape("k", 1, 1), shape("k", 1, 16), shape("k", 1, 96), shape("k", 1, 100)}, data)
		}
	}
}

// hot is a loop that is soon worth compiling. It makes as many turns as the first word of its buffer says.
const hot = `ld.u32 %r2, [%buffer]; mov.u32 %r3, 0;
	loop: mul.lo.u32 %r3, %r3, 3; add.u32 %r3, %r3, %i; sub.u32 %r2, %r2, 1; setp.ne.u32 %p0, %r2, 0; @%p0 bra loop;
	mad.wide.u32 %rd1, %i, 4, %buffer; st.u32 [%rd1+4], %r3;`

// runHot checks that loop, and returns how many routines it came to have.
func runHot(t *testing.T) (routines int) {
	const turns, threads = 3 * warmUp, 64
	d, words := New(), make([]uint32, 1+threads)
	m, err := d.Load(t.Context(), handwritten(hot))
	check(t, err)
	words[0] = turns
	_, err = launchIn(t.Context(), t, d, m, shape("k", 1, threads), words)
	check(t, err)
	var want uint32
	for range turns {
		want = 3*want + threads - 1
	}
	if words[threads] != want {
		t.Errorf("got %#x, want %#x", words[threads], want)
	}
	for _, s := range m.(*module).programs[programKey{kernel: "k"}].stretches {
		routines += int(truth(s.routines[0].Load() != nil))
	}
	return routines
}

func TestOnlyHotStretchesAreCompiled(t *testing.T) {
	_, refused := jit.Compile(simd.AVX2, &jit.Source{}, jit.Variant{})
	if got, want := runHot(t), int(truth(jit.Knows(simd.Best(), "mov.32") && refused == nil)); got != want {
		t.Errorf("%d stretches were compiled, want %d", got, want)
	}
}

func TestCompiledLoopStopsOnInterrupt(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	_, err := launchOn(ctx, t, newDevice(simd.Best(), 0), handwritten(hot), shape("k", 1, 64), make([]uint32, 65))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
