package kernel

import (
	"context"
	"sync"
	"time"
)

// An inbox holds the requests of one channel until their turn. It has no bound,
// since only holders of the key can add to it, and a failed cell must find all
// the requests that were sent behind it.
type inbox struct {
	arrived chan struct{}

	mu      sync.Mutex
	waiting []*request
}

// A request is a message and the socket that it came by.
type request struct {
	*message
	from    socket
	aborted bool // it was waiting when a cell failed
}

func newInbox() *inbox { return &inbox{arrived: make(chan struct{}, 1)} }

func (b *inbox) put(r *request) {
	b.mu.Lock()
	b.waiting = append(b.waiting, r)
	b.mu.Unlock()
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

// next returns the oldest request, or nil once ctx has ended.
func (b *inbox) next(ctx context.Context) *request {
	for ctx.Err() == nil {
		b.mu.Lock()
		if len(b.waiting) > 0 {
			r := b.waiting[0]
			b.waiting[0], b.waiting = nil, b.waiting[1:]
			b.mu.Unlock()
			return r
		}
		b.mu.Unlock()
		select {
		case <-b.arrived:
		case <-ctx.Done():
		}
	}
	return nil
}

// abort marks all waiting requests. A cell can fail sooner than Run All gets
// its other cells here, so abort first waits for a lull in arrivals.
func (b *inbox) abort() {
	const lull, longest = 100 * time.Millisecond, time.Second
	for start, busy := time.Now(), true; busy && time.Since(start) < longest; {
		select {
		case <-b.arrived:
		case <-time.After(lull):
			busy = false
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.waiting {
		r.aborted = true
	}
}
