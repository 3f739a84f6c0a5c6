package child

import (
	"os"
	"os/exec"
)

// Windows has no process groups to kill, so only the program itself is stopped.
func confine(*exec.Cmd) {}

func lock(*os.File) bool { return false }
