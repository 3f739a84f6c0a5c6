package render

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"ulplab/inspector/view"
)

// Markdown encodes a Doc in GitHub's Markdown, whole, for a file. Its pictures
// are links to the PNG files of [Figures], with prefix (such as "plots/")
// before their names.
func Markdown(doc view.Doc, prefix string) string {
	w := markdownWriter{prefix: prefix, names: namer{}}
	w.block(doc, 3)
	return printable(strings.TrimSuffix(w.String(), "\n"))
}

type markdownWriter struct {
	strings.Builder
	prefix string
	names  namer
}

func (w *markdownWriter) paragraph(before, text string) {
	if text != "" {
		w.WriteString(before + text + "\n\n")
	}
}

func (w *markdownWriter) blocks(blocks []view.Block, level int) {
	for _, b := range blocks {
		w.block(b, level)
	}
}

func (w *markdownWriter) block(block view.Block, level int) {
	switch b := block.(type) {
	case view.Doc:
		w.paragraph("", inline(b.Headline))
		w.blocks(b.Blocks, level)
	case view.Row:
		w.blocks(b, level)
	case view.Section:
		w.paragraph(strings.Repeat("#", min(level, 6))+" ", escape(b.Title))
		w.blocks(b.Blocks, level+1)
	case view.Note:
		if b.Tone == view.Plain || b.Tone == view.Muted {
			w.paragraph("", inline(b.Text))
		} else {
			w.paragraph("> ", inline(b.Text))
		}
	case view.Fields:
		var items []string
		for _, f := range b {
			items = append(items, "- "+escape(f.Name)+": "+inline(f.Value))
		}
		w.paragraph("", strings.Join(items, "\n"))
	case view.Table:
		w.paragraph("", inline(view.Bold(b.Title)))
		w.table(b)
	case view.Listing:
		w.paragraph("", inline(view.Bold(b.Title)))
		code := strings.Join(listingLines(b), "\n")
		fence := backticks(code, 3)
		w.paragraph(fence+slug(b.Language)+"\n", code+"\n"+fence)
	case view.Progress:
		w.paragraph("", escape(progressText(b)))
	case view.Plot:
		w.image(b.Name, b.Title)
	case view.Diagram:
		w.image(b.Name, b.Title)
	}
}

func (w *markdownWriter) image(name, title string) {
	link := url.URL{Path: w.prefix + w.names.next(name, title) + ".png"}
	w.paragraph("", fmt.Sprintf("![%s](<%s>)", escape(cmp.Or(title, name, "figure")), link.String()))
}

func (w *markdownWriter) table(t view.Table) {
	right := rightAligned(t)
	if len(right) == 0 {
		return
	}
	header, rules := make([]string, len(right)), make([]string, len(right))
	for j, name := range t.Columns {
		header[j] = escape(name)
	}
	for j := range rules {
		rules[j] = map[bool]string{false: "---", true: "--:"}[right[j]]
	}
	row := func(cells []string) {
		w.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	row(header)
	row(rules)
	for _, r := range t.Rows {
		cells := make([]string, len(right))
		for j, cell := range r {
			cells[j] = inline(cell)
		}
		row(cells)
	}
	w.WriteByte('\n')
}

// inline writes styled text on one line. Markdown has no colours.
func inline(t view.Text) string {
	var b strings.Builder
	for i := 0; i < len(t.Spans); {
		first, text := t.Spans[i], ""
		for ; i < len(t.Spans) && t.Spans[i].Code == first.Code && (first.Code || t.Spans[i].Bold == first.Bold); i++ {
			text += t.Spans[i].Text
		}
		trimmed := strings.TrimSpace(text)
		switch {
		case trimmed == "":
			b.WriteString(escape(text))
		case first.Code && !strings.ContainsAny(text, "|\n"): // either would end a table's cell
			fence := backticks(text, 1)
			if len(fence) > 1 {
				text = " " + text + " "
			}
			b.WriteString(fence + text + fence)
		case first.Bold && trimmed == text:
			b.WriteString("**" + escape(text) + "**")
		default:
			b.WriteString(escape(text))
		}
	}
	return strings.TrimLeft(b.String(), " \t")
}

// backticks is a fence that the text cannot close.
func backticks(text string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// escape keeps text from being read as Markdown, HTML or mathematics.
func escape(text string) string {
	var b strings.Builder
	leading := true // only digits and spaces so far, as in the marker of a list
	for i, r := range text {
		spaced := i+1 == len(text) || text[i+1] == ' ' || text[i+1] == '\t'
		switch {
		case r == '\n':
			b.WriteString("<br>")
			continue
		case strings.ContainsRune("\\`*_[]<>|~$&#", r),
			leading && spaced && (r == '+' || (i > 0 && strings.ContainsRune(".)", r))),
			leading && r == '-' && (spaced || text[i+1] == '-'):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		leading = leading && (unicode.IsDigit(r) || unicode.IsSpace(r))
	}
	return b.String()
}
