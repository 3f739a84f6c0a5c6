package splitk

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
)

// Write makes a new folder with the table's three files. The same rows give the
// same bytes, in whatever order they came. The folder is complete or absent.
func (t *Table) Write(ctx context.Context, dir string) (*Table, error) {
	files, err := t.files(ctx)
	if err != nil {
		return nil, err
	}
	if err := absent(dir); err != nil {
		return nil, err
	}
	if err := writeFolder(dir, files); err != nil {
		return nil, err
	}
	return open(dir)
}

func absent(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s exists; name a new folder", dir)
	}
	return nil
}

// writeFolder puts a folder of files in dir's place, all at once.
func writeFolder(dir string, files map[string][]byte) error {
	dir = filepath.Clean(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(filepath.Dir(dir), ".splitk-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	fresh, old := filepath.Join(stage, "new"), filepath.Join(stage, "old")
	err = os.Mkdir(fresh, 0o777)
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(fresh, name), data, 0o666))
	}
	if err != nil {
		return err
	}
	if err := os.Rename(dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(fresh, dir); err != nil {
		_ = os.Rename(old, dir)
		return err
	}
	return nil
}

// files returns the table's files by name, with one row for each key.
func (t *Table) files(ctx context.Context) (map[string][]byte, error) {
	if err := t.load(ctx); err != nil {
		return nil, err
	}
	rows, err := t.distinctRows()
	if err != nil {
		return nil, err
	}
	npz, err := pack(ctx, rows)
	if err != nil {
		return nil, err
	}
	return t.beside(rows, npz), nil
}

// distinctRows returns one row for each key, in their order.
func (t *Table) distinctRows() (rows []row, conflict error) {
	rows = make([]row, 0, len(t.rows))
	t.eachKey(func(same []row) {
		if conflict == nil && !t.agree(same) {
			conflict = fmt.Errorf("the rows of %s disagree on %s; see them all with %%splitk check, or leave such calls out with %%splitk import --drop-conflicts", t.ID, t.describe(same[0].key))
		}
		rows = append(rows, same[0])
	})
	return rows, conflict
}

// beside returns the npz file of some rows with the JSON files that belong beside it, by name.
func (t *Table) beside(rows []row, npz []byte) map[string][]byte {
	splitRows := 0
	for _, r := range rows {
		splitRows += int(bit(r.splits > 1))
	}
	types := map[string]string{} // in NumPy's words
	for _, c := range tableColumns() {
		types[c.name] = map[byte]string{'i': "int", 'u': "uint"}[c.format.String()[0]] + strconv.Itoa(c.format.Width())
	}
	return map[string][]byte{
		t.ID + ".npz": npz,
		t.ID + ".json": encode(t.sidecar, object{
			"format": tableFormat, "table_id": t.ID, "verified_combos": combosName,
			"key": []string{"M", "N", "K", "fa", "fb", "out", "fast", "ws"}, "columns": types,
			"rows": len(rows), "split_rows": splitRows, "npz_bytes": len(npz), "npz_sha256": fmt.Sprintf("%x", sha256.Sum256(npz)),
		}, object{"codes": t.codes(), "settings": t.settings}),
		combosName: encode(t.combosFile, object{"format": combosFormat, "table_id": t.ID}, object{"combos": []Combination{}}),
	}
}

func (t *Table) codes() object {
	numbered := func(names []string) map[int]string {
		codes := map[int]string{}
		for i, name := range names {
			codes[i] = name
		}
		return codes
	}
	codes := object{"fa/fb": numbered(inputNames), "out": numbered(outputNames), codeWorkspaces: t.workspaces, codeListed: object{}}
	if t.schemes.listed != nil {
		codes[codeListed] = t.schemes.listed
	}
	if t.schemes.unlisted != "" {
		codes[codeUnlisted] = t.schemes.unlisted
	}
	return codes
}

type object = map[string]any

// encode returns a JSON file of the fields that came with a table, with some
// set anew and some added where they are missing. Its keys are sorted.
func encode(given map[string]json.RawMessage, set, defaults object) []byte {
	for name, value := range given {
		if value != nil {
			defaults[name] = value
		}
	}
	maps.Copy(defaults, set)
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(defaults) // it holds only what JSON can
	return file.Bytes()
}
