// Package parallel shares independent tasks among the cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"ulplab/internal/fault"
	"ulplab/internal/ints"
)

// Workers returns how many workers For uses for n tasks.
func Workers(n int) int { return max(1, min(n, runtime.GOMAXPROCS(0))) }

// For runs task(worker, i) for every i in [0, n), handing out i in rising
// order. A worker, numbered from 0 to Workers(n)-1, runs one task at a time,
// so it can own scratch space.
//
// No task starts after one has failed or ctx has ended. The error is that of
// the lowest failing i, whatever the number of cores. A panic in a task comes
// back as an error: on a goroutine of its own it would end the process.
func For(ctx context.Context, n int, task func(worker, i int) error) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex
		first    error
		firstAt  = n
		finished sync.WaitGroup
	)
	try := func(worker, i int) (err error) {
		defer fault.Recover(&err)
		if err := ctx.Err(); err != nil {
			return err
		}
		return task(worker, i)
	}
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := try(worker, i); err != nil {
				next.Store(int64(n))
				mu.Lock()
				if i < firstAt {
					first, firstAt = err, i
				}
				mu.Unlock()
			}
		}
	}
	for worker := 1; worker < Workers(n); worker++ {
		finished.Go(func() { work(worker) })
	}
	work(0)
	finished.Wait()
	return first
}

// Spans is [For] over the indices in [0, n), size of them to a task.
func Spans(ctx context.Context, n, size int, task func(lo, hi int)) error {
	return For(ctx, ints.CeilDiv(n, size), func(_, i int) error {
		task(i*size, min(n, (i+1)*size))
		return nil
	})
}

// Detached runs work that cannot be stopped, but stops waiting for it when ctx
// ends. The work then runs on unseen, so it must change nothing but its result.
func Detached[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() { done <- o }()
		defer fault.Recover(&o.err)
		o.value, o.err = work()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
