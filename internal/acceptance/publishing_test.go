package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ulplab/internal/testenv"
	"ulplab/notebooks"
)

// TestSweep has papermill run a notebook through a real kernel with two
// values of a parameter. What it saves verifies, and makes one report.
func TestSweep(t *testing.T) {
	t.Parallel()
	s, dir, papermill := site(t), t.TempDir(), testenv.Program(t, "papermill")
	must(t, os.CopyFS(dir, notebooks.Files))
	for _, args := range [][]string{
		{papermill, "-l", "python", "publishing.ipynb", "k-256.ipynb", "-p", "k", "256"},
		{papermill, "-l", "python", "publishing.ipynb", "k-1024.ipynb", "-p", "k", "1024"},
		{s.Program(), "verify", "k-256.ipynb", "k-1024.ipynb"},
		{s.Program(), "report", "k-256.ipynb", "k-1024.ipynb", "-o", "sweep.html"},
	} {
		cmd := s.Command(t.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		must(t, run(cmd))
	}
	page, err := os.ReadFile(filepath.Join(dir, "sweep.html"))
	must(t, err)
	for _, want := range []string{"32×32×256", "32×32×1024", "ulplab replay results/split/"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %s", want)
		}
	}
}
