package child

import "os/exec"

// Windows has no process groups to kill, so only the program itself is stopped.
func confine(*exec.Cmd) {}
