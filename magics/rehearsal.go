package magics

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ulplab/experiment/record"
	"ulplab/internal/child"
)

// A rehearsal lets a Shell run cells again and leave no trace. They read the
// user's folder, but the files and runs that they write go to a scratch folder,
// where later cells find them. What a compiled program writes is beyond it.
type rehearsal struct {
	scratch child.Scratch
	written []string // absolute, as the cells meant them
	keep    *keeper  // if set, one run of the running cell is saved for real

	launched bool // this process is a launch of %study process, and starts no others
}

// A keeper waits for the run that a job is for.
type keeper struct {
	job
	saved func(*record.Run)
}

// saveRun is [record.Save], but for the run that a rehearsal keeps.
func (s *Shell) saveRun(ctx context.Context, at record.Place, m record.Metadata, files []record.File) (*record.Run, error) {
	if s.rehearsal == nil || s.rehearsal.keep == nil || s.rehearsal.keep.Ordinal != m.Ordinal {
		return record.Save(ctx, at, m, files)
	}
	keep := s.rehearsal.keep
	m.ReplayOf = keep.Original
	run, err := record.Save(ctx, keep.Place, m, files)
	if err == nil {
		keep.saved(run)
	}
	return run, err
}

// newRehearsal returns a Shell that rehearses, and a function that ends it.
func newRehearsal() (*Shell, func(), error) {
	scratch, err := child.NewScratch(nil)
	if err != nil {
		return nil, nil, err
	}
	s := New()
	s.rehearsal = &rehearsal{scratch: scratch}
	return s, func() { s.Close(); scratch.Remove() }, nil
}

func (r *rehearsal) standIn(abs string) string {
	return r.scratch.Path(strings.TrimPrefix(abs, filepath.VolumeName(abs)))
}

// toWrite returns where to write the file or folder that a cell calls path.
func (s *Shell) toWrite(path string) string {
	abs, err := filepath.Abs(path)
	if s.rehearsal == nil || path == "" || err != nil {
		return path
	}
	s.rehearsal.written = append(s.rehearsal.written, abs)
	path = s.rehearsal.standIn(abs)
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // the write that follows reports a failure
	return path
}

// toRead returns where to read the file or folder that a cell calls path.
func (s *Shell) toRead(path string) string {
	if s.rehearsal == nil {
		return path
	}
	abs, err := filepath.Abs(path)
	holds := func(written string) bool {
		return strings.HasPrefix(abs+string(filepath.Separator), written+string(filepath.Separator))
	}
	if err != nil || !slices.ContainsFunc(s.rehearsal.written, holds) {
		return path
	}
	return s.rehearsal.standIn(abs)
}
