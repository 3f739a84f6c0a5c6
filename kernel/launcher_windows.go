package kernel

import (
	"context"
	"os"
	"strconv"
	"syscall"
)

// awaitLauncher reports true once the process that launched the kernel has
// died. On Windows, JPY_PARENT_PID holds an inherited handle to it.
func awaitLauncher(ctx context.Context) bool {
	handle, err := strconv.ParseUint(os.Getenv("JPY_PARENT_PID"), 10, 64)
	if err != nil || handle == 0 {
		return false
	}
	for ctx.Err() == nil {
		const second = 1000
		if event, _ := syscall.WaitForSingleObject(syscall.Handle(handle), second); event != syscall.WAIT_TIMEOUT {
			return event == syscall.WAIT_OBJECT_0
		}
	}
	return false
}
