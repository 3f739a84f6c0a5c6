package splitk

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"ulplab/numeric"
	"ulplab/numeric/matio"
	"ulplab/numeric/matrix"
)

// inMemory stands for a folder of files.
func inMemory(files map[string][]byte) fileReader {
	return func(path string) ([]byte, error) {
		if data, ok := files[path]; ok {
			return data, nil
		}
		return nil, fs.ErrNotExist
	}
}

// npzOf deals varints to the columns, row by row. Package matio fuzzes the archive itself.
func npzOf(t *testing.T, columns []string, cells []byte) []byte {
	var values []int64
	for r := bytes.NewReader(cells); r.Len() > 0; {
		x, _ := binary.ReadVarint(r) // any number will do
		values = append(values, x)
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for c, name := range columns {
		m := must(matrix.New(numeric.I64, 1, len(values)/len(columns)))
		for i := range m.Len() {
			m.SetBits(0, i, uint64(values[i*len(columns)+c]))
		}
		member := must(archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store}))
		noError(t, matio.WriteNPY(member, matio.Array{Matrix: m, Flat: true}))
	}
	noError(t, archive.Close())
	return file.Bytes()
}

// A sidecar that is read must give one that is read again.
func FuzzReadSidecar(f *testing.F) {
	const head = `{"npz_sha256":"0","codes":{"ws":[1],"custom -> scheme":{"0":"serial"}},"settings":[`
	f.Add(head+`{"rows":1,"max_split_MN":9}]}`, `{"combos":[{"S":2}]}`)
	f.Add(head+`],"envelope":{"kind":"k_grid","K_grid":[1],"K_min":1,"K_max":2,"bounds":[{"B":[1]}]}}`, `{"table_id":"t"}`)
	f.Add(head+`],"table_id":"a","profile_device":{"capability":"8.9","cublaslt":120803}}`, `{}`)
	f.Fuzz(func(t *testing.T, sidecar, combos string) {
		table, err := inMemory(map[string][]byte{"t.json": []byte(sidecar), combosName: []byte(combos)}).open("t")
		if err != nil || table.digest == "" {
			return
		}
		table.Check()
		if _, err := inMemory(table.beside(nil, nil)).open(table.ID); err != nil {
			t.Fatalf("a table that was read cannot be written and read again: %v", err)
		}
	})
}

// The digest is put right, so that the fuzzer gets past it.
func FuzzRead(f *testing.F) {
	columns := strings.Fields("K M N algo custom fa fast fb out reduction splitK stages swizzle tile ws align dscale lib status")
	first := []byte{32, 32, 32, 0, 0, 0, 0, 0, 2, 0, 4, 0, 0, 0, 0, 32, 0, 2, 0}
	second := slices.Clone(first)
	second[slices.Index(columns, "splitK")] = 6
	f.Add(false, first)
	f.Add(true, slices.Concat(first, second))
	f.Fuzz(func(t *testing.T, raw bool, cells []byte) {
		npz := npzOf(t, columns, cells)
		sidecar := fmt.Sprintf(`{"npz_sha256":"%x","codes":{"ws":[0,1],"custom -> scheme":{}},"settings":[]}`, sha256.Sum256(npz))
		if raw {
			sidecar = fmt.Sprintf(`{"format":%q}`, recordingFormat)
		}
		table := must(inMemory(map[string][]byte{"t.json": []byte(sidecar), "t.npz": npz}).open("t"))
		if table.load(t.Context()) != nil {
			return
		}
		table.Check()
		table.DropConflicts()
		if _, err := table.distinctRows(); err != nil {
			t.Fatalf("a conflict was not dropped: %v", err)
		}
	})
}
