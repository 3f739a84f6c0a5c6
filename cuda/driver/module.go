package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"ulplab/cuda"
	"ulplab/cuda/ptx"
	"ulplab/internal/fault"
	"ulplab/internal/notify"
)

type module struct {
	device *Device
	handle uintptr
	syntax *ptx.Module
	prints bool
}

// Load loads the image's cubin, so that what runs is what was inspected. Only if there is none
// for this GPU does the driver compile the PTX.
func (d *Device) Load(ctx context.Context, image *cuda.Image) (cuda.Module, error) {
	syntax, err := ptx.Parse(image.PTX)
	if err != nil {
		return nil, err
	}
	m := &module{device: d, syntax: syntax, prints: syntax.Function("vprintf") != nil || syntax.Function("__assertfail") != nil}
	err = d.Do(ctx, func() error {
		s := noBinary
		if len(image.Cubin) > 0 {
			if s = d.cu.Load(&m.handle, &image.Cubin[0]); image.Patched && s != success {
				return d.cu.check("loading the patched cubin for "+string(image.Arch), s)
			} else if s == noBinary || s == badImage {
				notify.Warnf(ctx, "the cubin for %s does not suit the %s, so the driver compiles the PTX and may fuse otherwise; "+
					"use --arch %s", image.Arch, d.info.Name, d.info.Arch)
			}
		}
		if s == noBinary || s == badImage {
			s = d.cu.Load(&m.handle, &append([]byte(image.PTX), 0)[0])
		}
		if s == success {
			d.modules[m] = true
		}
		return d.cu.check("loading "+cmp.Or(image.Name, "the PTX"), s)
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

var errUnloaded = errors.New("the module was unloaded, or lost when the GPU was reset; load it again")

func (m *module) Unload() error {
	d := m.device
	return d.release(func() error {
		if !d.modules[m] {
			return nil
		}
		delete(d.modules, m)
		return d.cu.check("unloading a module", d.cu.Unload(m.handle))
	})
}

func (m *module) Global(name string) (p cuda.Ptr, size int, err error) {
	d := m.device
	var bytes uint64
	err = d.do(func() error {
		if !d.modules[m] {
			return errUnloaded
		}
		s := d.cu.Global(&p, &bytes, m.handle, name)
		if s == notFound {
			return fmt.Errorf("the module has no variable %s", name)
		}
		return d.cu.check("finding "+name, s)
	})
	return p, int(bytes), err
}

func (m *module) Launch(ctx context.Context, launch cuda.Launch) (cuda.Outcome, error) {
	d := m.device
	outcome := cuda.Outcome{Device: d.info}
	if err := cmp.Or(launch.Check(), m.checkArgs(launch), ctx.Err()); err != nil {
		return outcome, err
	}
	err := d.do(func() (err error) {
		if !d.modules[m] {
			return errUnloaded
		}
		run := func() { outcome.GPUTime, err = m.run(ctx, launch) }
		if m.prints {
			outcome.Output = captureOutput(run)
		} else {
			run()
		}
		return err
	})
	if _, faulted := errors.AsType[*cuda.Fault](err); faulted {
		_ = d.do(func() error { d.reset(); return nil }) // the next call reports a failure
	} else if err != nil && errors.Is(err, ctx.Err()) {
		d.resets.Add(1)
		d.calls <- func() { d.reset(); d.resets.Add(-1) }
	}
	return outcome, err
}

// checkArgs does what the driver cannot: it reads each argument through a bare pointer.
func (m *module) checkArgs(launch cuda.Launch) error {
	kernel := m.syntax.Function(launch.Kernel)
	if kernel == nil || !kernel.Entry {
		return fmt.Errorf("the module has no kernel %s", launch.Kernel)
	}
	if len(launch.Args) != len(kernel.Params) {
		return fmt.Errorf("%s takes %d arguments, not %d", launch.Kernel, len(kernel.Params), len(launch.Args))
	}
	for i, param := range kernel.Params {
		if len(launch.Args[i]) != param.Size() {
			return fmt.Errorf("argument %d of %s takes %d bytes, not %d", i+1, launch.Kernel, param.Size(), len(launch.Args[i]))
		}
	}
	return nil
}

// run launches a kernel between two events and waits for it.
func (m *module) run(ctx context.Context, l cuda.Launch) (time.Duration, error) {
	cu := m.device.cu
	var function, start, end uintptr
	if s := cmp.Or(cu.Function(&function, m.handle, l.Kernel), cu.CreateEvent(&start, 0), cu.CreateEvent(&end, 0)); s != success {
		return 0, cu.check("preparing "+l.Kernel, s)
	}
	defer cu.DestroyEvent(start)
	defer cu.DestroyEvent(end)
	if l.Shared > 0 { // a kernel must opt in to more than 48 KiB in all
		if s := cu.SetAttribute(function, functionMaxDynamicShared, int32(l.Shared)); s != success {
			return 0, cu.check(fmt.Sprintf("asking for %d bytes of shared memory", l.Shared), s)
		}
	}
	var pinned runtime.Pinner
	defer pinned.Unpin()
	params := make([]unsafe.Pointer, len(l.Args)+1)
	for i, arg := range l.Args {
		params[i] = unsafe.Pointer(unsafe.SliceData(arg))
		pinned.Pin(params[i])
	}
	s := cmp.Or(
		cu.RecordEvent(start, 0),
		cu.Launch(function, uint32(l.Grid.X), uint32(l.Grid.Y), uint32(l.Grid.Z),
			uint32(l.Block.X), uint32(l.Block.Y), uint32(l.Block.Z), uint32(l.Shared), 0, &params[0], nil),
	)
	if s != success {
		return 0, cu.check("launching "+l.Kernel, s)
	}
	cu.RecordEvent(end, 0) // it fails only if the kernel already has, which the wait reports
	if err := m.wait(ctx, end); err != nil {
		return 0, err
	}
	var ms float32
	err := cu.check("timing "+l.Kernel, cu.Elapsed(&ms, start, end))
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

// wait polls, since a blocking call could not be interrupted.
func (m *module) wait(ctx context.Context, end uintptr) error {
	cu := m.device.cu
	for began := time.Now(); cu.QueryEvent(end) == notReady; {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if waited := time.Since(began); waited > time.Millisecond { // short kernels are timed from the host too
			time.Sleep(min(waited/100, 5*time.Millisecond))
		}
	}
	s := cu.Synchronize() // which also writes out what the kernel printed
	if s == success {
		return nil
	}
	message := "the kernel failed on the GPU: " + cu.describe(s)
	if !strings.Contains(message, "TIMEOUT") {
		message += "; with --device emulator the error names the thread and the line"
	}
	return fault.Execution.Errorf("%w", &cuda.Fault{Code: cuda.Code(s), Message: message})
}
