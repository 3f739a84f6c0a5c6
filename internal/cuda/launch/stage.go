package launch

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"ulplab/cuda"
	"ulplab/numeric/matrix"
)

// A Stage is a batch set up on a device: its program loaded and its memory in buffers.
type Stage struct {
	batch   *Batch
	device  cuda.Device
	module  cuda.Module
	buffers []cuda.Ptr // one for each region
	inPlace bool       // the buffers are the matrices' own memory
	failed  bool       // so a GPU may have lost the buffers already
}

// Stage sets the batch up on copies of what its matrices held at the start. Whatever runs there
// leaves the matrices alone. The caller closes the stage.
func (b *Batch) Stage(ctx context.Context, device cuda.Device) (*Stage, error) {
	return b.stage(ctx, device, false)
}

func (b *Batch) stage(ctx context.Context, device cuda.Device, inPlace bool) (*Stage, error) {
	s := &Stage{batch: b, device: device, inPlace: inPlace}
	if err := s.setUp(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stage) setUp(ctx context.Context) (err error) {
	if len(s.batch.Calls) == 0 {
		return nil
	}
	if s.module, err = s.device.Load(ctx, s.batch.Calls[0].Kernel.Program.Image); err != nil {
		return err
	}
	for i, r := range s.batch.memory {
		var p cuda.Ptr
		switch symbol, memory := s.batch.symbols[i], s.mapped(i); {
		case symbol != "":
			p, _, err = s.module.Global(symbol)
		case memory != nil:
			p, err = s.device.(cuda.Mapper).Map(r.Name, memory)
		default:
			p, err = s.device.Alloc(r.Name, len(r.Bytes))
		}
		if err != nil {
			return err
		}
		s.buffers = append(s.buffers, p)
	}
	return s.Reset()
}

// mapped returns the memory that the device works on directly for a region, or nil if it has a
// copy. An input that no call writes needs no second copy beside the batch's.
func (s *Stage) mapped(region int) []byte {
	switch _, maps := s.device.(cuda.Mapper); {
	case !maps || s.batch.symbols[region] != "":
		return nil
	case s.inPlace:
		return s.batch.memory[region].Bytes
	case s.batch.writable[region]:
		return nil
	}
	return s.batch.initial[region]
}

// copies calls transfer for each region of which the device has a copy.
func (s *Stage) copies(transfer func(region int) error) error {
	for i := range s.buffers {
		if s.mapped(i) == nil {
			if err := transfer(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// Reset puts back on the device what the matrices held at the start.
func (s *Stage) Reset() error {
	return s.copies(func(i int) error {
		if data := s.batch.initial[i]; data != nil {
			return s.device.Write(s.buffers[i], data)
		}
		return s.clear(s.buffers[i], len(s.batch.memory[i].Bytes))
	})
}

// clear writes zeros a piece at a time, so as not to need as many on the host.
func (s *Stage) clear(p cuda.Ptr, size int) (err error) {
	zeros := make([]byte, min(size, 1<<20))
	for at := 0; at < size && err == nil; at += len(zeros) {
		err = s.device.Write(p+cuda.Ptr(at), zeros[:min(len(zeros), size-at)])
	}
	return err
}

func (s *Stage) fetch() error {
	return s.copies(func(i int) error { return s.device.Read(s.batch.memory[i].Bytes, s.buffers[i]) })
}

// Run launches the calls in turn, and adds up their outcomes.
func (s *Stage) Run(ctx context.Context) (cuda.Outcome, error) {
	total := cuda.Outcome{Device: s.device.Info()}
	for _, call := range s.batch.Calls {
		launch := cuda.Launch{Kernel: call.Kernel.Entry.Name, Grid: call.Grid, Block: call.Block, Shared: call.Shared}
		launch.Args = s.arguments(call)
		outcome, err := s.module.Launch(ctx, launch)
		total.GPUTime += outcome.GPUTime
		total.Steps += outcome.Steps
		total.Output += outcome.Output
		total.Unguaranteed = MergeCaveats(total.Unguaranteed, outcome.Unguaranteed)
		if err != nil {
			s.failed = true
			return total, err
		}
	}
	return total, nil
}

// arguments returns the bytes of each of a call's parameters, with the device's addresses.
func (s *Stage) arguments(call Call) (all [][]byte) {
	for _, arg := range call.Args {
		if arg.Matrix == nil {
			all = append(all, slices.Clone(arg.Bytes))
			continue
		}
		if !arg.Field {
			all = append(all, make([]byte, 8))
		}
		binary.LittleEndian.PutUint64(all[arg.Index][arg.Offset:], uint64(s.Address(arg.Matrix, 0, 0)))
	}
	return all
}

// Address returns where element (i, j) of a matrix is on the device, or null if the batch does
// not hold it.
func (s *Stage) Address(m *matrix.Matrix, i, j int) cuda.Ptr {
	index, offset, ok := s.batch.memory.Find(m, i, j)
	if !ok {
		return 0
	}
	return s.buffers[index] + cuda.Ptr(offset)
}

// Read returns a packed copy of what the device now holds for one of the batch's matrices.
func (s *Stage) Read(m *matrix.Matrix) (*matrix.Matrix, error) {
	result, err := matrix.New(m.Format(), m.Rows(), m.Cols())
	if err != nil || m.Len() == 0 {
		return result, err
	}
	if s.Address(m, 0, 0) == 0 {
		return nil, fmt.Errorf("the %v matrix is no argument of the launch", m)
	}
	if m.IsPacked() {
		return result, s.device.Read(result.Bytes(), s.Address(m, 0, 0))
	}
	for i := range m.Rows() {
		if err := s.device.Read(result.Row(i).Bytes(), s.Address(m, i, 0)); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// Close frees the buffers and the module.
func (s *Stage) Close() (err error) {
	for i, p := range s.buffers {
		if s.batch.symbols[i] == "" {
			err = errors.Join(err, s.device.Free(p))
		}
	}
	if s.module != nil {
		err = errors.Join(err, s.module.Unload())
	}
	if s.buffers, s.module = nil, nil; s.failed {
		return nil
	}
	return err
}
