package kernel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// A Spec is a kernelspec: what Jupyter lists, and how it starts the kernel.
type Spec struct {
	DisplayName string            `json:"display_name"`
	Language    string            `json:"language"`
	Argv        []string          `json:"argv"` // one of them is "{connection_file}"
	Env         map[string]string `json:"env,omitempty"`
}

// SpecDir returns the directory of the kernelspec with a name: under a prefix
// such as a conda environment, or the user's own if prefix is empty.
func SpecDir(prefix, name string) (string, error) {
	if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(name) {
		return "", fmt.Errorf("%q cannot name a kernel; use letters, digits, dots, hyphens and underscores", name)
	}
	data := filepath.Join(prefix, "share", "jupyter")
	if prefix == "" {
		var err error
		if data, err = userData(); err != nil {
			return "", fmt.Errorf("cannot find Jupyter's data directory: %w; set JUPYTER_DATA_DIR", err)
		}
	}
	return filepath.Abs(filepath.Join(data, "kernels", strings.ToLower(name)))
}

// userData follows jupyter_core.paths.jupyter_data_dir.
func userData() (string, error) {
	if dir := os.Getenv("JUPYTER_DATA_DIR"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(home, "Library", "Jupyter"), err
	case "windows":
		appData, err := os.UserConfigDir()
		return filepath.Join(appData, "jupyter"), err
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "jupyter"), err
}

// ReadSpec reads the kernelspec in dir.
func ReadSpec(dir string) (Spec, error) {
	var spec Spec
	text, err := os.ReadFile(filepath.Join(dir, "kernel.json"))
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	return spec, err
}

// Install writes the kernelspec and its logos to dir. It replaces an earlier
// install, but not the kernel of another language.
func (s Spec) Install(dir string) error {
	if old, err := ReadSpec(dir); err == nil && old.Language != s.Language {
		return fmt.Errorf("%s holds the kernel %q; choose another name", dir, old.DisplayName)
	}
	metadata := object{"debugger": false}
	if Encrypts {
		metadata["supported_encryption"] = []string{"curve"}
	}
	text, err := json.MarshalIndent(struct {
		Spec
		Interrupt string `json:"interrupt_mode"`
		Protocol  string `json:"kernel_protocol_version"`
		Metadata  object `json:"metadata"`
	}{s, "message", protocolVersion, metadata}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"logo-32x32.png": logoPNG(32), "logo-64x64.png": logoPNG(64), "logo-svg.svg": logoSVG(), "kernel.json": append(text, '\n'),
	} {
		// By way of another name, so that a full disk does not spoil an earlier install.
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path+"~", content, 0o644); err != nil {
			os.Remove(path + "~")
			return err
		}
		if err := os.Rename(path+"~", path); err != nil {
			return err
		}
	}
	return nil
}

// Uninstall removes the kernelspec in dir, unless it is of another language.
// The error is fs.ErrNotExist if there is none.
func (s Spec) Uninstall(dir string) error {
	old, err := ReadSpec(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return err
	case err == nil && old.Language != s.Language:
		return fmt.Errorf("%s holds the kernel %q, which is not ours; remove it with jupyter kernelspec remove", dir, old.DisplayName)
	}
	return os.RemoveAll(dir)
}
