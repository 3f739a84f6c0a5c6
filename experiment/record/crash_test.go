//go:build unix

package record

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets a test start this binary again as a process whose save goes wrong.
func TestMain(m *testing.M) {
	switch os.Getenv("RECORD_TEST_CHILD") {
	case "hang":
		must(save(context.Background(), Place{Name: "run"}, File{"big", func(w io.Writer) error {
			must(w.Write(make([]byte, 1<<16)))
			fmt.Println("writing")
			_, err := io.Copy(w, os.Stdin) // until killed
			return err
		}}))
	case "full":
		// The system refuses to let a file grow, as it does on a full disk.
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 12, Max: 1 << 12}))
		_, err := save(context.Background(), Place{Name: "run"}, Bytes("big", make([]byte, 1<<16)))
		fmt.Println(err)
	default:
		m.Run()
	}
}

func child(t *testing.T, mode string) (cmd *exec.Cmd, earlier *Run) {
	cmd = exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), "RECORD_TEST_CHILD="+mode)
	t.Chdir(t.TempDir())
	return cmd, must(save(t.Context(), Place{Name: "run"}))
}

func onlyRun(t *testing.T, want *Run) {
	t.Helper()
	if entries := must(List(t.Context(), []string{"results"}, Query{})); len(entries) != 1 || entries[0].ID != want.ID {
		t.Errorf("listed %v, want only %s", entries, want.ID)
	}
	intact(t, want.Dir)
}

func TestKillInMidSave(t *testing.T) {
	cmd, earlier := child(t, "hang")
	must(cmd.StdinPipe())
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	check(t, cmd.Start())
	must(out.ReadString('\n'))
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	onlyRun(t, earlier)

	// Later saves spare what might be a save in progress, until it is old.
	stage := must(filepath.Glob("results/run/" + stagePrefix + "*"))[0]
	must(save(t.Context(), Place{Name: "run"}))
	old := time.Now().Add(-2 * abandoned)
	check(t, os.Chtimes(stage, old, old))
	must(save(t.Context(), Place{Name: "run"}))
	if left := must(os.ReadDir("results/run")); len(left) != 3 {
		t.Errorf("left %v, want the three runs", left)
	}
}

func TestFullDisk(t *testing.T) {
	cmd, earlier := child(t, "full")
	if out := string(must(cmd.Output())); !strings.Contains(out, "big: file too large; nothing was written") {
		t.Errorf("the error was %q", out)
	}
	onlyRun(t, earlier)
	if left := must(os.ReadDir("results/run")); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}
