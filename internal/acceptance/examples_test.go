package acceptance

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ulplab/internal/fault"
	"ulplab/internal/ipynb"
	"ulplab/internal/testenv"
	"ulplab/notebooks"
)

// succeeds checks that a command of ulplab gets through a file, in the file's folder.
func succeeds(t *testing.T, command, path string, flags ...string) {
	s := site(t)
	cmd := s.Command(t.Context(), s.Program(), append([]string{command, path}, flags...)...)
	if cmd.Dir = filepath.Dir(path); command == "verify" {
		cmd.Env = append(cmd.Environ(), "ULPLAB_SIMD=avx2", "GOMAXPROCS=1")
	}
	err := run(cmd)
	if cmd.ProcessState.ExitCode() == int(fault.NoHardware) {
		testenv.Missing(t, "what this error names: "+err.Error())
	}
	must(t, err)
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

// TestManual runs the python fences of each page as the cells of one script.
func TestManual(t *testing.T) {
	fence := regexp.MustCompile("(?ms)^```python\n(.*?)^```$")
	root := testenv.Root(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	must(t, err)
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, _ := os.ReadFile(page)
		var script strings.Builder
		for _, at := range fence.FindAllSubmatchIndex(text, -1) {
			// Blank lines make the script's line numbers those of the page.
			script.WriteString(strings.Repeat("\n", strings.Count(string(text[:at[0]]), "\n")-strings.Count(script.String(), "\n")))
			script.WriteString("# %%\n" + string(text[at[2]:at[3]]))
		}
		if script.Len() == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), filepath.Base(page))
			must(t, os.WriteFile(path, []byte(script.String()), 0o600))
			succeeds(t, "run", path, "--quiet", "-o", path+".html")
		})
	}
}
