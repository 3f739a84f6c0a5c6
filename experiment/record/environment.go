package record

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"ulplab/internal/simd"
)

// Environment describes the program and the machine. It names no user and no
// host, and copies no environment variable.
type Environment struct {
	Version    string            `json:"ulplab_version"`
	Build      map[string]string `json:"build_settings"`
	Go         string            `json:"go_version"`
	CPU        string            `json:"cpu_model"`
	Cores      int               `json:"cores"` // that ulplab may use
	VectorPath string            `json:"vector_path"`
	OS         string            `json:"os"`
	Arch       string            `json:"arch"`
}

// Here returns the environment of this process.
func Here() Environment { return here() }

var here = sync.OnceValue(func() Environment {
	e := Environment{
		Version:    Unknown,
		Build:      map[string]string{},
		Go:         runtime.Version(),
		CPU:        cmp.Or(cpuModel(), Unknown),
		Cores:      runtime.GOMAXPROCS(0),
		VectorPath: simd.Best().String(),
		OS:         strings.TrimSpace(runtime.GOOS + " " + osRelease()),
		Arch:       runtime.GOARCH,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		e.Version = cmp.Or(info.Main.Version, Unknown)
		for _, s := range info.Settings {
			if s.Value != "" {
				e.Build[s.Key] = s.Value
			}
		}
	}
	return e
})

func cpuModel() string {
	switch runtime.GOOS {
	case "darwin":
		return output("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string")
	case "windows":
		return os.Getenv("PROCESSOR_IDENTIFIER")
	}
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func osRelease() string {
	if runtime.GOOS == "darwin" {
		return output("/usr/sbin/sysctl", "-n", "kern.osproductversion")
	}
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return string(release)
}

func output(program string, args ...string) string {
	out, _ := exec.Command(program, args...).Output()
	return strings.TrimSpace(string(out))
}

// Git is the state of the repository that holds the user's folder.
type Git struct {
	Commit string `json:"commit"`
	Dirty  any    `json:"dirty"` // true, false or Unknown
}

// GitState asks git about dir. Saved runs do not count as changes, or every
// run after the first would be dirty.
func GitState(ctx context.Context, dir string) Git {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	git := func(args ...string) (string, error) {
		// A folder's own configuration must not get to start a monitor program.
		args = append([]string{"-C", dir, "-c", "core.fsmonitor=false", "--no-optional-locks"}, args...)
		out, err := exec.CommandContext(ctx, "git", args...).Output()
		return string(out), err
	}
	head, err := git("rev-parse", "--show-toplevel", "HEAD")
	top, commit, _ := strings.Cut(strings.TrimSpace(head), "\n")
	if err != nil || commit == "" {
		return Git{Unknown, Unknown}
	}
	changes, err := git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	if err != nil {
		return Git{commit, Unknown}
	}
	for change := range strings.SplitSeq(changes, "\x00") {
		if name, untracked := strings.CutPrefix(change, "?? "); change != "" && (!untracked || !byproduct(top, name)) {
			return Git{commit, true}
		}
	}
	return Git{commit, false}
}

// byproduct reports whether an untracked file is part of a run or one of
// Jupyter's checkpoints.
func byproduct(top, name string) bool {
	if strings.Contains(name, ".ipynb_checkpoints/") || strings.Contains(name, stagePrefix) {
		return true
	}
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if exists(filepath.Join(top, dir, sumsFile)) && IsRun(filepath.Join(top, dir)) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// GPU names what the run's CUDA kernels ran on, or is "" if it had none.
func (r *Run) GPU() string {
	if r.Imported() {
		return strings.TrimSuffix(gjson.GetBytes(r.JSON, "gpu_name").Str, Unknown)
	}
	if emulated := gjson.GetBytes(r.Config, `kernels.#(backend=="emulator")`); emulated.Exists() {
		return strings.TrimSpace("none; emulated " + emulated.Get("device").Str)
	}
	return gjson.GetBytes(r.Config, `kernels.#(backend=="gpu").device`).Str
}
