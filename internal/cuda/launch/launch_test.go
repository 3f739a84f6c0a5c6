package launch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"ulplab/cuda"
	"ulplab/cuda/emu"
	"ulplab/internal/cuda/signature"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// shift sets to[0] = from[0] + calls, counts the call, and then stores 0 at to[stray].
var shift = &cuda.Image{
	Source: "__device__ int calls = 10;\nextern \"C\" __global__ void shift(int *from, int *to, long stray) {}",
	PTX: `.version 7.0
.target sm_80
.address_size 64
.global .u32 calls = 10;
.entry shift(.param .u64 from, .param .u64 to, .param .u64 stray) {
	.reg .u64 f, t, s;
	.reg .u32 x, n;
	ld.param.u64 f, [from];
	ld.param.u64 t, [to];
	ld.param.u64 s, [stray];
	ld.u32 x, [f];
	ld.global.u32 n, [calls];
	add.u32 x, x, n;
	st.u32 [t], x;
	add.u32 n, n, 1;
	st.global.u32 [calls], n;
	mad.lo.u64 t, s, 4, t;
	st.u32 [t], 0;
}`}

// remote has memory of its own and calls itself a GPU, which takes a launch down the path of a real one.
type remote struct{ cuda.Device }

func (remote) Info() cuda.Info { return cuda.Info{Kind: cuda.GPU, Name: "remote"} }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRunUpdatesInPlaceOrNotAtAll(t *testing.T) {
	for source, device := range map[matrix.Source]cuda.Device{matrix.Emulator: emu.New(), matrix.GPU: remote{emu.New()}} {
		program := must(NewProgram(t.Context(), shift))
		ints := func(values ...float64) *matrix.Matrix {
			return must(matrix.FromFloat64s(numeric.I32, 1, len(values), values))
		}
		run := func(ctx context.Context, from, to *matrix.Matrix, stray int) (Result, error) {
			args := []signature.Argument{{Value: from}, {Value: to, Name: "out"}, signature.Int(stray)}
			return must(NewBatch(must(program.Kernels[0].Call(Shape{Grid: cuda.Dim(), Block: cuda.Dim()}, args...)))).Run(ctx, device)
		}
		expect := func(step string, m *matrix.Matrix, want ...float64) {
			if got := m.Float64s(); !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %v, want %v", source, step, got, want)
			}
		}
		from, to := ints(1), ints(11, 0, 5)
		r := must(run(t.Context(), from, to, 1))
		if origin, _ := to.Origin(); origin.Source != source || !slices.Equal(r.Written, []string{"out", "calls"}) {
			t.Errorf("%s: writing the bits that were there gave the origin %v and wrote %v", source, origin, r.Written)
		}
		if _, labelled := from.Origin(); labelled {
			t.Errorf("%s: the input is labelled", source)
		}
		must(run(t.Context(), to.Col(2), to, 2))
		expect("overlapping views", to, 16, 0, 0)
		if _, err := run(t.Context(), from, to, 3); err == nil {
			t.Errorf("%s: a stray store passed", source)
		}
		expect("after a fault", to, 16, 0, 0)
		expect("the variable", program.Variables[0].Value, 12)
	}
}

// counting adds up what is allocated on an emulator.
type counting struct {
	*emu.Device
	bytes *int
}

func (c counting) Alloc(name string, size int) (cuda.Ptr, error) {
	*c.bytes += size
	return c.Device.Alloc(name, size)
}

func TestStageCopiesOnlyWhatMayBeWritten(t *testing.T) {
	const long = 1<<18 + 1 // more than is cleared at once
	for declaration, want := range map[string]int{
		"int *from, int *to":             4 + 4*long,
		"const int *from, int *to":       4 * long,
		"const int *from, const int *to": 4 * long, // the kernel stores there all the same
	} {
		image, allocated := *shift, 0
		image.Source = strings.Replace(image.Source, "int *from, int *to", declaration, 1)
		from, to := must(matrix.FromFloat64s(numeric.I32, 1, 1, []float64{1})), must(matrix.New(numeric.I32, 1, long))
		args := []signature.Argument{{Value: from}, {Value: to}, signature.Int(1)}
		call := must(must(NewProgram(t.Context(), &image)).Kernels[0].Call(Shape{Grid: cuda.Dim(), Block: cuda.Dim()}, args...))
		device := counting{emu.New(), &allocated}
		stage := must(must(NewBatch(call)).Stage(t.Context(), device))
		from.SetBits(0, 0, 100) // too late for the stage
		if err := errors.Join(device.Write(stage.Address(to, 0, long-1), []byte{1}), stage.Reset()); err != nil {
			t.Fatal(err)
		}
		must(stage.Run(t.Context()))
		if got := must(stage.Read(to)); allocated != want || got.Bits(0, 0) != 11 || got.Bits(0, long-1) != 0 || to.Bits(0, 0) != 0 {
			t.Errorf("%s: allocated %d bytes, want %d; the output runs from %v to %v", declaration, allocated, want, got.At(0, 0), got.At(0, long-1))
		}
	}
}
