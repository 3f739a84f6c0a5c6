//go:build unix && !linux

package child

import "syscall"

// Only Linux can signal a process when its parent dies.
func dieWithParent(*syscall.SysProcAttr) {}
