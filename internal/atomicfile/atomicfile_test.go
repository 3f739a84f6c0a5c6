package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestWrite(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Symlink(path, link), WriteBytes(link, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the permissions changed: %v, %v", info, err)
	}

	halfway := Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, io.ErrShortWrite)
	})
	if err := os.Chmod(path, 0o400); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"a failure":        halfway,
		"a read-only file": WriteBytes(path, nil),
		"a folder":         WriteBytes(dir, nil),
		"an absent folder": WriteBytes(filepath.Join(dir, "absent", "file"), nil),
	} {
		if err == nil {
			t.Errorf("%s gave no error", name)
		}
	}
	content, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); string(content) != "new" || len(entries) != 2 {
		t.Errorf("the file holds %q, and its folder %v", content, entries)
	}
}

func TestWriteRemovesOnlyWhatWasAbandoned(t *testing.T) {
	t.Chdir(t.TempDir())
	abandoned, busy, users := ".ulplab-"+rand.Text(), ".ulplab-"+rand.Text(), ".ulplab-notes"
	for name, age := range map[string]time.Duration{abandoned: 2 * time.Hour, busy: time.Minute, users: 2 * time.Hour} {
		if err := errors.Join(os.WriteFile(name, nil, 0o600), os.Chtimes(name, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	if err := WriteBytes("file", nil); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob("*"); !slices.Equal(left, []string{busy, users, "file"}) {
		t.Errorf("the folder holds %v", left)
	}
}
