//go:build unix

package kernel

import (
	"context"
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
)

// watchLauncher returns a function that waits for the death of the process that
// launched the kernel. The kernel has a session of its own, so no signal tells it.
func watchLauncher() (died func(context.Context) bool) {
	launcher, _ := strconv.Atoi(os.Getenv("JPY_PARENT_PID"))
	if launcher <= 1 {
		return func(context.Context) bool { return false }
	}
	// A wrapper script may stand between, and a container may hide the launcher.
	exists := func() bool { return !errors.Is(syscall.Kill(launcher, 0), syscall.ESRCH) }
	parent, visible := os.Getppid(), exists()
	return func(ctx context.Context) bool {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return false
			case <-tick:
			}
			now := os.Getppid()
			if now != parent && (parent == launcher || now == 1) || !exists() && (visible || now == 1) {
				return true
			}
		}
	}
}
