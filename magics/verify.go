package magics

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ulplab/experiment/record"
	"ulplab/inspector"
	"ulplab/internal/experiment/audit"
	"ulplab/internal/experiment/recheck"
	"ulplab/internal/ipynb"
)

type verifyCommand struct {
	Targets []operand `arg:"" optional:"" help:"Runs, folders of runs, or notebooks. By default, the runs that %results lists."`
}

func (cmd verifyCommand) run(c *call) (result, error) {
	v := recheck.NewVerification()
	if cmd.Targets == nil {
		if err := c.verifyAll(v, c.runRoots()...); err != nil {
			return result{}, err
		}
	}
	for _, o := range cmd.Targets {
		if err := c.verify(v, o); err != nil {
			return result{}, err
		}
	}
	return result{value: v, view: inspector.Verification(v), failed: !v.Pass}, nil
}

func (c *call) verify(v *recheck.Verification, o operand) error {
	switch path := o.path(c); {
	case ipynb.IsNotebook(path):
		return c.verifyNotebook(v, path)
	case isFile(path) && strings.EqualFold(filepath.Ext(path), ".zip"):
		return fmt.Errorf("%s is an archive; unpack it, and verify the notebook in it", path)
	case isFile(path):
		return fmt.Errorf("%s records no results; give a notebook (.ipynb) or a run's directory", path)
	case isFolder(path) && !record.IsRun(path):
		return c.verifyAll(v, path)
	}
	dir, err := o.runDir(c)
	if err != nil {
		return err
	}
	return c.verifyRun(v, dir, "")
}

func (c *call) verifyAll(v *recheck.Verification, roots ...string) error {
	dirs := record.Dirs(roots)
	if dirs == nil && len(roots) == 1 {
		v.AddRun(recheck.RunCheck{Dir: roots[0], Problems: []record.Problem{{File: "metadata.json", Reason: "missing, and there is no run further down"}}})
	} else if dirs == nil {
		return errors.New("there is no run here; name a run's directory or a notebook")
	}
	for _, dir := range record.Find(roots, audit.HasManifest) {
		if err := c.verifyManifest(v, dir); err != nil {
			return err
		}
	}
	for _, dir := range dirs {
		if err := c.verifyRun(v, dir, ""); err != nil {
			return err
		}
	}
	return nil
}

// verifyManifest checks the digests that a process capture of Matmul-Inspector's keeps of its runs.
func (c *call) verifyManifest(v *recheck.Verification, dir string) error {
	m, err := audit.OpenManifest(dir)
	if err != nil {
		return noteDamage(v, dir, audit.ManifestFile, err)
	}
	problems, err := m.Verify(c.ctx)
	v.AddRun(recheck.RunCheck{Dir: dir, ID: m.ID, Name: filepath.Base(dir), Files: len(m.Files), Problems: problems})
	return err
}

// noteDamage takes a damaged file as a finding, and returns any other error.
func noteDamage(v *recheck.Verification, dir, file string, err error) error {
	if !errors.Is(err, record.ErrDamaged) {
		return err
	}
	v.AddRun(recheck.RunCheck{Dir: dir, Problems: []record.Problem{{File: file, Reason: errors.Unwrap(err).Error()}}})
	return nil
}

// verifyRun checks a run's files, and that it has the seal if one is given.
func (c *call) verifyRun(v *recheck.Verification, dir, seal string) error {
	run, err := record.Open(dir)
	if err != nil {
		return noteDamage(v, dir, "metadata.json", err)
	}
	check := recheck.RunCheck{Dir: dir, ID: run.ID, Name: run.Name, Imported: run.Imported()}
	if check.Files, check.Problems, err = audit.Check(c.ctx, run); err != nil {
		return err
	}
	if seal != "" && seal != run.Seal() {
		check.Problems = append(check.Problems, record.Problem{File: "metadata.json", Reason: "changed: its digest is not the seal that the notebook keeps"})
	}
	v.AddRun(check)
	return nil
}

// verifyNotebook checks the runs that a notebook names, where they are
// present. The subcommand also reruns it; a cell runs nothing.
func (c *call) verifyNotebook(v *recheck.Verification, path string) error {
	nb, err := ipynb.Read(path)
	if err != nil {
		return err
	}
	check := recheck.NotebookCheck{Path: path, Absent: []string{}}
	for _, link := range recheck.Links(c.ctx, nb, filepath.Dir(path)) {
		if link.Found == "" {
			check.Absent = append(check.Absent, link.Dir)
		} else if !slices.ContainsFunc(v.Runs, func(r recheck.RunCheck) bool { return r.Dir == link.Found }) {
			if err := c.verifyRun(v, link.Found, link.Seal); err != nil {
				return err
			}
		}
	}
	if c.command {
		if check.Verdict, err = c.rerun(nb, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	v.AddNotebook(check)
	return nil
}

// rerun runs a notebook in its own folder, as Jupyter does.
func (c *call) rerun(nb *ipynb.Notebook, path string) (_ *recheck.Verdict, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	back, err := enter(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer back()
	shell, end, err := newRehearsal()
	if err != nil {
		return nil, err
	}
	defer end()
	verdict, err := recheck.Rerun(c.ctx, nb, shell, path)
	return &verdict, err
}

// enter changes the working directory, which only a subcommand may do, and returns the way back.
func enter(dir string) (back func(), err error) {
	before, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return func() { _ = os.Chdir(before) }, os.Chdir(dir)
}
