package emu

import (
	"context"
	"sync"
	"sync/atomic"
)

// A turnstile lets tasks that run side by side act one after another, in order.
type turnstile struct {
	sync.Mutex
	changed  sync.Cond
	next     int // the first task that has not finished
	finished map[int]bool
	failed   atomic.Int64 // one more than the first task that has failed, or 0
}

func (t *turnstile) init() { t.changed.L, t.finished = &t.Mutex, map[int]bool{} }

// await returns when all earlier tasks have finished, or one has failed.
func (t *turnstile) await(ctx context.Context, task int) {
	defer context.AfterFunc(ctx, func() { t.finish(-1, nil) })()
	t.Lock()
	defer t.Unlock()
	for t.next < task && !t.doomed(task) && ctx.Err() == nil {
		t.changed.Wait()
	}
}

// doomed reports whether an earlier task has failed.
func (t *turnstile) doomed(task int) bool {
	failed := int(t.failed.Load())
	return failed != 0 && failed <= task
}

func (t *turnstile) finish(task int, err error) {
	t.Lock()
	defer t.Unlock()
	if err != nil && !t.doomed(task) {
		t.failed.Store(int64(task) + 1)
	}
	for t.finished[task] = true; t.finished[t.next]; t.next++ {
		delete(t.finished, t.next)
	}
	t.changed.Broadcast()
}
