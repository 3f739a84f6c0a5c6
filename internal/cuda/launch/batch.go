package launch

import (
	"bytes"
	"context"
	"errors"

	"ulplab/cuda"
	"ulplab/internal/cuda/signature"
	"ulplab/internal/limit"
	"ulplab/numeric/matrix"
)

// A Batch is calls that run one after another, with a copy of what their matrices held when the
// batch was made. All the calls are of one program.
type Batch struct {
	Calls    []Call
	memory   signature.Memory
	initial  [][]byte       // for each region; nil for all zeros, as most outputs are
	writable []bool         // for each region; false if every call takes it as const and stores nothing there
	symbols  map[int]string // the regions that are variables of the program
}

// NewBatch copies the memory that the calls can reach.
func NewBatch(calls ...Call) (*Batch, error) {
	b := &Batch{Calls: calls, symbols: map[int]string{}}
	var args []signature.Bound
	for _, call := range calls {
		args = append(args, call.Args...)
	}
	for _, v := range b.variables() {
		args = append(args, signature.Bound{Name: v.Name, Matrix: v.Value})
	}
	b.memory = signature.MemoryOf(args)
	b.initial = make([][]byte, len(b.memory))
	for i, r := range b.memory {
		if allZero(r.Bytes) {
			continue
		}
		if err := limit.Room("a copy of "+r.Name, int64(len(r.Bytes))); err != nil {
			return nil, err
		}
		b.initial[i] = bytes.Clone(r.Bytes)
	}
	b.writable = make([]bool, len(b.memory))
	for _, call := range calls {
		for _, arg := range call.Args {
			if arg.Matrix == nil || arg.Param.Const && !call.Kernel.access[arg.Index].stores {
				continue
			}
			if region, _, ok := b.memory.Find(arg.Matrix, 0, 0); ok {
				b.writable[region] = true
			}
		}
	}
	for _, v := range b.variables() {
		if region, _, ok := b.memory.Find(v.Value, 0, 0); ok {
			b.symbols[region] = v.symbol
		}
	}
	return b, nil
}

func (b *Batch) variables() []Variable {
	if len(b.Calls) == 0 {
		return nil
	}
	return b.Calls[0].Kernel.Program.Variables
}

func allZero(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }

// changed reports whether m's memory differs from what it was at the start.
func (b *Batch) changed(m *matrix.Matrix) bool {
	region, offset, ok := b.memory.Find(m, 0, 0)
	if !ok {
		return false
	}
	if b.initial[region] == nil {
		return !allZero(m.Bytes())
	}
	return !bytes.HasPrefix(b.initial[region][offset:], m.Bytes())
}

// A Result is what running a batch gave.
type Result struct {
	Kernel string `json:"kernel"`
	Shape
	cuda.Outcome
	Evidence matrix.Evidence `json:"evidence,omitempty"` // of the emulator's bits
	Why      string          `json:"why,omitempty"`
	Written  []string        `json:"written"` // the names of the matrices that it wrote to
}

// Run runs the calls on their matrices, in place, and gives those that they wrote to an origin with
// a [*Recipe]. After an error the matrices are as they were, and the result has what was printed.
func (b *Batch) Run(ctx context.Context, device cuda.Device) (Result, error) {
	_, inPlace := device.(cuda.Mapper)
	stage, err := b.stage(ctx, device, inPlace)
	if err != nil {
		return Result{}, err
	}
	outcome, err := stage.Run(ctx)
	if err == nil {
		err = stage.fetch()
	}
	if err = errors.Join(err, stage.Close()); err != nil {
		for i, r := range b.memory {
			clear(r.Bytes[copy(r.Bytes, b.initial[i]):])
		}
		return Result{Outcome: outcome}, err
	}
	return b.label(outcome), nil
}

// A Tally counts the launches of a kernel that had one device and one label.
type Tally struct {
	Result // the first
	Count  int
}

// Count adds a result to the tallies.
func Count(tallies []Tally, r Result) []Tally {
	for i, t := range tallies {
		if t.Kernel == r.Kernel && t.Device.Kind == r.Device.Kind && t.Why == r.Why {
			tallies[i].Count++
			return tallies
		}
	}
	return append(tallies, Tally{r, 1})
}
