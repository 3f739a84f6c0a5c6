//go:build unix

package kernel

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// spawn runs a shell command in which $0 is a kernel that serves the mock.
func (r *rig) spawn(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", script, os.Args[0])
	cmd.Env = append(os.Environ(), "MOCK_KERNEL="+r.file, "JPY_PARENT_PID=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	r.must(cmd.Start())
	r.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // they have gone, if the test passed
	return cmd
}

func TestSignalInterruptsAndIdleKernelSurvivesIt(t *testing.T) {
	r := newRig(t, nil)
	cmd := r.spawn(`exec "$0"`)
	c := r.client()
	c.iopub.await(c.shell.send("execute_request", code("wait")), "busy")
	r.must(cmd.Process.Signal(os.Interrupt))
	c.shell.receive().has(t, `{"status":"error","ename":"KeyboardInterrupt"}`)
	r.must(cmd.Process.Signal(os.Interrupt))
	r.works()
	c.iopub.outputs(c.control.ask("shutdown_request", "{}").parent)
	r.must(cmd.Wait())
}

func TestKernelEndsWithItsLauncher(t *testing.T) {
	for name, script := range map[string]string{
		"direct":  `JPY_PARENT_PID=$$ "$0" & wait`,
		"wrapped": `JPY_PARENT_PID=$$ sh -c '"$0"; true' "$0" & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil)
			launcher := r.spawn(script)
			r.works()
			r.must(launcher.Process.Kill())
			_ = launcher.Wait() // it reports the kill
			r.eventually("the kernel ended", func() bool {
				conn, err := r.connect(r.conn.ShellPort)
				if err == nil {
					conn.Close()
				}
				_, missing := os.Stat(r.file)
				return err != nil && missing != nil
			})
		})
	}
}
