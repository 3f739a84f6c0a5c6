package magics

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/tidwall/gjson"

	"ulplab/internal/fault"
)

// forms yields every magic, or each of its subcommands where it has some.
func forms(yield func(*kong.Node) bool) {
	for _, m := range allMagics() {
		root := newGrammar(m).root
		nodes := root.Children
		if nodes == nil {
			nodes = []*kong.Node{root}
		}
		for _, node := range nodes {
			if !yield(node) {
				return
			}
		}
	}
}

func TestEveryFormRefusesAlike(t *testing.T) {
	for node := range forms {
		name := typed(node, false)
		want := map[string]string{"--help": name + ": "}
		if !takesAnyFlag(node) {
			want["--frobnicate"] = name + ": unknown flag --frobnicate; see " + name + " --help"
		}
		if first := positional(node, 0); first != nil && first.Required {
			want[""] = name + ": " + strings.ToUpper(first.Name) + " is missing; write " + name
		}
		for arg, text := range want {
			if got := execute(t.Context(), New(), name+" "+arg); !strings.Contains(got, text) && !strings.Contains(got, "'frobnicate' is not defined") {
				t.Errorf("%s %s gives %q, want %q", name, arg, got, text)
			}
			if strings.HasPrefix(name, "%%") {
				continue
			}
			words := strings.Fields(name[1:] + " " + arg)
			if err := New().Run(t.Context(), words[0], words[1:], new(transcript)); (err == nil) != (arg == "--help") || err != nil && fault.KindOf(err) != fault.Usage {
				t.Errorf("ulplab %s ends with %v", words, err)
			}
		}
	}
}

func TestFlagsMeanOneThing(t *testing.T) {
	for node := range forms {
		flags := flagsOf(node)
		for _, f := range flags {
			if (f.Name == "output") != (f.Short == 'o') {
				t.Errorf("%s: -o and --output go together, but there is %s", typed(node, false), flagUsage(f))
			}
			if f.Name == "save" && (f.PlaceHolder != "NAME" || !slices.ContainsFunc(flags, func(f *kong.Flag) bool { return f.Name == "output" })) {
				t.Errorf("%s: --save names a run, and comes with --output", typed(node, false))
			}
		}
	}
}

func TestJSONIsAnObjectWithASchema(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, schema := range map[string]string{
		"%explain 0.1 + 0.2": "explain", "%trace cpu --at 0,0": "trace", "%splitk explain 4096 4096 8192": "splitk.explain", "%study order --lengths 3": "order",
		"%save x 1": "save", "%help": "help", "%help fma": "help", "%who": "who", "%time 1": "time", "%reset": "reset", "%bits 1": "bits",
	} {
		got := execute(t.Context(), New(), line+" --json")
		if !gjson.Valid(got) || gjson.Get(got, "schema").Str != "ulplab."+schema+"/1" {
			t.Errorf("%s --json prints %.200s", line, got)
		}
	}
}
