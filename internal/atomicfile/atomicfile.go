// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// Write has fill write a new file beside path, and then puts it in path's
// place. If anything fails, path is as it was. A link is followed, and a file
// that is replaced keeps its permissions.
func Write(path string, fill func(io.Writer) error) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file; give another name", path)
	}
	if statErr == nil && old.Mode()&0o222 == 0 { // a rename would not mind that
		return fmt.Errorf("%s is read-only; give another name, or make it writable", path)
	}
	dir := filepath.Dir(path)
	sweep(dir)
	f, err := os.OpenFile(filepath.Join(dir, ".ulplab-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("folder %s: %w; name a folder that exists and can be written to", dir, pathErr.Err)
	}
	defer func() {
		if err != nil {
			f.Close()
			os.Remove(f.Name())
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == f.Name() { // a name that the user never gave
			err = fmt.Errorf("%w; nothing was changed, so free some space or choose another place", pathErr.Err)
		}
	}()
	if statErr == nil {
		_ = f.Chmod(old.Mode()) // some file systems have no permissions
	}
	if err := fill(f); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// WriteBytes is [Write] for data that is at hand.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

var (
	unfinished = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.ulplab-[A-Z2-7]{26,}$`) })
	swept      sync.Map // of folders, since listing one at each of many saves would take quadratic time
)

// sweep removes the files that killed processes left in dir, once nothing has written to them for an hour.
func sweep(dir string) {
	dir, _ = filepath.Abs(dir)
	if _, done := swept.LoadOrStore(dir, true); done {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !e.Type().IsRegular() || !unfinished().MatchString(e.Name()) {
			continue
		}
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}
