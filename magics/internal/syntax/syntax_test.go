package syntax_test

import (
	"errors"
	"testing"

	"ulplab/magics/internal/syntax"
)

func TestComplete(t *testing.T) {
	for code, want := range map[string]string{
		"":                               "complete:",
		"x = 1":                          "complete:",
		"%bits (":                        "complete:",
		"x = (1,\n  2)":                  "complete:",
		"x = (1,":                        "incomplete:",
		"x = '''a":                       "incomplete:",
		"x = 1 + \\":                     "incomplete:",
		"for i in x:":                    "incomplete:    ",
		"for i in x:\n    if i:":         "incomplete:        ",
		"for i in x:\n    print(i)":      "incomplete:    ",
		"for i in x:\n    print(i)\n":    "complete:",
		"for i in x:\n    print(i)\n   ": "complete:",
		"x = 1 +":                        "invalid:",
		"x = 'a":                         "invalid:",
		"if x:\ny":                       "invalid:",
	} {
		if status, indent := syntax.Complete(code); status+":"+indent != want {
			t.Errorf("Complete(%q) = %s:%s, want %s", code, status, indent, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"def f(a, *b, c=1):\n\treturn [x for x in b if x][::2]", `f"{x=!r:>{w}} {{" r'\'' "\x41"`, "r = %bits 0x1.8p3 \\\n 1_0", "with a, b: x @= {1: 2}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		syntax.Complete(code)
		if _, err := syntax.Parse(code); err != nil {
			if e, ok := errors.AsType[*syntax.Error](err); !ok || e.Start > len(code) {
				t.Fatalf("%#v is no place in the code", err)
			}
		}
	})
}
