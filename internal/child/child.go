// Package child runs other programs so that none outlives its use.
package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Command is exec.CommandContext for a program that may start others: when ctx ends they are
// all killed, and where the system allows it the program also dies with this process.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	confine(cmd)
	// A stray grandchild that holds the output open must not keep Wait from returning.
	cmd.WaitDelay = 100 * time.Millisecond
	return cmd
}

// Ending says how a program ended, from the error of Run or Wait: "exit status 3", or
// "signal: segmentation fault". It reports false if the program did not run to an end of its own.
func Ending(err error) (string, bool) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.String(), true
	}
	return "", false
}

// A Scratch is a temporary folder for a program's files.
type Scratch string

// NewScratch makes a temporary folder that holds the given files. The caller removes it.
func NewScratch(files map[string][]byte) (Scratch, error) {
	dir, err := os.MkdirTemp("", "ulplab-")
	if err != nil {
		return "", err
	}
	s := Scratch(dir)
	for name, data := range files {
		if err := os.WriteFile(s.Path(name), data, 0o700); err != nil { // some are programs
			s.Remove()
			return "", err
		}
	}
	return s, nil
}

// Path returns the path of a file in the folder.
func (s Scratch) Path(name string) string { return filepath.Join(string(s), name) }

// Command returns a command that keeps its own temporary files in the folder too,
// so that they go with it even if the program is killed.
func (s Scratch) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := Command(ctx, name, args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+string(s), "TEMP="+string(s))
	return cmd
}

// Remove deletes the folder with all that is in it.
func (s Scratch) Remove() { os.RemoveAll(string(s)) }
