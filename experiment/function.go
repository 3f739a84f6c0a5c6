package experiment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// A funcKernel is a user's function. Where it runs is learnt from its results.
type funcKernel struct {
	info    Info
	compute func(context.Context, Problem) (*matrix.Matrix, error)
}

// FromFunc returns the kernel that calls compute.
func FromFunc(name string, compute func(context.Context, Problem) (*matrix.Matrix, error)) Kernel {
	return &funcKernel{Info{Name: name, Backend: string(matrix.CPU)}, compute}
}

func (k *funcKernel) Info() Info { return k.info }

func (k *funcKernel) Prepare(_ context.Context, p Problem) (Job, error) {
	if p.C != nil {
		return nil, errors.New("a function is given only A and B; leave out c, and add it in the function")
	}
	return &hostJob{compute: func(ctx context.Context) (*matrix.Matrix, error) {
		out, err := k.compute(ctx, p)
		if err != nil {
			return nil, err
		}
		if s := p.Shape(); out.Rows() != s.M || out.Cols() != s.N {
			return nil, fmt.Errorf("it returned %s; return %d×%d", out, s.M, s.N)
		}
		// A function that launches on a GPU is still timed by the host.
		if origin, ok := out.Origin(); ok && origin.Source != matrix.GPU {
			k.info.Backend = string(origin.Source)
		}
		if p.Out != (numeric.Format{}) {
			return convert(ctx, out, p.Out)
		}
		return out, nil
	}}, nil
}

// A hostJob is a function of this process. Its time includes allocating the output.
type hostJob struct {
	compute func(context.Context) (*matrix.Matrix, error)
	out     *matrix.Matrix
}

func (j *hostJob) Run(ctx context.Context) (cost Cost, err error) {
	start := time.Now()
	j.out, err = j.compute(ctx)
	return Cost{Time: time.Since(start)}, err
}

func (j *hostJob) Result(context.Context) (*matrix.Matrix, error) { return j.out, nil }

func (j *hostJob) Close() error { return nil }
