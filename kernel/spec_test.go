package kernel

import (
	"errors"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
)

func TestInstallAndUninstall(t *testing.T) {
	r, data := &rig{T: t}, t.TempDir()
	t.Setenv("JUPYTER_DATA_DIR", data)
	spec := Spec{DisplayName: "Mock", Language: "verbs", Argv: []string{"mock", "{connection_file}"}}
	for prefix, want := range map[string]string{"": "kernels/mock", data: "share/jupyter/kernels/mock"} {
		dir, err := SpecDir(prefix, "Mock")
		if err != nil || dir != filepath.Join(data, want) {
			t.Fatalf("SpecDir(%q) = %q, %v", prefix, dir, err)
		}
		r.must(spec.Install(dir))
		r.must(spec.Install(dir))
		text, err := os.ReadFile(filepath.Join(dir, "kernel.json"))
		r.must(err)
		written := received{Result: gjson.ParseBytes(text)}
		written.has(t, `{"interrupt_mode":"message","kernel_protocol_version":"5.5","argv.1":"{connection_file}"}`)
		if declared := written.Get("metadata.supported_encryption.0").Str == "curve"; declared != Encrypts {
			t.Errorf("curve is declared: %t", declared)
		}
		logo, err := os.Open(filepath.Join(dir, "logo-64x64.png"))
		r.must(err)
		if img, err := png.DecodeConfig(logo); err != nil || img.Width != 64 {
			t.Errorf("the logo is %+v, %v", img, err)
		}
		logo.Close()

		if other := (Spec{Language: "python"}); other.Install(dir) == nil || other.Uninstall(dir) == nil {
			t.Error("another language's kernel was replaced or removed")
		}
		r.must(spec.Uninstall(dir))
		if err := spec.Uninstall(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a second uninstall gave %v", err)
		}
	}
	for _, name := range []string{"", "..", "a/b"} {
		if dir, err := SpecDir("", name); err == nil {
			t.Errorf("the name %q gave %s", name, dir)
		}
	}
}
