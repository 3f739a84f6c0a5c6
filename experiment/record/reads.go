package record

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ulplab/internal/ctxio"
	"ulplab/internal/notify"
)

// Reads lists the files that cells have read. They are hashed only when a run
// is saved, since a cell may read one tensor of a huge file.
type Reads []read

type read struct {
	name string // as the cell gave it
	path string
	then fs.FileInfo
	sum  string
}

func (r read) unchanged() bool {
	now, err := os.Stat(r.path)
	return err == nil && now.Size() == r.then.Size() && now.ModTime().Equal(r.then.ModTime())
}

// Note adds the file at path, as it is now, under the name that a cell gave it.
func (reads *Reads) Note(name, path string) {
	info, err := os.Stat(path)
	if err == nil && !slices.ContainsFunc(*reads, func(r read) bool { return r.path == path && r.unchanged() }) {
		*reads = append(*reads, read{name: name, path: path, then: info})
	}
}

// Names returns what the cells called the files.
func (reads Reads) Names() (names []string) {
	for _, r := range reads {
		names = append(names, filepath.ToSlash(r.name))
	}
	return names
}

// Digests returns what each file held when it was read. That is unknown, and
// warned of, for one that has changed since.
func (reads Reads) Digests(ctx context.Context) (digests []Digest) {
	for i := range reads {
		r := &reads[i]
		if r.sum == "" && r.unchanged() {
			r.sum = HashFile(ctx, r.path)
		} else if r.sum == "" {
			notify.Warnf(ctx, "%s has changed since a cell read it, so the digest of what was read is unknown", r.path)
		}
		digests = append(digests, Digest{filepath.ToSlash(r.name), cmp.Or(r.sum, Unknown)})
	}
	return digests
}

// HashFile returns the SHA-256 of a regular file, or "" if it cannot be read.
func HashFile(ctx context.Context, path string) string {
	sum, _ := hashIn(ctx, os.DirFS(filepath.Dir(path)), filepath.Base(path))
	return sum
}

func hashIn(ctx context.Context, dir fs.FS, name string) (string, error) {
	f, err := openRegular(dir, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(ctxio.Writer(ctx, hash), f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// openRegular refuses a pipe or a device, which could be read for ever.
func openRegular(dir fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(dir, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return dir.Open(name)
}
