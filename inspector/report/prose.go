package report

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"mime"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"ulplab/internal/ipynb"
)

// prose renders the Markdown of one page, and gathers its headings.
type prose struct {
	markdown goldmark.Markdown
	ids      parser.IDs // shared by the cells, so that anchors are unique
	harmless *regexp.Regexp
	dir      string
	headings []heading
}

type heading struct {
	Level    int
	ID, Text string
}

func newProse(dir string) *prose {
	p := &prose{
		dir: dir, ids: parser.NewContext().IDs(),
		harmless: regexp.MustCompile(`&lt;(/?(?:b|i|em|strong|sub|sup|br|kbd|code|mark|small|details|summary)) ?/?&gt;`),
	}
	p.markdown = goldmark.New(
		goldmark.WithExtensions(extension.GFM),
		goldmark.WithParserOptions(parser.WithAutoHeadingID()),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(p, 0))),
	)
	return p
}

func (p *prose) render(markdown string, cell *ipynb.Cell) template.HTML {
	source := []byte(markdown)
	doc := p.markdown.Parser().Parse(text.NewReader(source), parser.WithContext(parser.NewContext(parser.WithIDs(p.ids))))
	_ = ast.Walk(doc, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if image, ok := node.(*ast.Image); ok && entering {
			image.Destination = []byte(p.embed(string(image.Destination), cell))
		}
		if h, ok := node.(*ast.Heading); ok && entering {
			id, _ := h.AttributeString("id")
			anchor, _ := id.([]byte)
			p.headings = append(p.headings, heading{h.Level, string(anchor), words(h, source)})
		}
		return ast.WalkContinue, nil
	})
	var b bytes.Buffer
	_ = p.markdown.Renderer().Render(&b, source, doc) // a buffer takes every write
	return template.HTML(b.String())
}

// words returns the text of a node without its markup.
func words(node ast.Node, source []byte) string {
	if t, ok := node.(*ast.Text); ok {
		return string(t.Value(source))
	}
	var b strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		b.WriteString(words(child, source))
	}
	return b.String()
}

// embed turns a link to an attachment or to a local image into a data URL.
func (p *prose) embed(link string, cell *ipynb.Cell) string {
	name, err := url.PathUnescape(link)
	if err != nil {
		return link
	}
	if name, ok := strings.CutPrefix(name, "attachment:"); ok {
		return imageURL(cell.Attachment(name))
	}
	kind := mime.TypeByExtension(filepath.Ext(name))
	if !strings.HasPrefix(kind, "image/") {
		return link
	}
	content, err := os.ReadFile(filepath.Join(p.dir, filepath.FromSlash(name)))
	if err != nil {
		return link
	}
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content)
}

// RegisterFuncs replaces goldmark's way with code, images and raw HTML.
func (p *prose) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	register := func(kind ast.NodeKind, markup func(node ast.Node, source []byte) string) {
		r.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (_ ast.WalkStatus, err error) {
			if entering {
				_, err = w.WriteString(markup(node, source))
			}
			return ast.WalkSkipChildren, err
		})
	}
	register(ast.KindFencedCodeBlock, func(node ast.Node, source []byte) string {
		language := string(node.(*ast.FencedCodeBlock).Language(source))
		return `<div class="source">` + string(highlight(string(node.Lines().Value(source)), language)) + "</div>\n"
	})
	register(ast.KindImage, func(node ast.Node, source []byte) string { // goldmark refuses SVG in a data URL
		escape := template.HTMLEscapeString
		return `<img src="` + escape(string(node.(*ast.Image).Destination)) + `" alt="` + escape(words(node, source)) + `">`
	})
	register(ast.KindRawHTML, func(node ast.Node, source []byte) string {
		return p.defuse(node.(*ast.RawHTML).Segments.Value(source))
	})
	register(ast.KindHTMLBlock, func(node ast.Node, source []byte) string {
		raw := node.Lines().Value(source)
		if block := node.(*ast.HTMLBlock); block.HasClosure() {
			raw = append(raw, block.ClosureLine.Value(source)...)
		}
		return p.defuse(raw)
	})
}

// defuse shows raw HTML as text, but for comments and a few tags of typography.
func (p *prose) defuse(raw []byte) string {
	if comment := bytes.TrimSpace(raw); bytes.HasPrefix(comment, []byte("<!--")) && bytes.HasSuffix(comment, []byte("-->")) {
		return ""
	}
	return p.harmless.ReplaceAllString(template.HTMLEscapeString(string(raw)), "<$1>")
}
