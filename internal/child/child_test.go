//go:build unix

package child

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func TestCancelEndsGrandchildren(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Command(ctx, "sh", "-c", "(echo started; sleep 20; echo survived) & wait")
	cmd.Stdout = w
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	w.Close()
	output := bufio.NewReader(r)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	cancel()
	if ending, _ := Ending(cmd.Wait()); !strings.Contains(ending, "killed") {
		t.Errorf("the shell ended with %q, want it killed", ending)
	}
	if rest, _ := io.ReadAll(output); len(rest) > 0 {
		t.Errorf("the grandchild went on to print %q", rest)
	}
}

func TestSweepTakesOnlyWhatTheKilledLeft(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	foreign, err1 := os.MkdirTemp("", scratchPrefix)
	live, err2 := NewScratch(nil)
	left, err3 := NewScratch(map[string][]byte{"a": nil})
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	defer live.Remove()
	left.dir.Close() // as the end of its process does
	Sweep()
	for path, kept := range map[string]bool{foreign: true, live.Path(""): true, left.Path(""): false} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s: kept should be %v, but: %v", path, kept, err)
		}
	}
}
