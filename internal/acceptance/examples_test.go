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

// runs checks that `ulplab run` gets through a file, in the file's folder.
func runs(t *testing.T, path string) {
	s := site(t)
	cmd := s.Command(t.Context(), s.Program(), "run", "--quiet", path, "-o", path+".html")
	cmd.Dir = filepath.Dir(path)
	err := run(cmd)
	if cmd.ProcessState.ExitCode() == int(fault.NoHardware) {
		testenv.Missing(t, "what this error names: "+err.Error())
	}
	must(t, err)
}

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
					t.Errorf("cell %d is saved without having run; renew the outputs with ulplab run %s -o %[2]s", i+1, name)
				}
			}
			runs(t, filepath.Join(dir, name))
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
			runs(t, path)
		})
	}
}
