package splitk

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"ulplab/internal/notify"
	"ulplab/internal/testenv"
	"ulplab/numeric"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func readShared(t *testing.T, name string, v any) {
	t.Helper()
	noError(t, json.Unmarshal(must(os.ReadFile(testenv.Shared(t, name))), v))
}

// resolver returns one without tables or a GPU.
func resolver(t testing.TB) *Resolver { return &Resolver{Store: Store{Dir: t.TempDir()}} }

// request reads "profile M N K" and options. The output is bf16 by default.
func request(t *testing.T, r *Resolver, text string) Request {
	words := strings.Fields(text)
	q := Request{Profile: must(r.Profile(t.Context(), words[0]))}
	q.Call = Call{M: whole(words[1]), N: whole(words[2]), K: whole(words[3]), A: numeric.E4M3, B: numeric.E4M3, Out: numeric.BF16}
	for _, word := range words[4:] {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "fast", "col", "strict":
			*map[string]*bool{"fast": &q.Fast, "col": &q.ColumnMajor, "strict": &q.Strict}[name] = true
		case "a", "b", "out", "bias":
			*map[string]*numeric.Format{"a": &q.A, "b": &q.B, "out": &q.Out, "bias": &q.Bias}[name] = must(numeric.Lookup(value))
		default:
			q.Split = must(NewSplit(whole(value), name))
		}
	}
	return q
}

// expect checks decisions, each written as "S source verified: warning" or as part of an error.
func expect(t *testing.T, r *Resolver, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		d, err := r.decide(t.Context(), request(t, r, text))
		if part, ok := strings.CutPrefix(want, "error: "); ok {
			wantError(t, err, part)
			continue
		}
		want, warning, _ := strings.Cut(want, ": ")
		got := fmt.Sprint(d.S, " ", d.Source, " ", d.Verified)
		if err != nil || got != want || !strings.Contains(d.Warning, warning) || warning == "" && d.Warning != "" {
			t.Errorf("%s: got %s with the warning %q and the error %v, want %s with %q", text, got, d.Warning, err, want, warning)
		}
	}
}

func TestOrderWithoutTables(t *testing.T) {
	expect(t, resolver(t), map[string]string{
		"hopper-ws0 16 64 8192 contiguous=2":    "2 explicit false: no imported table marks",
		"hopper-experimental 16 64 8192 none=1": "1 explicit true",
		"hopper 16 64 8192 serial=2":            "error: hopper has no serial scheme",
		"ada 16 64 8192 contiguous=2":           "error: ada has no contiguous scheme",
		"ada-ws0 16 64 8192 bias=bf16":          "1 workspace0 true",
		"hopper-experimental 0 64 8192":         "error: has no table",
		"hopper 7 0 5 strict":                   "1 envelope true",
		"hopper 961 16 1024":                    "1 envelope true",
		"hopper 960 16 1024":                    "error: M·N = 15360 is not above 15360",
		"hopper 961 16 1008":                    "error: no bound for this setting and K",
		"hopper 961 16 5136":                    "error: is not above 235342",
		"hopper 4096 4096 4194320":              "error: no bound",
		"hopper 4096 4096 4096 strict":          "error: strict mode",
		"hopper 4096 4096 4096 bias=bf16":       "error: a bias can change the split",
		"hopper-te 4096 4096 4096":              "1 envelope false: unvalidated envelope",
		"ada 16385 16 16":                       "1 envelope true",
		"ada 16384 16 16":                       "error: give splitk=1 or splitk=(S, \"serial\")",

		"ada 16 16 16 a=e5m2 b=e5m2":    "error: rejects e5m2 × e5m2",
		"ada 16 16 16 out=e5m2":         "error: rejects an e5m2 output",
		"ada 16 24 16":                  "error: multiples of 16",
		"ada 16 16 24":                  "error: multiples of 16",
		"ada 16 16 16 a=e4m3fnuz":       "error: takes e4m3 and e5m2",
		"ada 16 16 16 out=f64":          "error: cannot give f64",
		"ada 16 16 16 bias=f32":         "error: rejects a bias of f32",
		"ada 16 16 16 bias=f16":         "error: give them one format",
		"ada 16 16 16 bias=f16 out=f32": "error: with an f32 output",
	})
}

func TestOrderWithTables(t *testing.T) {
	r := resolver(t)
	must(r.Import(t.Context(), must(Read(t.Context(), "testdata/table-v1")), false))
	raw := must(Read(t.Context(), "testdata/recording-v1/raw.npz"))
	raw.DropConflicts()
	must(r.Import(t.Context(), raw, false))
	expect(t, r, map[string]string{
		"hopper 16 64 8192":              "4 table true",
		"hopper 16 64 8192 strict":       "4 table true",
		"hopper 1 64 8192":               "1 table true",
		"hopper 64 16 8192 a=e5m2 col":   "2 table false: e4m3xe5m2",
		"hopper 32 64 8192":              "3 table false: no imported table marks",
		"hopper 48 64 8192":              "4 table false: customOption 5 is presumed",
		"hopper 16 64 8208":              "4 table false: no multiple of 128",
		"hopper 16 64 640":               "4 table false: the last split is empty",
		"hopper-te 16 64 8192":           "4 table true: the profile is experimental",
		"hopper 80 64 8192 contiguous=4": "4 explicit true",
		"hopper 16 64 8192 bias=bf16":    "error: a bias can change",
		"hopper 16 64 1024":              "1 envelope true", // the table's own envelope stands in for the built-in one
		"hopper 4096 4096 2048":          "error: no bound",
		"hopper-te 16 64 2048":           "1 envelope false: unvalidated",

		"rtx4090-128sm-lt12.8.3 16 64 8192":     "4 table false: S = 4, pairwise",
		"rtx4090-128sm-lt12.8.3 32 64 8192":     "3 table false: S = 3, serial",
		"rtx4090-128sm-lt12.8.3 48 64 8192":     "error: inference is off",
		"testdata/recording-v1 48 64 8192":      "error: rows that disagree",
		"testdata/recording-v1/raw 512 64 8192": "1 table true",
		"ada 16 64 8192":                        "error: is not known",
	})
	t.Setenv("MMAEMU_SPLITK_STRICT", "1")
	expect(t, r, map[string]string{"hopper 16 64 1024": "error: strict mode"})
}

func TestRequestsWrittenByHand(t *testing.T) {
	r := resolver(t)
	q := request(t, r, "ada 16 64 1024")
	for split, want := range map[Split]string{{-3, Serial}: "runs from 1", {0, Serial}: "runs from 1", {4, ""}: "need a scheme"} {
		q.Split = split
		_, err := r.Explain(t.Context(), q)
		wantError(t, err, want)
	}
	_, err := r.Explain(t.Context(), Request{Call: q.Call})
	wantError(t, err, "no profile")
}

func TestEnvelopeOfLargestSplits(t *testing.T) {
	setting := func(out string, fast bool) Setting { return Setting{mib, out, fast, "e4m3", "e4m3"} }
	e := largestSplits([]Coverage{
		{Setting: setting("float32", false), Rows: 9, MaxSplitMN: new(int64(100))},
		{Setting: setting("float16", false), Rows: 9, MaxSplitMN: new(int64(300))},
		{Setting: setting("bfloat16", false), Rows: 9},
	})
	for s, want := range map[Setting]int64{setting("float32", false): 200, setting("bfloat16", false): 0, setting("float8_e4m3fn", false): 600, setting("float32", true): noBound} {
		if got := e.bound(s, 16); got != want {
			t.Errorf("%s has the bound %d, want %d", s, got, want)
		}
	}
}

type warnings []string

func (w *warnings) Warn(message string)     { *w = append(*w, message) }
func (*warnings) Progress(string, int, int) {}

func TestEachWarningOnce(t *testing.T) {
	var heard warnings
	r, ctx := resolver(t), notify.With(t.Context(), &heard)
	must(r.Explain(ctx, request(t, r, "ada 16 16 512 serial=2")))
	for _, text := range []string{"ada 16 16 512 serial=2", "ada 32 64 256 serial=2", "ada 16 16 512 serial=3", "hopper-te 4096 4096 4096", "hopper-te 8192 4096 2048"} {
		must(r.decideOnce(ctx, request(t, r, text)))
	}
	if e := must(r.Explain(ctx, request(t, r, "ada 16 16 512 serial=2"))); len(heard) != 3 || e.Warning != heard[0] {
		t.Errorf("heard %q, and a dry run gives %q", heard, e.Warning)
	}
}

func TestNoRecordedDecisionIsContradicted(t *testing.T) {
	file := must(os.Open(testenv.Shared(t, "vectors/split-k/decisions.csv")))
	defer file.Close()
	r, decided := resolver(t), 0
	for _, f := range must(csv.NewReader(file).ReadAll())[1:] {
		q := request(t, r, fmt.Sprintf("%s a=%s b=%s out=%s", strings.Join(f[:4], " "), f[4], f[5], f[6]))
		q.Fast, q.Profile = f[7] == "1", q.Profile.WithWorkspace(int64(whole(f[8])))
		d, err := r.decide(t.Context(), q)
		switch knownMiss := q.M == 69 && q.N == 29456; {
		case err != nil:
			wantError(t, err, "is not known")
		case knownMiss != (strconv.Itoa(d.S) != f[9]), knownMiss && (d.Verified || d.Warning == ""):
			t.Errorf("%v: decided %+v", f, d)
		default:
			decided++
		}
		if got, _ := q.Profile.Architecture.customs.split(choice{splits: uint8(whole(f[9])), custom: uint8(whole(f[10]))}); string(got.Scheme) != f[11] {
			t.Errorf("%v: the scheme is %s", f, got.Scheme)
		}
	}
	if decided < 10 {
		t.Errorf("only %d rows were decided", decided)
	}
}

func TestBuiltInEnvelopesAreThePublishedOnes(t *testing.T) {
	var published struct {
		Ada  []Coverage   `json:"rtx4060_settings"`
		Grid envelopeSpec `json:"h100pcie"`
	}
	var bounds struct {
		List json.RawMessage `json:"h100pcie_bounds"`
	}
	readShared(t, "reference/split-k-envelopes.json", &published)
	readShared(t, "reference/split-k-envelopes.json", &bounds)
	noError(t, json.Unmarshal(bounds.List, &published.Grid.Bounds))
	for _, c := range published.Ada {
		if got := builtInEnvelopes()[rtx4060Table].bound(c.Setting, 16); got != 2**c.MaxSplitMN {
			t.Errorf("%s has the bound %d, want twice %d", c.Setting, got, *c.MaxSplitMN)
		}
	}
	got, want := builtInEnvelopes()[h100Table], must(published.Grid.grid())
	for s := range want.steps {
		for _, k := range published.Grid.Grid {
			for _, k := range []int{k - 1, k, k + 1} {
				if got.bound(s, k) != want.bound(s, k) || got.unvalidated[s.Workspace] != want.unvalidated[s.Workspace] {
					t.Errorf("%s at K = %d has the bound %d, want %d", s, k, got.bound(s, k), want.bound(s, k))
				}
			}
		}
	}
	if len(got.steps) != len(want.steps) || len(builtInEnvelopes()[rtx4060Table].steps) != len(published.Ada) {
		t.Error("the envelopes have settings that were not published")
	}
}
