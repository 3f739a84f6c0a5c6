//go:build unix

package child

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

// confine starts a command in a process group, which is killed as a whole: the
// warden's, or one of its own if w is nil.
func (w *warden) confine(cmd *exec.Cmd) {
	group := 0
	if w != nil {
		group = w.shell.Process.Pid
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmp.Or(group, cmd.Process.Pid), syscall.SIGKILL) }
}

// A warden cleans up after this process if it is killed, which nothing inside it can do. It is a
// shell that leads the process group of a folder's programs, and waits for the end of a pipe that
// only this process holds open.
type warden struct{ shell *exec.Cmd }

// The last kill takes the shell too, so a milder one first stops what might write to the folder.
const wardenScript = `trap '' TERM; read -r _; kill -TERM 0; rm -rf -- "$1"; kill -KILL 0`

// startWarden returns nil if there is no shell to be had. The folder is then left to [Sweep].
func startWarden(folder string) *warden {
	shell := exec.Command("/bin/sh", "-c", wardenScript, "ulplab-warden", folder)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := shell.StdinPipe(); err != nil || shell.Start() != nil {
		return nil
	}
	return &warden{shell}
}

// dismiss kills the warden and all that is left in its group.
func (w *warden) dismiss() {
	if w != nil && w.shell.ProcessState == nil { // once it has been waited for, its number may be another's
		_ = syscall.Kill(-w.shell.Process.Pid, syscall.SIGKILL) // they may all be dead already
		_ = w.shell.Wait()                                      // it can only say "killed"
	}
}

// lock reports whether it got f for itself. It has it until f is closed or the process ends.
func lock(f *os.File) bool { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil }
