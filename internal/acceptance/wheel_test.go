package acceptance

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"ulplab/internal/testenv"
	"ulplab/internal/testenv/promise"
	"ulplab/internal/wheel"
)

// installWheel builds a wheel, and installs it in a new virtual environment outside the checkout, beside a copy of
// the package's tests. It returns a maker of commands of that environment's Python.
func installWheel(t testing.TB) (python func(args ...string) *exec.Cmd) {
	t.Helper()
	base := testenv.Program(t, "python")
	if run(exec.Command(base, "-c", "import importlib.util as u; assert all(map(u.find_spec, ['torch', 'distributed', 'pytest']))")) != nil {
		testenv.Missing(t, "PyTorch, Dask and pytest (make test provides them)")
	}
	root, clean := testenv.Root(t), Site(t.TempDir()) // it has no kernel but the wheel's
	w := wheel.Wheel{Repository: os.DirFS(root), Program: site(t).Program(), Platform: runtime.GOOS + "-" + runtime.GOARCH}
	file, err := w.Write(string(clean))
	must(t, err)
	for _, folder := range []string{"python", "docs"} {
		must(t, os.CopyFS(clean.path("copy/"+folder), os.DirFS(filepath.Join(root, folder))))
	}
	must(t, run(clean.Command(t.Context(), base, "-m", "venv", "--system-site-packages", "--without-pip", "env")))
	python = func(args ...string) *exec.Cmd {
		cmd := clean.Command(t.Context(), clean.path("env/bin/python"), args...)
		cmd.Env = append(cmd.Env, "TRITON_CACHE_DIR="+clean.path("triton"))
		return cmd
	}
	must(t, run(python("-m", "pip", "install", "--no-index", "--disable-pip-version-check", file)))
	return python
}

// TestWheel runs the tests in python/tests.
func TestWheel(t *testing.T) {
	t.Parallel()
	out, err := installWheel(t)("-m", "pytest", "-q", "-rsf", "--durations=5", "copy/python/tests").CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
}

func TestPythonIsAsPromised(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/signatures.py")
	must(t, err)
	out, err := installWheel(t)("-c", string(script)).Output()
	must(t, err)
	now := strings.Split(strings.TrimSpace(string(out)), "\n")
	if missing := promise.Broken([]string{"as_gpu: takes strict by name", "UsageError is a ValueError", "Step.why"}, now); missing != nil {
		t.Fatalf("the list lacks %q", missing)
	}
	promise.Keep(t, "python.txt", now)
}

func BenchmarkTargetPython(b *testing.B) { reportFigures(b, "measure.py") }

func BenchmarkTargetAsGPU(b *testing.B) { reportFigures(b, "measure_as_gpu.py") }

// reportFigures runs a script that prints its figures as JSON.
func reportFigures(b *testing.B, script string) {
	cmd := installWheel(b)("copy/python/tests/" + script)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(b, err)
	var figures map[string]float64
	must(b, json.Unmarshal(out, &figures))
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}
