// Package acceptance tries ulplab as its users meet it: through Jupyter's own
// clients, in JupyterLab in a browser, and in its notebooks and manual.
package acceptance

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"ulplab/internal/child"
)

// A Site is a folder that holds a build of ulplab and a Jupyter set-up that
// knows it, apart from the user's own.
type Site string

// NewSite builds ulplab in dir with the build tags, and installs its kernel there.
// The working directory must be inside the module.
func NewSite(ctx context.Context, dir string, tags ...string) (Site, error) {
	s := Site(dir)
	// Without debug information it links in half the time.
	build := child.Command(ctx, "go", "build", "-ldflags=-s -w", "-tags="+strings.Join(tags, ","), "-o", dir, "ulplab/cmd/ulplab")
	if len(tags) == 0 { // as make builds it
		build.Env = append(build.Environ(), "CGO_ENABLED=0")
	}
	if err := run(build); err != nil {
		return s, err
	}
	return s, run(s.Command(ctx, s.Program(), "install"))
}

// Program returns the path of the site's ulplab.
func (s Site) Program() string { return s.path("ulplab") }

// Command returns a command that runs in the site, and sees only its Jupyter files.
func (s Site) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := child.Command(ctx, name, args...)
	cmd.Dir = string(s)
	cmd.Env = append(os.Environ(), "JUPYTER_PATH="+s.path("data"), "PYTHONDONTWRITEBYTECODE=1")
	for variable, folder := range map[string]string{
		"JUPYTER_DATA_DIR": "data", "JUPYTER_CONFIG_DIR": "config", "JUPYTER_RUNTIME_DIR": "runtime", "IPYTHONDIR": "ipython",
	} {
		cmd.Env = append(cmd.Env, variable+"="+s.path(folder))
	}
	return cmd
}

func (s Site) path(name string) string { return filepath.Join(string(s), filepath.FromSlash(name)) }

// run puts what a command printed in the error, if it fails.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
