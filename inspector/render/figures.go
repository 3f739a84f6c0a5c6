package render

import (
	"cmp"
	"fmt"
	"strings"

	"ulplab/inspector/render/internal/figure"
	"ulplab/inspector/view"
)

// A File is a picture and its name, which is safe as a file's name on any system.
type File struct {
	Name string
	Data []byte
}

// Figures draws each plot and diagram of a Doc, on white, as a PNG and an SVG file.
func Figures(doc view.Doc) []File {
	var files []File
	names := namer{}
	view.Walk(doc, func(b view.Block) {
		if f, ok := figure.Of(b); ok {
			name := names.next(f.Name, f.Title)
			files = append(files, File{name + ".png", f.PNG()}, File{name + ".svg", f.SVG()})
		}
	})
	return files
}

// PNG draws a plot or a diagram on white, at twice its size. Other blocks give nil.
func PNG(b view.Block) []byte {
	if f, ok := figure.Of(b); ok {
		return f.PNG()
	}
	return nil
}

// SVG draws a plot or a diagram on white. Other blocks give nil.
func SVG(b view.Block) []byte {
	if f, ok := figure.Of(b); ok {
		return f.SVG()
	}
	return nil
}

// A namer gives each figure of a Doc a name of its own.
type namer map[string]bool

func (taken namer) next(name, title string) string {
	base := cmp.Or(slug(name), slug(title), "figure")
	name = base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	taken[name] = true
	return name
}

func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_'
	})
	text = strings.Join(words, "-")
	return strings.TrimRight(text[:min(len(text), 60)], "-")
}
