// Command labshot opens notebooks in real JupyterLab and saves screenshots of
// all of them, light and dark. Run it inside the repository:
//
//	go run ./internal/labshot [--run] [--trust] DIR NOTEBOOK.ipynb...
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"ulplab/internal/acceptance"
)

type options struct {
	Dir       string        `arg:"" help:"Where NAME-light-1.png and the others go"`
	Notebooks []string      `arg:"" type:"existingfile" help:"The notebooks; copies are opened"`
	Run       bool          `help:"Run all cells first, in a fresh build of the kernel"`
	Trust     bool          `help:"Show saved outputs as their author sees them, not sanitised"`
	Themes    []string      `default:"Light,Dark" enum:"Light,Dark" help:"The themes to show"`
	Page      int           `default:"1600" help:"The greatest height of one image, in pixels"`
	Timeout   time.Duration `default:"8m" help:"When to give up on a notebook"`
}

func main() {
	var o options
	kong.Parse(&o).FatalIfErrorf(o.shootAll())
}

func (o options) shootAll() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "labshot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	site, err := acceptance.NewSite(ctx, dir)
	if err := errors.Join(err, os.MkdirAll(o.Dir, 0o777)); err != nil {
		return err
	}
	for _, notebook := range o.Notebooks {
		if err := o.shoot(ctx, site, notebook); err != nil {
			return fmt.Errorf("%s: %w", notebook, err)
		}
	}
	return nil
}

func (o options) shoot(ctx context.Context, site acceptance.Site, notebook string) error {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	name := filepath.Base(notebook)
	copied := filepath.Join(string(site), name)
	content, err := os.ReadFile(notebook)
	if err := errors.Join(err, os.WriteFile(copied, content, 0o600)); err != nil {
		return err
	}
	lab, err := site.Open(ctx, copied, o.Trust)
	if err != nil {
		return err
	}
	defer lab.Close()
	if o.Run {
		if err := lab.Call(nil, "runAll"); err != nil {
			return err
		}
	}
	return o.save(lab, strings.TrimSuffix(name, filepath.Ext(name)))
}

func (o options) save(lab *acceptance.Lab, name string) error {
	for _, theme := range o.Themes {
		images, err := lab.Screenshots(theme, max(o.Page, 100))
		if err != nil {
			return err
		}
		for i, image := range images {
			path := filepath.Join(o.Dir, fmt.Sprintf("%s-%s-%d.png", name, strings.ToLower(theme), i+1))
			if err := os.WriteFile(path, image, 0o666); err != nil {
				return err
			}
			fmt.Println(path)
		}
	}
	return nil
}
