package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"ulplab/internal/atomicfile"
	"ulplab/notebooks"
)

type examplesCommand struct {
	Dir   string `arg:"" help:"The folder to write to; it is made if need be"`
	Force bool   `help:"Replace notebooks that differ from the examples, such as those you edited"`
}

func (c *examplesCommand) Run() error {
	err := fs.WalkDir(notebooks.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(c.Dir, filepath.FromSlash(name))
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(path, 0o777)
		}
		content, err := notebooks.Files.ReadFile(name)
		if err != nil {
			return err
		}
		if old, err := os.ReadFile(path); err == nil && !c.Force && !bytes.Equal(old, content) {
			warnf("kept %s, which differs from the example; --force replaces it", path)
			return nil
		}
		fmt.Println(path)
		return atomicfile.WriteBytes(path, content)
	})
	if err != nil {
		return fmt.Errorf("cannot write the examples: %w", err)
	}
	fmt.Println("Start with: ulplab lab", filepath.Join(c.Dir, "tour.ipynb"))
	return nil
}
