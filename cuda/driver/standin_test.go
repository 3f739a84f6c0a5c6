//go:build linux

package driver

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"ulplab/cuda"
	"ulplab/cuda/emu"
	"ulplab/cuda/ptx"
	"ulplab/internal/cuda/toolkit"
	"ulplab/internal/dynlib"
	"ulplab/internal/testenv"
)

// The requests of testdata/libcuda.c.
const (
	askAlloc = iota
	askFree
	askWrite
	askRead
	askLoad
	askUnload
	askFunction
	askGlobal
	askLaunch
	askPoll
	askOutput
	askReset
)

const invalidValue status = 1

// A standIn is the GPU device on testdata/libcuda.c, with the emulator behind that.
type standIn struct {
	*Device
	hooks struct {
		Serve    func(callback uintptr) `c:"standInServe"`
		Retained func() int32           `c:"standInRetained"`
	}
	backend cuda.Device
	image   *cuda.Image // being loaded: the emulator cannot run a cubin
	loaded  []string    // "cubin" or "ptx", for each load
	handles []loaded    // modules and functions

	stop    context.CancelFunc
	running chan struct{}
	output  string
	state   status
}

type loaded struct {
	module cuda.Module
	syntax *ptx.Module
	kernel string
}

func header(t *testing.T) string {
	t.Helper()
	path, err := toolkit.Find().Header("cuda.h")
	if err != nil {
		testenv.Missing(t, "cuda.h")
	}
	return path
}

func newStandIn(t *testing.T) *standIn {
	t.Helper()
	path := filepath.Join(t.TempDir(), "libcuda.so")
	build := exec.Command(testenv.Program(t, "cc"), "-shared", "-fPIC", "-I", filepath.Dir(header(t)), "-o", path, "testdata/libcuda.c")
	if log, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	s := &standIn{backend: emu.New(), stop: func() {}, running: make(chan struct{})}
	close(s.running)
	library, err := dynlib.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := library.Bind(&s.hooks); err != nil {
		t.Fatal(err)
	}
	s.hooks.Serve(purego.NewCallback(func(request int, args *[9]uintptr) int { return int(s.serve(request, args)) }))
	cu, err := loadDriver(path)
	if err != nil {
		t.Fatal(err)
	}
	if s.Device, err = open(cu); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func (s *standIn) Load(ctx context.Context, image *cuda.Image) (cuda.Module, error) {
	s.image = image
	return s.Device.Load(ctx, image)
}

// at returns the pointer that C passed in a word.
func at[T any](word *uintptr) *T { return *(**T)(unsafe.Pointer(word)) }

func unless(err error, failure status) status {
	if err != nil {
		return failure
	}
	return success
}

func (s *standIn) serve(request int, a *[9]uintptr) status {
	switch request {
	case askAlloc:
		p, err := s.backend.Alloc("buffer", int(a[1]))
		*at[cuda.Ptr](&a[0]) = p
		return unless(err, outOfMemory)
	case askFree:
		return unless(s.backend.Free(cuda.Ptr(a[0])), invalidValue)
	case askWrite:
		return unless(s.backend.Write(cuda.Ptr(a[0]), unsafe.Slice(at[byte](&a[1]), a[2])), invalidValue)
	case askRead:
		return unless(s.backend.Read(unsafe.Slice(at[byte](&a[1]), a[2]), cuda.Ptr(a[0])), invalidValue)
	case askLoad:
		return s.load(at[uintptr](&a[0]), at[byte](&a[1]))
	case askUnload:
		return unless(s.handles[a[0]].module.Unload(), invalidValue)
	case askFunction:
		function := s.handles[a[1]]
		function.kernel = goString(at[byte](&a[2]))
		*at[uintptr](&a[0]), s.handles = uintptr(len(s.handles)), append(s.handles, function)
	case askGlobal:
		p, size, err := s.handles[a[2]].module.Global(goString(at[byte](&a[3])))
		*at[cuda.Ptr](&a[0]), *at[int](&a[1]) = p, size
		return unless(err, notFound)
	case askLaunch:
		s.launch(a)
	case askPoll:
		select {
		case <-s.running:
			return s.state
		default:
			return notReady
		}
	case askOutput:
		copy(unsafe.Slice(at[byte](&a[0]), a[1]), s.output)
	case askReset:
		s.stop()
		<-s.running
		s.backend, s.state, s.handles = emu.New(), success, nil
	}
	return success
}

func (s *standIn) load(handle *uintptr, code *byte) status {
	switch cubin := s.image.Cubin; {
	case goString(code) == s.image.PTX:
		s.loaded = append(s.loaded, "ptx")
	case !bytes.Equal(unsafe.Slice(code, len(cubin)), cubin):
		return badImage
	case s.image.Arch != s.info.Arch:
		return noBinary
	default:
		s.loaded = append(s.loaded, "cubin")
	}
	module, err := s.backend.Load(context.Background(), s.image)
	syntax, _ := ptx.Parse(s.image.PTX)
	*handle, s.handles = uintptr(len(s.handles)), append(s.handles, loaded{module: module, syntax: syntax})
	return unless(err, badImage)
}

// launch returns at once and leaves the kernel running, as the driver does.
func (s *standIn) launch(a *[9]uintptr) {
	function := s.handles[a[0]]
	launch := cuda.Launch{Kernel: function.kernel, Shared: int(a[7])}
	launch.Grid, launch.Block = cuda.Dim(int(a[1]), int(a[2]), int(a[3])), cuda.Dim(int(a[4]), int(a[5]), int(a[6]))
	params := function.syntax.Function(function.kernel).Params
	for i, p := range unsafe.Slice(at[*byte](&a[8]), len(params)) {
		launch.Args = append(launch.Args, slices.Clone(unsafe.Slice(p, params[i].Size())))
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.running = stop, make(chan struct{})
	go func() {
		defer close(s.running)
		outcome, err := function.module.Launch(ctx, launch)
		s.output, s.state = outcome.Output, unless(err, status(cuda.LaunchFailed))
		if fault, ok := errors.AsType[*cuda.Fault](err); ok {
			s.state = status(fault.Code)
		}
	}()
}
