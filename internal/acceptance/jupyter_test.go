package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ulplab/internal/ipynb"
	"ulplab/internal/testenv"
	"ulplab/kernel"
)

// The tests share one site, made when the first needs it.
var (
	siteDir string
	shared  = sync.OnceValues(func() (Site, error) {
		var err error
		if siteDir, err = os.MkdirTemp("", "site"); err != nil {
			return "", err
		}
		if kernel.Encrypts {
			return NewSite(context.Background(), siteDir, "czmq4")
		}
		return NewSite(context.Background(), siteDir)
	})
)

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(siteDir)
}

func site(t testing.TB) Site {
	t.Helper()
	s, err := shared()
	must(t, err)
	return s
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// python runs a program of testdata in the site, and returns what it printed.
func python(t testing.TB, name string) []byte {
	t.Helper()
	testenv.Program(t, "jupyter-lab")
	testenv.Program(t, "papermill")
	path, err := filepath.Abs(filepath.Join("testdata", name))
	must(t, err)
	cmd := site(t).Command(t.Context(), testenv.Program(t, "python"), path)
	cmd.Env = append(cmd.Env, fmt.Sprint("TEST_CURVE=", kernel.Encrypts))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	return out
}

func TestJupyterClients(t *testing.T) { python(t, "test_clients.py") }

// A shown cell is a code cell as lab.js sees it.
type shown struct {
	ID, Text       string
	Count          int
	Failed         bool
	Images, Broken int
}

func openLab(t *testing.T, notebook string) *Lab {
	testenv.Program(t, "jupyter-lab")
	testenv.Program(t, "chromium")
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	lab, err := site(t).Open(ctx, notebook, false)
	must(t, err)
	t.Cleanup(lab.Close)
	return lab
}

func TestTourInJupyterLab(t *testing.T) {
	s, dir := site(t), t.TempDir()
	must(t, run(s.Command(t.Context(), s.Program(), "examples", dir)))
	tour := filepath.Join(dir, "tour.ipynb")
	saved, err := ipynb.Read(tour)
	must(t, err)
	lab := openLab(t, tour)

	// Untrusted, the saved outputs must read as the fresh ones do.
	var before, after []shown
	must(t, lab.Call(&before, "cells"))
	must(t, lab.Call(nil, "runAll"))
	must(t, lab.Call(&after, "cells"))
	code := slices.DeleteFunc(saved.Cells, func(c *ipynb.Cell) bool { return c.Type != ipynb.Code })
	if len(after) != len(code) {
		t.Fatalf("JupyterLab shows %d of %d cells", len(after), len(code))
	}
	for i, cell := range after {
		if cell.Failed || cell.Count != i+1 || cell.Broken > 0 || len(code[i].Outputs) > 0 && cell.Text == "" && cell.Images == 0 {
			t.Errorf("after Run All, %q shows %+v", code[i].Source, cell)
		}
		if before[i].Broken > 0 || before[i].Images != cell.Images {
			t.Errorf("untrusted, %q shows %d images, %d of them broken; fresh, %d", code[i].Source, before[i].Images, before[i].Broken, cell.Images)
		}
	}
	checkTour(t, tour, after)
}

// checkTour looks for the recorded figures, and for the link from the cell to its run and back.
func checkTour(t *testing.T, tour string, cells []shown) {
	at := slices.IndexFunc(cells, func(c shown) bool { return strings.HasPrefix(c.Text, "85.72% of outputs differ") })
	if at < 0 || !strings.Contains(cells[at].Text, "1,332 fail") || cells[at].Images < 2 {
		t.Fatalf("no cell shows the comparison and its pictures: %+v", cells)
	}
	runs, _ := filepath.Glob(filepath.Join(filepath.Dir(tour), "tour.results", "*", "*", "metadata.json"))
	if len(runs) != 1 {
		t.Fatalf("Run All saved %v", runs)
	}
	metadata, err := os.ReadFile(runs[0])
	must(t, err)
	if id := filepath.Base(filepath.Dir(runs[0])); !strings.Contains(cells[at].Text, id) {
		t.Errorf("the cell does not name its run, %s", id)
	}
	for _, want := range []string{`"` + cells[at].ID + `"`, `tour.ipynb"`} {
		if !strings.Contains(string(metadata), want) {
			t.Errorf("the run's metadata lacks %s", want)
		}
	}
}

// BenchmarkTargetKernel measures ulplab beside ipykernel. The targets for the
// ratios are at most 1/5 for start-up, 1/3 for a round trip and 1/2 for memory.
func BenchmarkTargetKernel(b *testing.B) {
	var figures map[string]map[string]float64
	for b.Loop() {
		must(b, json.Unmarshal(python(b, "measure.py"), &figures))
	}
	b.ReportMetric(0, "ns/op")
	for unit, ours := range figures["ulplab"] {
		what, _, _ := strings.Cut(unit, "-")
		b.ReportMetric(ours, unit)
		b.ReportMetric(figures["python3"][unit], unit+"-ipykernel")
		b.ReportMetric(ours/figures["python3"][unit], what+"-ratio")
	}
}
