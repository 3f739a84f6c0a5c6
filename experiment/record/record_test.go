package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ulplab/internal/notify"
	"ulplab/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

func save(ctx context.Context, at Place, extra ...File) (*Run, error) {
	m := Metadata{
		Summary: Summary{Kind: "compare", Headline: "3 of 16 differ."},
		Config:  []byte(`{"seed":42,"shapes":[{"M":4},{"M":256}]}`),
		Cell:    Cell{Source: "%compare A B"},
		History: []Cell{{ID: "a", Source: "A = 1"}, {Source: "B = 2"}},
	}
	return Save(ctx, at, m, append([]File{Bytes("summary.csv", []byte("M\n4\n")), Bytes("plots/a.svg", []byte("<svg/>"))}, extra...))
}

func intact(t *testing.T, dir string) {
	t.Helper()
	if problems := must(must(Open(dir)).Verify(t.Context())); len(problems) > 0 {
		t.Errorf("%s: %v", dir, problems)
	}
}

type warnings struct {
	sync.Mutex
	text string
}

func (*warnings) Progress(string, int, int) {}

func (w *warnings) Warn(message string) {
	w.Lock()
	defer w.Unlock()
	w.text += message + "\n"
}

func TestLinksSurviveAMove(t *testing.T) {
	top := must(filepath.EvalSymlinks(t.TempDir()))
	put(t, filepath.Join(top, "before", "tour.ipynb"), "abc")
	t.Chdir(filepath.Join(top, "before"))
	saved := must(save(t.Context(), Place{Notebook: "tour.ipynb", Name: "first"}))
	if want := filepath.Join("tour.results", "first", saved.ID); saved.Dir != want {
		t.Errorf("saved in %s, want %s", saved.Dir, want)
	}
	t.Chdir(top)
	check(t, os.Rename("before", "after"))

	run := must(Open(filepath.Join("after", saved.Dir)))
	intact(t, run.Dir)
	got := []string{run.Follow(run.Notebook.Link), run.Follow(run.Folder), run.Notebook.SHA256, run.Seal(), run.Cell.ID, run.History[1].ID}
	want := []string{
		filepath.Join(top, "after", "tour.ipynb"), filepath.Join(top, "after"),
		"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", // FIPS 180's "abc"
		saved.Seal(), Unknown, Unknown,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSumsSuitSha256sum(t *testing.T) {
	cmd := exec.Command(testenv.Program(t, "sha256sum"), "-c", sumsFile)
	cmd.Dir = must(save(t.Context(), Place{Dir: filepath.Join(t.TempDir(), "run")})).Dir
	if out, err := cmd.CombinedOutput(); err != nil || bytes.Count(out, []byte(": OK")) != 3 {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestPlaces(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Mkdir("empty", 0o777))
	put(t, "file", "")
	for place, want := range map[Place]string{
		{}:                "needs a name",
		{Name: ".."}:      "cannot name a run",
		{Name: "../up"}:   "cannot name a run",
		{Name: "a\nb"}:    "cannot name a run",
		{Dir: "empty"}:    "already exists",
		{Dir: "file/a/b"}: "file is a file",
	} {
		if _, err := save(t.Context(), place); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", place, err, want)
		}
	}
	run := must(save(t.Context(), Place{Name: "<script>"}))
	if run.Name != "<script>" || filepath.Dir(run.Dir) != filepath.Join("results", "_script_") {
		t.Errorf("%q saved in %s", run.Name, run.Dir)
	}
}

func TestFailedSaveLeavesNothing(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	defer cancel()
	for name, file := range map[string]File{
		"writer fails": {"x", func(io.Writer) error { return errors.New("broken") }},
		"name escapes": Bytes("../x", nil),
		"name repeats": Bytes("summary.csv", nil),
		"name is ours": Bytes(metadataFile, nil),
	} {
		dir := t.TempDir()
		if _, err := save(ended, Place{Dir: filepath.Join(dir, "run")}, file); err == nil || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("%s: error %v, left %v", name, err, must(os.ReadDir(dir)))
		}
	}
	dir := t.TempDir()
	_, err := save(ended, Place{Dir: filepath.Join(dir, "run")}, File{"x", func(io.Writer) error { cancel(); return nil }})
	if !errors.Is(err, context.Canceled) || len(must(os.ReadDir(dir))) > 0 {
		t.Errorf("interrupt: error %v, left %v", err, must(os.ReadDir(dir)))
	}
}

func TestSavesAtOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	var saves sync.WaitGroup
	for range 8 {
		saves.Go(func() { must(save(t.Context(), Place{Name: "same"})) })
		saves.Go(func() { _, _ = save(t.Context(), Place{Dir: "exact"}) })
	}
	saves.Wait()
	entries := must(List(t.Context(), []string{"."}, Query{}))
	if len(entries) != 8+1 {
		t.Errorf("got %d runs, want 8 named ones and one winner of the directory", len(entries))
	}
	for _, e := range entries {
		intact(t, e.Dir)
	}
}

func TestDamageIsNamed(t *testing.T) {
	edit := func(name, old, text string) func() {
		return func() { put(t, name, strings.Replace(string(must(os.ReadFile(name))), old, text, 1)) }
	}
	for _, c := range []struct {
		damage func()
		want   string
	}{
		{edit("summary.csv", "4", "5"), "summary.csv changed"},
		{edit(metadataFile, "3 of 16", "4 of 16"), "metadata.json changed"},
		{edit(sumsFile, "summary", "Summary"), "SHA256SUMS changed"},
		{func() { os.Remove("plots/a.svg") }, "plots/a.svg missing"},
		{edit(metadataFile, `"summary.csv"`, `"../summary.csv"`), "../summary.csv its path leaves the directory"},
		{func() {
			check(t, os.Rename("summary.csv", "../outside"))
			check(t, os.Symlink("../outside", "summary.csv"))
		}, "escapes"},
		{edit(metadataFile, `"schema_version": 1`, `"schema_version": 2`), "schema version 2 is newer"},
		{edit(metadataFile, "{", ""), "damaged"},
		{func() { os.Remove(metadataFile) }, "metadata.json: damaged: it is missing"},
	} {
		t.Chdir(must(save(t.Context(), Place{Dir: filepath.Join(t.TempDir(), "run")})).Dir)
		c.damage()
		run, err := Open(".")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(must(run.Verify(t.Context())))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %q", got, c.want)
		}
	}
}

func TestGitState(t *testing.T) {
	program := testenv.Program(t, "git")
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(must(os.Getwd())))
	git := func(args ...string) string {
		args = append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)
		return strings.TrimSpace(string(must(exec.Command(program, args...).Output())))
	}
	expect := func(at Place, want Git) {
		t.Helper()
		var w warnings
		got := must(save(notify.With(t.Context(), &w), at)).Git
		if got != want || (w.text != "") != (want.Dirty == true) {
			t.Errorf("got %v with warning %q, want %v", got, w.text, want)
		}
	}
	expect(Place{Name: "a"}, Git{Unknown, Unknown})
	git("init")
	put(t, "notes.txt", "one")
	git("add", "notes.txt")
	git("commit", "-m", "first")
	commit := git("rev-parse", "HEAD")
	expect(Place{Dir: "out/run"}, Git{commit, false})
	expect(Place{Name: "a"}, Git{commit, false})
	put(t, "notes.txt", "two")
	expect(Place{Name: "a"}, Git{commit, true})
	git("checkout", "notes.txt")
	put(t, "out/new.npy", "")
	expect(Place{Name: "a"}, Git{commit, true})
}

func TestList(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"old", "new"} {
		must(save(t.Context(), Place{Name: name}))
	}
	put(t, "results/cut/1/metadata.json", `{"schema": "ulplab.run", "sche`)
	put(t, "results/metadata.json", `{"something": "else"}`)
	for filter, want := range map[string]string{
		"id": "new old", "nothing": "", "git.dirty": "",
		"name==old": "old", `name = "old"`: "old", "name!=old": "new", "headline~of 16": "new old",
		"config.seed>=42": "new old", "config.seed>42": "", "config.seed<100": "new old", "config.seed==42.0": "new old",
		"config.shapes.#.M==256": "new old", "config.shapes.#(M>100)": "new old", "config.shapes.#(M>300)#": "",
	} {
		var w warnings
		var names []string
		q := Query{Where: []string{filter}, Select: []string{"config.seed"}}
		for _, e := range must(List(notify.With(t.Context(), &w), []string{"results", "results", "absent"}, q)) {
			if e.Values[0] == 42.0 {
				names = append(names, e.Name)
			}
		}
		if got := strings.Join(names, " "); got != want || strings.Count(w.text, "left out: damaged") != 1 {
			t.Errorf("%s: got %q, want %q; warnings %q", filter, got, want, w.text)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add(`a.#(b=="x)")>=1`, `{"a":[{"b":"x)"}]}`)
	f.Add(`a\=b~'`, `{"a=b":"'"}`)
	f.Fuzz(func(t *testing.T, text, metadata string) {
		filter, err := parseFilter(text)
		if err != nil {
			return
		}
		equal, unequal := filter, filter
		equal.op, unequal.op = "==", "!="
		if filter.match([]byte(metadata)); equal.match([]byte(metadata)) == unequal.match([]byte(metadata)) {
			t.Errorf("%+v is both equal and unequal", filter)
		}
	})
}

func FuzzMetadata(f *testing.F) {
	f.Add(must(save(f.Context(), Place{Dir: filepath.Join(f.TempDir(), "run")})).JSON)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := parse(".", data); err == nil && checkSchema(data) != nil {
			t.Error("accepted metadata of another schema")
		}
	})
}

// BenchmarkTargetList lists 10,000 runs, each with a history of 20 cells,
// beside the time to read their metadata and do nothing with it.
func BenchmarkTargetList(b *testing.B) {
	root := b.TempDir()
	m := Metadata{History: make([]Cell, 20)}
	for i := range m.History {
		m.History[i].Source = strings.Repeat("C = matmul(A, B)\n", 12)
	}
	metadata := string(must(Save(b.Context(), Place{Dir: filepath.Join(b.TempDir(), "run")}, m, nil)).JSON)
	var paths []string
	for i := range 10_000 {
		paths = append(paths, filepath.Join(root, fmt.Sprint(i%100), fmt.Sprint(i), metadataFile))
		put(b, paths[i], metadata)
	}
	q := Query{Where: []string{"environment.cores>0"}}
	for b.Loop() {
		if n := len(must(List(b.Context(), []string{root}, q))); n != len(paths) {
			b.Fatalf("listed %d runs", n)
		}
	}
	start := time.Now()
	for _, path := range paths {
		must(os.ReadFile(path))
	}
	listing := b.Elapsed().Seconds() / float64(b.N)
	b.ReportMetric(listing, "s/10000-runs")
	b.ReportMetric(listing/time.Since(start).Seconds(), "x-plain-read")
}

// Each directory of testdata is a run as a release wrote it, and is never edited.
func TestEverySchemaOpensWhole(t *testing.T) {
	for version := 1; version <= schemaVersion; version++ {
		run := must(Open(fmt.Sprintf("testdata/schema-%d", version)))
		intact(t, run.Dir)
		var stored, read any
		check(t, json.Unmarshal(run.JSON, &stored))
		check(t, json.Unmarshal(must(json.Marshal(run.Metadata)), &read))
		if diff := cmp.Diff(stored, read); diff != "" || run.Name != "sums" || len(run.History) != 1 {
			t.Errorf("schema %d, run %q: %s", version, run.Name, diff)
		}
	}
}
