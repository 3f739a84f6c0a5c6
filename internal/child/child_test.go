//go:build unix

package child

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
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
	left.warden.dismiss()
	left.dir.Close() // as the end of its process does
	Sweep()
	for path, kept := range map[string]bool{foreign: true, live.Path(""): true, left.Path(""): false} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s: kept should be %v, but: %v", path, kept, err)
		}
	}
}

// TestVictim is the process that the next test kills. Its grandchild ignores all but SIGKILL.
func TestVictim(t *testing.T) {
	if os.Getenv("BE_THE_VICTIM") == "" {
		t.Skip("it runs only for TestKillLeavesNothing")
	}
	scratch, err := NewScratch(nil)
	if err != nil {
		t.Fatal(err)
	}
	cmd := scratch.Command(t.Context(), "sh", "-c", `(trap '' TERM; : >"$TMPDIR/part"; echo started; sleep 20; echo survived) & wait`)
	cmd.Stdout = os.Stdout
	t.Error("it was not killed:", cmd.Run())
}

func TestKillLeavesNothing(t *testing.T) {
	temp := t.TempDir()
	victim := exec.Command(os.Args[0], "-test.run=TestVictim")
	victim.Env = append(os.Environ(), "BE_THE_VICTIM=1", "TMPDIR="+temp)
	pipe, err := victim.StdoutPipe()
	if err = errors.Join(err, victim.Start()); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	if line, err := output.ReadString('\n'); line != "started\n" {
		t.Errorf("the victim printed %q: %v", line, err)
	}
	if err := victim.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if rest, _ := io.ReadAll(output); len(rest) > 0 { // it ends with the last process that could write to it
		t.Errorf("the grandchild went on to print %q", rest)
	}
	if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
	if ending, _ := Ending(victim.Wait()); !strings.Contains(ending, "killed") {
		t.Errorf("the victim ended with %q", ending)
	}
}

func TestProgramTakesItsStraysAlong(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	err = Program("#!/bin/sh\n(sleep 20; echo survived) & exit 3").Run(t.Context(), "it", Setup{Stdout: w})
	w.Close()
	if rest, _ := io.ReadAll(r); len(rest) > 0 || err == nil || err.Error() != "it ended with exit status 3" {
		t.Errorf("it printed %q, with the error %v", rest, err)
	}
}

func TestProgramsStartWhileOthersDo(t *testing.T) {
	program := Program("#!/bin/sh\nexit\n" + strings.Repeat("\n", 1<<20)) // long enough for a start to fall within its writing
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 25 {
				if err := program.Run(t.Context(), "the script", Setup{}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
}
