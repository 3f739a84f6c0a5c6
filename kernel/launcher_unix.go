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

// awaitLauncher reports true once the process that launched the kernel has
// died. The kernel runs in a session of its own, so no signal tells it that.
func awaitLauncher(ctx context.Context) bool {
	launcher, err := strconv.Atoi(os.Getenv("JPY_PARENT_PID"))
	if err != nil || launcher <= 1 {
		return false
	}
	// A wrapper script may stand between, and a container may hide the launcher.
	exists := func() bool { return !errors.Is(syscall.Kill(launcher, 0), syscall.ESRCH) }
	parent, visible := os.Getppid(), exists()
	tick := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return false
		case <-tick:
			now := os.Getppid()
			if now != parent && (parent == launcher || now == 1) || !exists() && (visible || now == 1) {
				return true
			}
		}
	}
}
