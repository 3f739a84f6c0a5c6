package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rawhtml "github.com/yuin/goldmark/renderer/html"

	"ulplab/inspector/view"
	"ulplab/internal/limit"
)

// everywhere puts s in every place of a Doc that takes a string.
func everywhere(s string) view.Doc {
	text := view.Join(s, view.Code(s), view.Bold(s), view.Marked(view.Bad, s)).WithHover(s)
	axis := view.Axis{Label: s, Names: []string{s, s}}
	d := view.Doc{Headline: text}
	d.Add(view.Note{Text: text}, view.Note{Text: view.Of(s)}, view.Fields{{Name: s, Value: text}}, view.Progress{Label: s},
		view.Table{Title: s, Columns: []string{s}, Rows: [][]view.Text{{text, view.Code(s)}}},
		view.Fold(s, view.Table{Grid: true, Columns: []string{s}, Rows: [][]view.Text{{text, text}}}),
		view.Row{view.Listing{Title: s, Language: s, Lines: []view.Line{{Label: s, Text: text, Note: s}}}, view.Source("cuda", s)},
		view.Plot{Name: s, Title: s, X: axis, Y: axis, Series: []view.Series{{Name: s, Y: []float64{0, 1}, Labels: []string{s}}}},
		view.Diagram{Title: s, Shapes: []view.Shape{view.Label{Text: s}, view.Box{W: 900, H: 90, Text: s}}})
	return d
}

func FuzzTextStaysText(f *testing.F) {
	for _, s := range []string{"<q>", `" <q a="`, "```\n<q>", "`<q>` | <q>", "\x1b[2J\xff", "../../<q>", "\\`<q>"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		d := everywhere(s)
		var markdown bytes.Buffer
		parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(rawhtml.WithUnsafe()))
		if err := parser.Convert([]byte(Markdown(d, "")), &markdown); err != nil {
			t.Fatal(err)
		}
		for form, out := range map[string]string{"HTML": HTML(d), "Markdown": markdown.String(), "SVG": string(SVG(d.Blocks[7]))} {
			if strings.Contains(out, "<q") {
				t.Errorf("%s has a tag from %q:\n%s", form, s, out)
			}
		}
		if strings.ContainsAny(Text(d), "\x1b\r\x00") {
			t.Errorf("text has a control character from %q", s)
		}
		if name := (namer{}).next(s, ""); !regexp.MustCompile(`^[\w-]+$`).MatchString(name) {
			t.Errorf("%q gives the file name %q", s, name)
		}
	})
}

func TestHTMLUsesOnlyWhatAnUntrustedNotebookKeeps(t *testing.T) {
	if m := regexp.MustCompile(`<style|<svg|<script|var\(|currentColor|data-| id=|\dch\b`).FindString(HTML(everywhere("x"))); m != "" {
		t.Errorf("HTML has %q", m)
	}
}

func TestText(t *testing.T) {
	table := view.Table{Title: "Errors", Columns: []string{"kernel", "n"}}
	table.Add("行列", 1024)
	table.Add("two\nlines", 8)
	listing := view.Source("ptx", "ld\nadd\nst")
	listing.Lines[0].Label, listing.Lines[1].Label, listing.Lines[2].Label = "9", "10", "11"
	listing.Lines[2].Tone, listing.Lines[2].Note = view.Bad, "waits"
	listing.Links = []view.Link{{From: 0, To: 2}}
	d := view.New(view.Good, "All agree.")
	d.Add(table, view.Fold("Code", listing), view.Notef(view.Warn, "Careful."))
	want := `All agree.

Errors
  kernel      n
  ──────  ─────
  行列    1,024
  two         8
  lines

Code
     9  ┌─ ld
    10  │  add
  > 11  └> st  ← waits

! Careful.
`
	if diff := cmp.Diff(want, Text(d)); diff != "" {
		t.Error(diff)
	}
}

func TestCSV(t *testing.T) {
	table := view.Table{Columns: []string{"=a", "b", "c"}}
	table.Add("=cmd()", -1234, view.Number("%.1f", 0.125))
	table.Add(" @x", "-1+2", "a,\"b\"\nc")
	table.Add("-0.5")
	got, err := csv.NewReader(strings.NewReader(CSV(table))).ReadAll()
	want := [][]string{{"'=a", "b", "c"}, {"'=cmd()", "-1234", "0.125"}, {"' @x", "'-1+2", "a,\"b\"\nc"}, {"-0.5", "", ""}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDisplayStaysUnderTheLimit(t *testing.T) {
	long, wide := view.Table{}, view.Table{Grid: true, Rows: [][]view.Text{make([]view.Text, 300_000)}}
	for i := range 60_000 {
		long.Add(i, "<row>")
	}
	for name, b := range map[string]view.Block{
		"more rows":  long,
		"…":          wide,
		"more lines": view.Source("", strings.Repeat("x = 1 // so\n", 50_000)),
		"more bytes": view.Notef(view.Plain, "%s", strings.Repeat("é<", 1<<20)),
	} {
		d := view.Doc{Blocks: []view.Block{b, view.Notef(view.Plain, "the end")}}
		forms := []string{HTML(d), Text(d)}
		var message bytes.Buffer
		e := json.NewEncoder(&message)
		e.SetEscapeHTML(false)
		if err := e.Encode(forms); err != nil || int64(message.Len()) > limit.Display.Max {
			t.Errorf("%s: %d bytes, %v", name, message.Len(), err)
		}
		for _, form := range forms {
			for _, want := range []string{name, "the end", "ULPLAB_MAX_DISPLAY"} {
				if !strings.Contains(form, want) {
					t.Errorf("%s: a display of %d bytes lacks %q", name, len(form), want)
				}
			}
		}
	}
}

func TestMarkdownLinksToFigures(t *testing.T) {
	p := view.Plot{Title: "ULP error", Series: []view.Series{{Y: []float64{1, 2}}}}
	d := view.Doc{Blocks: []view.Block{p, view.Fold("More", p)}}
	var names []string
	for _, f := range Figures(d) {
		names = append(names, f.Name)
	}
	if diff := cmp.Diff([]string{"ulp-error.png", "ulp-error.svg", "ulp-error-2.png", "ulp-error-2.svg"}, names); diff != "" {
		t.Error(diff)
	}
	want := "![ULP error](<plots/ulp-error.png>)\n\n### More\n\n![ULP error](<plots/ulp-error-2.png>)\n"
	if diff := cmp.Diff(want, Markdown(d, "plots/")); diff != "" {
		t.Error(diff)
	}
}
