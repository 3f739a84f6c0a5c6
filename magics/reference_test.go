package magics

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ulplab/inspector/render"
	"ulplab/inspector/view"
)

var update = flag.Bool("update", false, "rewrite docs/magics.md")

func TestReference(t *testing.T) {
	path, want := filepath.Join("..", "docs", "magics.md"), New().reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/magics.md is stale; run go generate ./magics")
	}
}

// reference is the page docs/magics.md.
func (s *Shell) reference() string {
	var page strings.Builder
	section := func(heading string, blocks ...view.Block) {
		fmt.Fprintf(&page, "%s\n\n%s\n", heading, render.Markdown(view.Doc{Blocks: blocks}, ""))
	}
	section("<!-- Generated from the declarations by `go generate ./magics`. -->\n\n# Magics and functions", paragraphs(conventions)...)
	title := ""
	for _, f := range families() {
		if f.title != title && len(f.magics) > 0 {
			title = f.title
			fmt.Fprintf(&page, "## %s\n\n", title)
		}
		for _, m := range f.magics {
			summary := paragraphs(strings.ToUpper(m.summary[:1]) + m.summary[1:] + ".")
			section("### `"+m.name+"`", append(summary, newGrammar(m).manual(false)...)...)
		}
	}
	section("## Functions", s.functionTable())
	return strings.TrimSpace(page.String()) + "\n"
}
