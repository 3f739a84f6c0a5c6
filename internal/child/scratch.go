package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A Scratch is a temporary folder for a program's files. Except on Windows, it goes when this
// process ends, even by SIGKILL, and so do its programs with all that they have started.
type Scratch struct {
	dir    *os.File
	warden *warden
}

// A folder's owner locks it and then leaves this mark in it. So one that is
// marked and not locked belongs to a process that was killed.
const (
	scratchPrefix = "ulplab-"
	lockedMark    = ".ulplab-scratch"
)

// NewScratch makes a temporary folder that holds the given files. The caller removes it.
func NewScratch(files map[string][]byte) (Scratch, error) {
	s, err := newScratch(files)
	if err != nil {
		s.Remove()
		return Scratch{}, fmt.Errorf("%w; free some space, or set TMPDIR to another folder", err)
	}
	return s, nil
}

func newScratch(files map[string][]byte) (s Scratch, err error) {
	path, err := os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return s, err
	}
	if s.dir, err = os.Open(path); err != nil {
		os.Remove(path)
		return s, err
	}
	s.warden = startWarden(path)
	if lock(s.dir) {
		_ = os.WriteFile(s.Path(lockedMark), nil, 0o600) // without it, the folder is only never swept
	}
	for name, data := range files {
		if err := writeRunnable(s.Path(name), data); err != nil {
			return s, err
		}
	}
	return s, nil
}

// writeRunnable writes a file that may be a program. No process starts meanwhile: it would hold the file open for
// a moment, and Linux refuses to run a file that is open for writing.
func writeRunnable(path string, data []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, data, 0o700)
}

// Path returns the path of a file in the folder, or with no name that of the folder.
func (s Scratch) Path(name string) string { return filepath.Join(s.dir.Name(), name) }

// Command returns a command that keeps its own temporary files in the folder too,
// so that they go with it even if the program is killed. The end of ctx kills all of the folder's
// programs, and no more can be started.
func (s Scratch) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := command(ctx, s.warden, name, args)
	cmd.Env = append(os.Environ(), "TMPDIR="+s.Path(""), "TEMP="+s.Path(""))
	return cmd
}

// Remove deletes the folder with all that is in it, and kills what its programs left running.
func (s Scratch) Remove() {
	s.warden.dismiss()
	if s.dir != nil {
		s.dir.Close()
		os.RemoveAll(s.Path(""))
	}
}

// Sweep removes the folders of processes that were killed together with their wardens.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		dir, err := os.Open(filepath.Join(os.TempDir(), entry.Name()))
		if err != nil {
			continue
		}
		s := Scratch{dir: dir}
		if _, err := os.Lstat(s.Path(lockedMark)); err == nil && lock(dir) {
			s.Remove()
		} else {
			dir.Close()
		}
	}
}
