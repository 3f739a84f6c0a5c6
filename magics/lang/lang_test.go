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

// The programs in testdata/ours check themselves with assert. A line that ends
// in "### text" is a cell of its own that must fail with that text.
func TestPrograms(t *testing.T) {
	for name, program := range programs(t, "ours/*.cell") {
		t.Run(name, func(t *testing.T) {
			in, _ := session()
			lines := strings.Split(program, "\n")
			start := 0
			for i, line := range append(lines, "###") {
				code, want, fails := strings.Cut(line, "###")
				if !fails {
					continue
				}
				if _, err := in.Exec(t.Context(), name, strings.Repeat("\n", start)+strings.Join(lines[start:i], "\n")); err != nil {
					t.Fatal(explained(err))
				}
				if start = i + 1; i == len(lines) {
					break
				}
				_, err := in.Exec(t.Context(), name, strings.ReplaceAll(code, "⏎", "\n"))
				if err == nil {
					t.Errorf("%s:%d: no error, want%s", name, i+1, want)
				} else if got := explained(err); !strings.Contains(got[strings.LastIndex(got, "^\n"):], strings.TrimSpace(want)) {
					t.Errorf("%s:%d: got\n%s\nwant%s", name, i+1, got, want)
				}
			}
		})
	}
}
