package ipynb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ulplab/internal/fault"
	"ulplab/kernel"
)

// foreign has a field that we do not know at every level.
const foreign = `{"nbformat": 4, "nbformat_minor": 9, "future": [1.10],
"metadata": {"big": 12345678901234567890},
"cells": [
 {"cell_type": "markdown", "id": "a", "metadata": {}, "source": ["<é>\n", "b"], "attachments": {"p.png": {"image/png": "AA=="}}},
 {"cell_type": "hologram", "id": "b", "metadata": {}, "source": [], "outputs": 3},
 {"cell_type": "code", "id": "c", "metadata": {"x": null}, "source": ["1"], "execution_count": 2, "y": 1, "outputs": [
  {"output_type": "stream", "name": "stdout", "text": ["a\n", "b"], "z": 1},
  {"output_type": "execute_result", "execution_count": 2, "metadata": {}, "data": {"text/plain": ["1\n", "2"], "application/json": ["a", "b"], "image/png": "AA=="}},
  {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["t"]},
  {"output_type": "smell", "data": 4}]}]}`

func TestRoundTripKeepsUnknownFields(t *testing.T) {
	nb, err := Parse([]byte(foreign))
	if err != nil {
		t.Fatal(err)
	}
	if got := nb.Cells[2].Outputs[1].Data["text/plain"]; got != "1\n2" || nb.Cells[0].Attachment("p.png") == nil {
		t.Errorf("the result is %q", got)
	}
	text, err := nb.Marshal()
	var want, got any
	if err := errors.Join(err, decode([]byte(foreign), &want), decode(text, &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReadRefusesWhatIsNoNotebook(t *testing.T) {
	for text, want := range map[string]string{
		` `:                                "not a notebook",
		`[]`:                               "not a notebook",
		`null`:                             "format 4",
		foreign[:200]:                      "not a notebook",
		foreign + `{}`:                     "text follows",
		`{"nbformat": 3}`:                  "nbconvert",
		`{"nbformat": 4}`:                  "no cells",
		`{"nbformat": 4, "cells": [null]}`: `"cells"`,
		`{"nbformat": 4, "cells": [{}]}`:   `cell 1, "cell_type"`,
		`{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}`: `cell 1, "source"`,
	} {
		path := filepath.Join(t.TempDir(), "x.IPYNB")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func outline(nb *Notebook) (cells []string) {
	for _, c := range nb.Cells {
		cells = append(cells, fmt.Sprintf("%s:%d:%s", c.Type, c.Line, c.Source))
	}
	return cells
}

func TestParseScript(t *testing.T) {
	nb := ParseScript("a\r\n# %% [markdown]\r# # Title\n#\n#  text\n\n#%% load tags=[\"parameters\", 'x']\n\n  b\n# %%cuda\n" +
		"# %%\n# %% [md]\n# Bare\ntext\n# %%\na")
	want := []string{"code:1:a", "markdown:3:# Title\n\n text", "code:9:  b\n# %%cuda", "markdown:13:# Bare\ntext", "code:16:a"}
	if diff := cmp.Diff(want, outline(nb)); diff != "" {
		t.Fatal(diff)
	}
	if !nb.Cells[2].HasTag("x") || nb.Cells[0].ID == nb.Cells[4].ID || nb.Cells[0].ID != ParseScript("a").Cells[0].ID {
		t.Errorf("tags or ids are wrong: %+v", nb.Cells[2])
	}
}

func TestSetParameters(t *testing.T) {
	for _, test := range []struct{ script, setting, want string }{
		{"print(n)", "n=5", "# Parameters\nn = 5|print(n)"},
		{"n = 1  # size\nn = 2", "n=-1e-3", "# Parameters\nn = -1e-3|n = -1e-3  # size\nn = 2"},
		{"n = n + 1", "n=5", "# Parameters\nn = 5|n = n + 1"},
		{"n = [1,\n2]", "n=[3]", "# Parameters\nn = [3]|n = [1,\n2]"},
		{"a\n# %% tags=[\"parameters\"]\nf = f32\n# %%\nb", "f=bf16", "a|f = f32|# Parameters\nf = bf16|b"},
		{`s = "a#b"; t = 1`, "s=42", "# Parameters\ns = \"42\"|s = \"42\"; t = 1"},
		{"x", `k=cpu-fma="x"`, "# Parameters\nk = \"cpu-fma=\\\"x\\\"\"|x"},
		{"x", "k=f32(0.1)", "# Parameters\nk = f32(0.1)|x"},
		{"x", "k=2024-01-02", "# Parameters\nk = \"2024-01-02\"|x"},
		{"x", "k=", "# Parameters\nk = \"\"|x"},
	} {
		nb := ParseScript(test.script)
		for range 2 { // the second replaces the first
			if _, err := nb.SetParameters([]string{test.setting}); err != nil {
				t.Fatal(err)
			}
		}
		var sources []string
		for _, c := range nb.Cells {
			sources = append(sources, c.Source)
		}
		if got := strings.Join(sources, "|"); got != test.want {
			t.Errorf("%q with %s:\n got %q\nwant %q", test.script, test.setting, got, test.want)
		}
	}
	for _, setting := range []string{"n", "=1", "a b=1", "1a=1"} {
		if _, err := ParseScript("").SetParameters([]string{setting}); err == nil {
			t.Errorf("%q was accepted", setting)
		}
	}
}

type engine struct{ kernel.Engine }

func (engine) Execute(_ context.Context, cell kernel.Cell, out kernel.Output) error {
	switch cell.Code {
	case "fail":
		return fault.Check.Errorf("no")
	case "panic":
		panic("boom")
	}
	out.Display(kernel.Display{ID: cell.ID, Data: kernel.Data{"text/plain": "working"}})
	out.Stream(kernel.Stdout, cell.Notebook)
	out.Stream(kernel.Stdout, "!")
	out.Update(kernel.Display{ID: cell.ID})
	out.Result(kernel.Display{Data: kernel.Data{"image/png": []byte("png")}, Metadata: object{"run": struct{ ID string }{"r"}}})
	return nil
}

func TestRun(t *testing.T) {
	nb := ParseScript("ok\n# %% tags=[\"raises-exception\"]\npanic\n# %% tags=[\"skip-execution\"]\nfail\n# %%\nfail\n# %%\nlate")
	nb.Cells[4].Count, nb.Cells[4].Outputs = 9, []*Output{{Type: Stream}}
	err := nb.Run(t.Context(), engine{}, "/nb", nil)
	if stopped, ok := errors.AsType[*CellError](err); !ok || stopped.Number != 4 || fault.KindOf(err) != fault.Check {
		t.Errorf("Run gave %v", err)
	}
	want := []*Output{
		{Type: Stream, Stream: kernel.Stdout, Text: "/nb!"},
		{Type: Result, Count: 1, Data: kernel.Data{"image/png": "cG5n"}, Metadata: object{"run": object{"ID": "r"}}},
	}
	if diff := cmp.Diff(want, nb.Cells[0].Outputs, cmp.AllowUnexported(Output{})); diff != "" {
		t.Error(diff)
	}
	var got []int
	for _, c := range nb.Cells {
		got = append(got, c.Count, len(c.Outputs))
	}
	if fmt.Sprint(got) != "[1 2 2 1 0 0 3 1 0 0]" {
		t.Errorf("counts and numbers of outputs: %v", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(foreign, "n=1")
	f.Add("# %% [markdown] tags=[\"a\"]\n# a\n# %%\nn = 'a'", "n=b")
	f.Fuzz(func(t *testing.T, text, setting string) {
		nb, err := Parse([]byte(text))
		if err != nil {
			nb = ParseScript(strings.ToValidUTF8(text, ""))
		}
		_, _ = nb.SetParameters([]string{strings.ToValidUTF8(setting, "")}) // it may refuse
		first, err := nb.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if nb, err = Parse(first); err != nil {
			t.Fatal(err)
		}
		if second, _ := nb.Marshal(); string(first) != string(second) {
			t.Errorf("a second save differs:\n%s\n%s", first, second)
		}
	})
}
