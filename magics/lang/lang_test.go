package lang_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"ulplab/internal/testenv"
	"ulplab/magics/lang"
)

// session returns an interpreter and what it prints.
func session() (*lang.Interp, *strings.Builder) {
	var out strings.Builder
	return lang.New(lang.Host{Print: func(_ context.Context, text string) { out.WriteString(text) }}), &out
}

func explained(err error) string {
	e := err.(*lang.Error) //nolint:errorlint // Exec promises this very type
	return strings.Join(append(e.Traceback(), e.Name+": "+e.Error()), "\n")
}

func programs(t testing.TB, pattern string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no programs match %s: %v", pattern, err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Base(path)] = string(text)
	}
	return texts
}

// The programs in testdata/python must print what CPython prints.
func TestAgreesWithCPython(t *testing.T) {
	python := testenv.Program(t, "python3")
	for name, program := range programs(t, "python/*.cell") {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), python, "-X", "utf8", "-W", "ignore", "-")
			cmd.Stdin = strings.NewReader(program)
			want, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("CPython: %v\n%s", err, want[max(len(want)-1000, 0):])
			}
			in, got := session()
			if _, err := in.Exec(t.Context(), name, program); err != nil {
				t.Error(explained(err))
			}
			if diff := udiff.Unified("CPython", "ours", string(want), got.String()); diff != "" {
				t.Errorf("%.3000s", diff)
			}
		})
	}
}
