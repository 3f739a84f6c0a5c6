package magics

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ulplab/experiment/record"
	"ulplab/internal/limit"
	"ulplab/internal/notify"
)

// fileReads lists the files that cells have read. They are hashed only when a run
// is saved, since a cell may read one tensor of a huge file.
type fileReads []fileRead

type fileRead struct {
	name string // as the cell gave it
	path string
	then fs.FileInfo
	sum  string
}

func (r fileRead) unchanged() bool {
	now, err := os.Stat(r.path)
	return err == nil && now.Size() == r.then.Size() && now.ModTime().Equal(r.then.ModTime())
}

// note adds the file at path, as it is now, under the name that a cell gave it.
func (reads *fileReads) note(name, path string) {
	for _, r := range slices.Backward(*reads) {
		if r.path == path && r.unchanged() {
			return
		} else if r.path == path {
			break // the earlier ones are older still
		}
	}
	if info, err := os.Stat(path); err == nil {
		*reads = append(*reads, fileRead{name: name, path: path, then: info})
	}
}

// names returns what the cells called the files.
func (reads fileReads) names() (names []string) {
	for _, r := range reads {
		names = append(names, filepath.ToSlash(r.name))
	}
	return names
}

// digests returns what each file held when it was read. That is unknown, and
// warned of, for one that has changed since.
func (reads fileReads) digests(ctx context.Context) (digests []record.Digest) {
	for i := range reads {
		r := &reads[i]
		if r.sum == "" && r.unchanged() {
			r.sum = record.HashFile(ctx, r.path)
		} else if r.sum == "" {
			notify.Warnf(ctx, "%s has changed since a cell read it, so the digest of what was read is unknown", r.path)
		}
		digests = append(digests, record.Digest{Name: filepath.ToSlash(r.name), SHA256: cmp.Or(r.sum, record.Unknown)})
	}
	return digests
}

// noteInput adds a file to those that a record lists as read.
func (s *Shell) noteInput(path string) { s.reads.note(path, s.toRead(path)) }

// newReads returns the files that cells have read since it was last called.
func (s *Shell) newReads() []string {
	names := s.reads[s.told:].names()
	s.told = len(s.reads)
	return names
}

// readFile reads a whole file that is within a limit, and notes it as an input.
func (s *Shell) readFile(path string, bound limit.Limit) ([]byte, error) {
	info, err := os.Stat(s.toRead(path))
	if err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("there is no file %s; check its name, and the working directory", path)
	}
	if err := bound.Check(path, info.Size()); err != nil {
		return nil, err
	}
	s.noteInput(path)
	return os.ReadFile(s.toRead(path))
}
