package magics

import (
	"path/filepath"
	"strings"
	"testing"

	"ulplab/internal/ipynb"
)

// Each lesson ends with an exercise, a cell that checks it, and a solution.
// The check has to turn down the first and accept the last.
func TestLessonsCheckTheirExercises(t *testing.T) {
	lessons, _ := filepath.Glob("../notebooks/lesson-*.ipynb")
	if len(lessons) == 0 {
		t.Fatal("there are no lessons")
	}
	for _, path := range lessons {
		nb, err := ipynb.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		s, n, verdict := New(), len(nb.Cells), ""
		for _, cell := range nb.Cells {
			if cell.Type == ipynb.Code {
				verdict = execute(t.Context(), s, cell.Source)
			}
		}
		if !nb.Cells[n-3].HasTag("exercise") || !strings.HasPrefix(verdict, "Not yet") {
			t.Errorf("%s, unsolved: %s", path, verdict)
		}
		solution := strings.TrimPrefix(strings.Split(nb.Cells[n-1].Source, "```")[1], "python")
		if verdict = execute(t.Context(), s, solution+nb.Cells[n-2].Source); !strings.HasPrefix(verdict, "Correct") {
			t.Errorf("%s, solved: %s", path, verdict)
		}
	}
}
