package parallel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestForReportsTheLowestFailure(t *testing.T) {
	ran := make([]bool, 1000)
	err := For(t.Context(), len(ran), func(_, i int) error {
		if ran[i] = true; i >= 40 {
			return fmt.Errorf("task %d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "task 40" || !ran[39] || ran[999] {
		t.Errorf("got %v; task 39 ran: %v; task 999 ran: %v", err, ran[39], ran[999])
	}
}

func TestPanicsAreErrors(t *testing.T) {
	_, detached := Detached(t.Context(), func() (int, error) { panic("oops") })
	for _, err := range []error{detached, For(t.Context(), 8, func(int, int) error { panic("oops") })} {
		if err == nil || !strings.Contains(err.Error(), "oops") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDetachedStopsWaiting(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Detached(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
