// Package driver runs kernels on an NVIDIA GPU through the driver API, without cgo.
//
// It has never run on hardware. Its calls are checked against cuda.h, and it passes the
// conformance suite on a stand-in for the driver; "ulplab doctor --selftest" runs that suite
// on a real GPU.
package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"ulplab/cuda"
	"ulplab/internal/fault"
)

// A Device is the first GPU that the driver lists; CUDA_VISIBLE_DEVICES chooses it.
type Device struct {
	cu     *api
	handle int32
	info   cuda.Info
	calls  chan func() // run in turn on the thread that holds the context

	resets atomic.Int32 // begun and not finished
	closed bool

	// Only the context's thread touches these.
	buffers map[cuda.Ptr]bool
	modules map[*module]bool
	lost    error // why no context could be made again after a fault
}

// Open returns the GPU, or an error that says why there is none.
func Open() (*Device, error) {
	cu, err := systemDriver()
	if err != nil {
		return nil, fault.NoHardware.Errorf("there is no GPU to use: %w", err)
	}
	return open(cu)
}

func open(cu *api) (*Device, error) {
	d := &Device{cu: cu, calls: make(chan func())}
	go func() {
		// A context is current on one thread. The thread ends with this goroutine.
		runtime.LockOSThread()
		for call := range d.calls {
			call()
		}
	}()
	err := d.do(func() error {
		if err := d.describe(); err != nil {
			return err
		}
		return d.attach()
	})
	if err != nil {
		close(d.calls)
		return nil, fault.NoHardware.Errorf("the GPU cannot be used: %w", err)
	}
	return d, nil
}

func (d *Device) do(call func() error) error { return d.Do(context.Background(), call) }

// Do runs a call on the thread whose context is current, as other CUDA libraries need. If ctx
// ends it stops waiting, and the call finishes on its own.
func (d *Device) Do(ctx context.Context, call func() error) error {
	if d.closed {
		return errors.New("the GPU has been closed")
	}
	done := make(chan error, 1)
	run := func() {
		if d.lost != nil {
			done <- d.lost
			return
		}
		done <- call()
	}
	select {
	case d.calls <- run:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Device) describe() error {
	var (
		name                                   [256]byte
		major, minor, multiprocessors, version int32
	)
	s := cmp.Or(
		d.cu.Device(&d.handle, 0),
		d.cu.DeviceName(&name[0], int32(len(name)-1), d.handle),
		d.cu.DeviceMemory(&d.info.Memory, d.handle),
		d.cu.Attribute(&major, attributeMajor, d.handle),
		d.cu.Attribute(&minor, attributeMinor, d.handle),
		d.cu.Attribute(&multiprocessors, attributeMultiprocessors, d.handle),
		d.cu.Version(&version),
	)
	d.info.Kind, d.info.Name, d.info.Multiprocessors = cuda.GPU, goString(&name[0]), int(multiprocessors)
	d.info.Arch = cuda.Arch(fmt.Sprintf("sm_%d%d", major, minor))
	d.info.Driver = fmt.Sprintf("%d.%d", version/1000, version%1000/10)
	return d.cu.check("asking about the GPU", s)
}

// attach makes the GPU's primary context current.
func (d *Device) attach() error {
	d.buffers, d.modules = map[cuda.Ptr]bool{}, map[*module]bool{}
	var handle uintptr
	s := d.cu.RetainContext(&handle, d.handle)
	if s == success {
		s = d.cu.SetContext(handle)
	}
	return d.cu.check("making a context", s)
}

// reset replaces the context. A fault is sticky, failing every later call in its context, and
// a kernel that does not end can be stopped in no other way.
func (d *Device) reset() {
	err := d.cu.check("resetting the GPU", cmp.Or(d.cu.ResetContext(d.handle), d.cu.ReleaseContext(d.handle)))
	if err = cmp.Or(err, d.attach()); err != nil {
		d.lost = fmt.Errorf("the GPU did not recover from an earlier kernel: %w; restart the kernel, or use --device emulator", err)
	}
}

// Info describes the GPU.
func (d *Device) Info() cuda.Info { return d.info }

// Alloc reserves global memory.
func (d *Device) Alloc(name string, size int) (p cuda.Ptr, err error) {
	if size < 0 {
		return 0, fmt.Errorf("%s cannot have %d bytes", name, size)
	}
	err = d.do(func() error {
		s := d.cu.Alloc(&p, uint64(max(size, 1))) // the driver refuses an empty buffer
		if s == success {
			d.buffers[p] = true
		}
		return d.cu.check("allocating "+name, s)
	})
	return p, err
}

// Free releases a buffer.
func (d *Device) Free(p cuda.Ptr) error {
	return d.release(func() error {
		if !d.buffers[p] {
			return fmt.Errorf("no buffer starts at %v", p)
		}
		delete(d.buffers, p)
		return d.cu.check("freeing memory", d.cu.Free(p))
	})
}

// release is do for clean-ups, which do not wait for a reset: it takes everything with it,
// and may take as long as the kernel that it is stopping.
func (d *Device) release(call func() error) error {
	if d.resets.Load() > 0 {
		return nil
	}
	return d.do(call)
}

// Write copies to the GPU.
func (d *Device) Write(dst cuda.Ptr, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	return d.do(func() error { return d.cu.check("copying to the GPU", d.cu.Write(dst, &src[0], uint64(len(src)))) })
}

// Read copies from the GPU.
func (d *Device) Read(dst []byte, src cuda.Ptr) error {
	if len(dst) == 0 {
		return nil
	}
	return d.do(func() error { return d.cu.check("copying from the GPU", d.cu.Read(&dst[0], src, uint64(len(dst)))) })
}

// Close releases the buffers, the modules and the context.
func (d *Device) Close() error {
	if d.closed {
		return nil
	}
	err := d.release(func() error {
		for p := range d.buffers {
			d.cu.Free(p)
		}
		for m := range d.modules {
			d.cu.Unload(m.handle)
		}
		return d.cu.check("closing the GPU", d.cu.ReleaseContext(d.handle))
	})
	d.closed = true
	close(d.calls)
	return err
}
