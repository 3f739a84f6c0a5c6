package child

import (
	"os"
	"os/exec"
)

// Windows has no process groups to kill, so there is no warden and only the program itself is stopped.
type warden struct{}

func startWarden(string) *warden { return nil }

func (*warden) confine(*exec.Cmd) {}

func (*warden) dismiss() {}

func lock(*os.File) bool { return false }
