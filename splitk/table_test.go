package splitk

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWritingIsRepeatable(t *testing.T) {
	table := must(Read(t.Context(), "testdata/table-v1/example.json"))
	first := must(table.files(t.Context()))
	again := must(table.Write(t.Context(), filepath.Join(t.TempDir(), "out")))
	noError(t, again.load(t.Context()))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(again.rows), reflect.Swapper(again.rows))
	if second := must(again.files(t.Context())); !reflect.DeepEqual(first, second) {
		t.Error("a table that was written, read and shuffled is written otherwise")
	}
	if !reflect.DeepEqual(table.rows, again.rows) || !reflect.DeepEqual(table.combos, again.combos) || !again.Check().Pass {
		t.Errorf("the table came back as %+v", again)
	}
	if !bytes.Contains(first[table.ID+".json"], []byte("Made up for tests")) || !bytes.Contains(first[combosName], []byte("recordings")) {
		t.Error("the provenance was lost")
	}
}

// testdata/imported-v1 is a folder of tables as users have them. Never change it: a new format gets a new folder.
func TestImportedTablesOfVersion1(t *testing.T) {
	r := &Resolver{Store: Store{Dir: "testdata/imported-v1"}}
	var rows []int
	for _, s := range must(r.List()).Tables {
		table := must(r.Table(t.Context(), s.ID))
		if rows = append(rows, len(table.rows)); !table.Check().Pass {
			t.Errorf("%s fails its audit", s.ID)
		}
	}
	if !slices.Equal(rows, []int{9, 4}) {
		t.Errorf("the tables have %v rows", rows)
	}
	expect(t, r, map[string]string{
		"hopper 16 64 8192":                 "4 table true",
		"hopper 48 64 8192":                 "4 table false: customOption 5 is presumed",
		"hopper 16 64 1024":                 "1 envelope true",
		"rtx4090-128sm-lt12.8.3 16 64 8192": "4 table false: S = 4, pairwise",
		"rtx4090-128sm-lt12.8.3 48 64 8192": "error: inference is off",
	})
}

func TestCheck(t *testing.T) {
	raw := must(Read(t.Context(), "testdata/recording-v1"))
	a := raw.Check()
	if a.Pass || a.FailedQueries != 2 || a.Alignment.Tested != 5 || a.Alignment.Failed != 1 || a.Conflicts.Tested != 0 || a.Unproven != 4 {
		t.Errorf("the recording's audit is %+v", a)
	}
	_, err := resolver(t).Import(t.Context(), raw, false)
	wantError(t, err, "disagree on M = 48")

	table := must(Read(t.Context(), "testdata/table-v1"))
	table.rows = append(table.rows, table.rows[0])
	table.rows[0].splits, table.rows[7].splits = 2, 2
	if a := table.Check(); a.Pass || a.Conflicts.Failed != 1 || a.Envelope.Failed != 1 || a.Settings.Failed != 1 {
		t.Errorf("the changed table's audit is %+v", a)
	}
}

func TestImportKeepsWhatIsThere(t *testing.T) {
	r, table := resolver(t), must(Read(t.Context(), "testdata/table-v1"))
	must(r.Import(t.Context(), table, false))
	must(r.Import(t.Context(), table, false))
	table.rows[1].splits = 2
	_, err := r.Import(t.Context(), table, false)
	wantError(t, err, "--replace")
	expect(t, r, map[string]string{"hopper 16 64 640": "4 table false: empty"})
	must(r.Import(t.Context(), table, true))
	expect(t, r, map[string]string{"hopper 16 64 640": "2 table false: marks"})
	wantError(t, r.Remove(".."), "no table")
	noError(t, r.Remove(table.ID))
	expect(t, r, map[string]string{"hopper 16 64 640": "error: is not known"})
}

func TestBadSidecars(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"example.json", `"npz_sha256": "`, `"npz_sha256": "0`, "its sidecar says 0"},
		{"example.json", `"npz_sha256"`, `"sha"`, "it needs npz_sha256"},
		{"example.json", `"k_grid"`, `"sphere"`, `unknown kind "sphere"`},
		{"example.json", `[100, null, 50000]`, `[100]`, "has 1 bounds"},
		{"example.json", `table/1`, `table/2`, "its format is"},
		{"example.json", `"table_id": "`, `"table_id": "../`, "cannot name its files"},
		{"example.json", `"combos.json"`, `"../combos.json"`, "in its own folder"},
		{"example.json", `"combos.json"`, `"absent.json"`, "absent.json"},
		{"example.json", `, 4194304, 33554432]`, `]`, "has 3 for ws, which runs from 0 to 1"},
		{"example.json", `"0": "contiguous"`, `"0": "contigous"`, "did you mean contiguous"},
		{"example.json", `{`, `[`, "is not the JSON"},
		{"combos.json", `combos/1`, `combos/2`, "the format of"},
		{"combos.json", `h100pcie`, `rtx4060`, "belongs to table"},
	} {
		dir := t.TempDir()
		noError(t, os.CopyFS(dir, os.DirFS("testdata/table-v1")))
		path := filepath.Join(dir, c.file)
		noError(t, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), c.old, c.new, 1)), 0o666))
		_, err := Read(t.Context(), dir)
		wantError(t, err, c.want)
	}
}

func BenchmarkTargetTableLoad(b *testing.B) {
	table, r := must(Read(b.Context(), "testdata/table-v1")), rand.New(rand.NewPCG(1, 2))
	table.rows = make([]row, 2_000_000)
	for i := range table.rows {
		shape := int32(i / 80)
		table.rows[i].key = key{1 + shape/250, 16 * (1 + shape/10%25), 1024 << (shape % 10), 0, uint8(i / 40 % 2), uint8(i / 8 % 5), uint8(i / 4 % 2), uint8(i % 4)}
		table.rows[i].choice = choice{splits: uint8(1 + r.IntN(4)), algo: 35, tile: int16(r.IntN(30))}
	}
	path := must(table.Write(b.Context(), filepath.Join(b.TempDir(), "large"))).path
	for b.Loop() {
		start := time.Now()
		must(Read(b.Context(), path))
		b.ReportMetric(time.Since(start).Seconds(), "s/2M-rows")
	}
}
