// Package report lays a notebook out as one HTML page that needs no network and
// runs no script. It follows the reader's light or dark theme, and prints well.
package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"html/template"
	"regexp"
	"strings"

	"ulplab/inspector/render"
	"ulplab/inspector/view"
	"ulplab/internal/ipynb"
	"ulplab/kernel"
)

// Options are the choices in a page.
type Options struct {
	Title  string // used if the notebook has no heading
	Dir    string // where the images that Markdown links to are found
	Footer string
}

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

type page struct {
	Title, Footer string
	Style         template.CSS
	Contents      []heading
	Sections      []section
}

// A section is a cell: Prose, or else Code and Outputs.
type section struct {
	Prose, Code template.HTML
	Outputs     []output
}

// An output has Text, an Image or Markup.
type output struct {
	Class  string
	Text   string
	Image  template.URL
	Markup template.HTML
}

// minContents is how many headings make a table of contents worth its room.
const minContents = 3

// HTML returns the page of a notebook, with the outputs that it holds.
func HTML(nb *ipynb.Notebook, options Options) ([]byte, error) {
	prose := newProse(options.Dir)
	p := page{Footer: options.Footer, Style: template.CSS(pageStyle)}
	for _, c := range nb.Cells {
		switch {
		case strings.TrimSpace(c.Source) == "":
		case c.Type == ipynb.Markdown:
			p.Sections = append(p.Sections, section{Prose: prose.render(c.Source, c)})
		case c.Type == ipynb.Code:
			s := section{Code: highlight(c.Source, cellLanguage(c.Source))}
			for _, out := range c.Outputs {
				s.Outputs = append(s.Outputs, show(out, prose))
			}
			p.Sections = append(p.Sections, s)
		}
	}
	for _, h := range prose.headings {
		if h.Level == 1 && p.Title == "" {
			p.Title = h.Text
		} else if h.Level <= 2 {
			p.Contents = append(p.Contents, h)
		}
	}
	p.Title = cmp.Or(p.Title, options.Title)
	if len(p.Contents) < minContents {
		p.Contents = nil
	}
	var b bytes.Buffer
	err := template.Must(template.New("page").Parse(pageTemplate)).Execute(&b, p)
	return b.Bytes(), err
}

// cellLanguage says how to highlight a code cell. A cell magic names its language.
func cellLanguage(source string) string {
	if magic, ok := strings.CutPrefix(strings.Fields(source)[0], "%%"); ok {
		return magic
	}
	return "python"
}

func highlight(source, language string) template.HTML {
	return template.HTML(render.HTML(view.Doc{Blocks: []view.Block{view.Source(language, source)}}))
}

// show picks the richest form of an output.
func show(out *ipynb.Output, prose *prose) output {
	switch out.Type {
	case ipynb.Stream:
		return output{Class: string(out.Stream), Text: plain(out.Text)}
	case ipynb.Error:
		return output{Class: "error", Text: plain(strings.Join(out.Failure.Traceback, "\n"))}
	}
	text, _ := out.Data["text/plain"].(string)
	if markup, ok := out.Data["text/html"].(string); ok {
		return output{Markup: template.HTML(markup)} // the page's policy stops any script in it
	}
	if url := imageURL(out.Data); url != "" {
		return output{Image: template.URL(url), Text: text}
	}
	if markdown, ok := out.Data["text/markdown"].(string); ok {
		return output{Markup: prose.render(markdown, &ipynb.Cell{})}
	}
	return output{Class: "value", Text: plain(text)}
}

// imageURL returns the best image in a bundle as a data URL, or "".
func imageURL(data kernel.Data) string {
	if svg, ok := data["image/svg+xml"].(string); ok {
		if strings.Contains(svg, "<") { // an attachment is in base64 already
			svg = base64.StdEncoding.EncodeToString([]byte(svg))
		}
		return "data:image/svg+xml;base64," + svg
	}
	for _, mime := range []string{"image/png", "image/jpeg", "image/gif"} {
		if encoded, ok := data[mime].(string); ok {
			return "data:" + mime + ";base64," + strings.ReplaceAll(encoded, "\n", "")
		}
	}
	return ""
}

// plain strips a terminal's colours and the last line ending.
func plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]").ReplaceAllString(text, "")
	}
	return strings.TrimSuffix(text, "\n")
}
