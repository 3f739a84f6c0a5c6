package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// Matmul-Inspector's run directories are read as they are. Their metadata has
// no "schema"; this name stands in for it.
const (
	importedSchema  = "matmul-inspector"
	importedVersion = 3
)

// Imported reports whether Matmul-Inspector made the run. Its JSON then has
// that tool's fields, and it has no digests, cells or history.
func (r *Run) Imported() bool { return r.Schema == importedSchema }

func isImported(data []byte) bool {
	v := gjson.GetManyBytes(data, "schema", "schema_version", "config.mode", "status")
	return !v[0].Exists() && v[1].Exists() && v[2].Exists() && v[3].Exists()
}

// importMetadata tells in our terms what Matmul-Inspector's metadata says of the run in dir.
func importMetadata(dir string, data []byte) Metadata {
	text := func(path string) string { return cmp.Or(gjson.GetBytes(data, path).String(), Unknown) }
	when := gjson.GetBytes(data, "timestamp_utc").Time()
	var shapes []string
	for _, s := range gjson.GetBytes(data, "config.shapes").Array() {
		shapes = append(shapes, fmt.Sprintf("%s×%s×%s", s.Get("M"), s.Get("N"), s.Get("K")))
	}
	m := Metadata{
		Schema: importedSchema, SchemaVersion: int(gjson.GetBytes(data, "schema_version").Int()),
		Summary: Summary{
			ID:   when.UTC().Format(idTime) + DigestOf("", data).SHA256[:8],
			Name: filepath.Base(realPath(dir)), Kind: text("config.mode"), Status: text("status"), Time: when,
			Headline: fmt.Sprintf("Matmul-Inspector ran %s against %s on %s, at %s.",
				text("config.candidate"), text("config.reference"), cmp.Or(strings.TrimSuffix(text("gpu_name"), Unknown), text("cpu_model")), strings.Join(shapes, ", ")),
		},
		Config:   json.RawMessage(gjson.GetBytes(data, "config").Raw),
		Notebook: Notebook{Unknown, Unknown, Unknown}, Folder: Unknown,
		Environment: Environment{Version: Unknown, Go: Unknown, CPU: text("cpu_model"), VectorPath: Unknown, OS: text("os"), Arch: Unknown, Build: map[string]string{}},
		Git:         Git{text("git_commit"), Unknown},
		Cell:        Cell{ID: Unknown, Source: text("command")},
	}
	if dirty := gjson.GetBytes(data, "git_dirty"); dirty.IsBool() {
		m.Git.Dirty = dirty.Bool()
	}
	for _, key := range []string{"build_type", "cxx_compiler", "cxx_flags", "cuda_compiler", "cuda_flags", "cuda_architectures", "cuda_runtime_version", "nvidia_driver_version", "fast_math"} {
		m.Environment.Build[key] = strings.TrimSpace(text(key))
	}
	return m
}

// importedNames lists the files of a run whose metadata does not.
func (r *Run) importedNames() (names []string) {
	_ = fs.WalkDir(os.DirFS(r.Dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			names = append(names, name)
		}
		return nil // what cannot be read is not listed
	})
	return names
}
