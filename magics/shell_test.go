package magics

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"ulplab/inspector/view"
	"ulplab/internal/notify"
	"ulplab/kernel"
)

// A transcript is a kernel.Output that keeps the plain text of everything.
type transcript struct {
	mu sync.Mutex
	strings.Builder
}

func (t *transcript) Stream(_ kernel.Stream, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.WriteString(text)
}
func (t *transcript) Display(d kernel.Display) { t.Stream("", fmt.Sprintln(d.Data["text/plain"])) }
func (t *transcript) Update(d kernel.Display)  { t.Display(d) }
func (t *transcript) Result(d kernel.Display)  { t.Display(d) }

// execute runs a cell and returns all that it showed, its error included.
func execute(ctx context.Context, s *Shell, code string) string {
	var out transcript
	if err := s.Execute(ctx, kernel.Cell{Code: code, Count: 1}, &out); err != nil {
		out.WriteString(strings.Join(kernel.Describe(err).Traceback, "\n"))
	}
	return out.String()
}

func TestCells(t *testing.T) {
	t.Chdir(t.TempDir())
	s := New()
	for _, c := range [][2]string{
		{"x = f32(0.1) + f32(0.2)\nprint(x)", "0.3\n"},
		{"%who", "1 variable is defined"},
		{"for i in range(2):\n    %time print(i * 7)", "7\nThat took"},
		{"r = %time x\nprint(r.seconds < 60)", "True\n"},
		{"r", "That took"},
		{"# a comment\n%%time\n\nnope", "line 4"},
		{"%hlep", "did you mean %help?"},
		{"%who --jsno", "did you mean --json?"},
		{"%%who", "write %who"},
		{"%help fixtrue", "did you mean fixture?"},
		{"%help load", "Reads a matrix"},
		{"%reset --help", "%reset [NAMES...]"},
		{"%reset xx", "none was forgotten"},
		{"%reset x\nx", "NameError"},
		{"A, B = fixture('random', m=2, k=3, format=bf16)\nprint(A.shape, B.shape, A[0, 0].format)", "(2, 3) (3, 2) bf16"},
		{"fixture('alternating_sign', 3)", "give length="},
		{"save('a b.npz', A=A, B=B)\nload('a b.npz:B').sha256 == B.sha256", "True"},
		{"save('a.bin', A)\nload('a.bin:bf16:2x3').sha256 == A.sha256", "True"},
		{"load('a.bim')", "did you mean a.bin?"},
		{"save('a.npy', A)\n%show a.npy:bf61", `"bf61" is no format`},
		{"%show A[0, 0]", "1×1 bf16"},
		{"r = %formats f16,bf16, e4m3\nlen(r.rows)", "3"},
		{"r = %compare --sizes 2, 3, 4 --atol 1\nlen(r.rows)", "3"},
		{"r = %compare cpu tree64 --operation sum --sizes 1,64,65,4097\n[row.reduction_stages for row in r.rows]", "[1, 1, 2, 3]"},
		{"%compare --sizes 1.5", "expected a whole number"},
		{"%compare --sizes 2 --save nul", "_nul"},
		{"%bits -f32(0.5) -f f16", "exactly -0.5 in f16"},
		{"n = [2, 3]\nr = %compare --sizes {n} --save a{n[0]}-{n[1]}\nlen(r.rows), r.run.dir[:12]", "(2, 'results/a2-3')"},
		{"%show {1: 2}", "is a dict"},
		{"%bits {1: 2}", "its type is dict"},
		{"%save keys {1: 2, '1': 3}", "two keys"},
		{"%compare A A --save given\n%hardware given given", "unknown operands"},
		{"%plot [1, 2] --width 5", "from 200 to 4000"},
		{"r = %benchmark gonum cpu --sizes 2 --iterations 1\nr.config.reference", "gonum"},
		{"%help study order", "%study order: How far"},
		{"%splitk explain 1 2 x", `%splitk explain: K: expected a whole number`},
		{"%compare --device emulater", "did you mean emulator?"},
		{"matmul(A, B, 'cpu', device='gpy')", "did you mean gpu?"},
		{"%help h100", "bf16 into f32"},
		{"one = full(16, 16, 1, e4m3)\nscaled_mm(one, one, one[:1, :1], 2, out=f32, splitk=1)[0, 0]", "32.0"},
		{"P = A @ B\nr = %compare P@P matmul(P, P, 'cpu') --atol 1\nr.rows[0].candidate_error.outputs_checked", "4"},
		{strings.Repeat("#", 1<<20+1), "ULPLAB_MAX_CELL"},
	} {
		if got := execute(t.Context(), s, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%.80q shows %q, want %q", c[0], got, c[1])
		}
	}
}

func TestAPanicIsAnError(t *testing.T) {
	err := New().within(t.Context(), kernel.Cell{}, &transcript{}, func(context.Context) error { panic("oops") })
	if err == nil || !strings.Contains(err.Error(), "internal error: oops") {
		t.Errorf("got %v", err)
	}
}

func TestOneCellCannotFlood(t *testing.T) {
	var out transcript
	err := New().within(t.Context(), kernel.Cell{}, &out, func(ctx context.Context) error {
		for i := range 1000 {
			notify.Warnf(ctx, "number %d", i/2)
		}
		return nil
	})
	if lines := strings.Count(out.String(), "\n"); err != nil || lines != mostWarnings+1 {
		t.Errorf("%d warnings were shown (%v)", lines, err)
	}
	out.Reset()
	s := newScreen(t.Context(), &out, New())
	for range 100 {
		s.show(view.Doc{Headline: view.Of("headline"), Blocks: paragraphs(strings.Repeat("word ", 20000))}, nil)
	}
	if out.Len() > 1<<20 || strings.Count(out.String(), "headline\n") != 100 {
		t.Errorf("the views take %d bytes", out.Len())
	}
	for range 200 {
		s.show(view.Doc{Headline: view.Of(strings.Repeat("word ", 2000))}, nil)
	}
	if out.Len() > 1<<20 || !strings.Contains(out.String(), "further views") {
		t.Errorf("with long headlines, the views take %d bytes", out.Len())
	}
}

var lines = map[string][]string{
	`a  b`:                              {"a", "b"},
	`f32(0.1) + f32(0.2) x -1`:          {"f32(0.1) + f32(0.2)", "x", "-1"},
	`C1[i, j] k[(2, 2), 3](a, "b)")`:    {"C1[i, j]", `k[(2, 2), 3](a, "b)")`},
	`"C:\my dir\" --name='a b' # note`:  {`C:\my dir\`, "--name=a b"},
	`"a b.npy":bf16 x if y else z`:      {"a b.npy:bf16", "x if y else z"},
	`--where rows.#.M==4 --op + "" f""`: {"--where", "rows.#.M==4", "--op", "+", "", `f""`},
}

func TestSplitWords(t *testing.T) {
	for line, want := range lines {
		words, err := splitWords(line)
		if diff := cmp.Diff(want, (&call{words: words}).args()); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", line, err, diff)
		}
	}
}

// FuzzLine puts a cursor everywhere in a line, and has a shell's arguments go to a cell and back.
func FuzzLine(f *testing.F) {
	for line := range lines {
		f.Add("%help " + line)
	}
	s := New()
	f.Fuzz(func(t *testing.T, line string) {
		for cursor := range line {
			if c := s.Complete(line, cursor); c.Start < 0 || c.Start > c.End || c.End != cursor {
				t.Fatalf("at %d, completion replaces %d to %d", cursor, c.Start, c.End)
			}
			s.Inspect(line, cursor)
		}
		if !strings.Contains(line, `"`) && !slices.Contains(operators, line) {
			words, err := splitWords(magic{}.join([]string{line}))
			if err != nil || len(words) != 1 || words[0].text != line {
				t.Errorf("%q comes back as %v (%v)", line, words, err)
			}
		}
	})
}

func TestCompleteAndInspect(t *testing.T) {
	t.Chdir(t.TempDir())
	s := New()
	execute(t.Context(), s, "weights = zeros(2, 3, f16)\nsave('weights.npy', weights)")
	for code, want := range map[string]string{
		"%he":                      "%help",
		"r = %wh":                  "%who",
		"%%ti":                     "%%time",
		"%who --j":                 "--json",
		"%help fixt":               "fixture",
		"%reset w":                 "weights",
		"x = 1\nf32(wei":           "weights",
		"weights.T.sh":             "shape",
		"load('wei":                "weights.npy",
		"normal(2, max(1, 2), 'bf": "bf16",
		"quantize(weights, 'e4":    "e4m3",
		"load('weights.npy', 'bf":  "bf16",
		"eye(2, format='bf":        "bf16",
		"unknown(1, 2, 'wei":       "weights.npy",
		"fixture('canc":            "cancellation",
		"with rounding('st":        "stochastic",
		"%time weights.sh":         "shape",
	} {
		c := s.Complete(code, len(code))
		if !slices.ContainsFunc(c.Matches, func(m kernel.Match) bool { return m.Text == want }) || !strings.HasPrefix(want, code[c.Start:]) {
			t.Errorf("%q completes to %v from %d, want %s", code, c.Matches, c.Start, want)
		}
	}
	for marked, want := range map[string]string{
		"%res|et":           "forget variables",
		"%reset |":          "forget variables",
		"%who --js|on":      "Print the result as JSON",
		"wei|ghts + 1":      "2×3 f16",
		"load(|":            "Reads a matrix",
		"weights.to(1, |)":  "to(",
		"'weig|hts.npy'":    "is a file of 140 B",
		"bf1|6":             "bf16",
		"undefined_na|me()": "<nil>",
	} {
		data := s.Inspect(strings.Replace(marked, "|", "", 1), strings.Index(marked, "|"))
		if got := fmt.Sprint(data["text/plain"]); !strings.Contains(got, want) {
			t.Errorf("%q explains %q, want %q", marked, got, want)
		}
	}
}

func TestEveryMagicIsDeclaredWhole(t *testing.T) {
	for _, m := range allMagics() {
		if m.summary == "" || !unicode.IsLower(rune(m.summary[0])) || strings.HasSuffix(m.summary, ".") || len(m.examples) == 0 {
			t.Errorf("%s needs a summary that starts in lower case and has no full stop, and an example", m.name)
		}
		g := newGrammar(m)
		for _, node := range append(g.root.Leaves(false), g.root) {
			for _, v := range node.Positional {
				if v.Help == "" {
					t.Errorf("%s: operand %s has no help", m.name, v.Name)
				}
			}
			for _, f := range flagsOf(node) {
				if f.Help == "" {
					t.Errorf("%s: --%s has no help", m.name, f.Name)
				}
			}
		}
	}
}
