package acceptance

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"ulplab/internal/fault"
	"ulplab/internal/ipynb"
	"ulplab/internal/testenv"
	"ulplab/notebooks"
)

// succeeds checks that a command of ulplab gets through a file, in the file's folder. It returns what that printed.
func succeeds(t *testing.T, command, path string, flags ...string) string {
	s := site(t)
	cmd := s.Command(t.Context(), s.Program(), append([]string{command, path}, flags...)...)
	if cmd.Dir = filepath.Dir(path); command == "verify" {
		cmd.Env = append(cmd.Environ(), "ULPLAB_SIMD=avx2", "GOMAXPROCS=1")
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == int(fault.NoHardware) {
		testenv.Missing(t, "what this error names: "+string(out))
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// TestNotebooks verifies each notebook as a reader would: in another folder,
// without its runs, and on one core of a lesser CPU.
func TestNotebooks(t *testing.T) {
	must(t, fs.WalkDir(notebooks.Files, ".", func(name string, _ fs.DirEntry, err error) error {
		if !ipynb.IsNotebook(name) {
			return err
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(t, os.CopyFS(dir, notebooks.Files))
			nb, err := ipynb.Read(filepath.Join(dir, name))
			must(t, err)
			for i, c := range nb.Cells {
				if c.Type == ipynb.Code && c.Count == 0 && !c.HasTag("skip-execution") {
					t.Errorf("cell %d is saved without having run; renew the outputs with make notebooks", i+1)
				}
			}
			succeeds(t, "verify", filepath.Join(dir, name))
			before, _ := fs.ReadDir(notebooks.Files, ".")
			if after, _ := os.ReadDir(dir); len(after) != len(before) {
				t.Errorf("verifying it left files behind: %v", after)
			}
		})
		return err
	}))
}
