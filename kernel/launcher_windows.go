package kernel

import (
	"context"
	"os"
	"strconv"
	"syscall"
)

// watchLauncher returns a function that waits for the death of the process that
// launched the kernel. On Windows, JPY_PARENT_PID holds an inherited handle to it.
func watchLauncher() (died func(context.Context) bool) {
	handle, _ := strconv.ParseUint(os.Getenv("JPY_PARENT_PID"), 10, 64)
	return func(ctx context.Context) bool {
		for handle != 0 && ctx.Err() == nil {
			const second = 1000
			if event, _ := syscall.WaitForSingleObject(syscall.Handle(handle), second); event != syscall.WAIT_TIMEOUT {
				return event == syscall.WAIT_OBJECT_0
			}
		}
		return false
	}
}
