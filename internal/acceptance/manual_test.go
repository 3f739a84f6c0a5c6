package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ulplab/internal/testenv"
)

// example matches a python fence, and the text fence with its output if one comes straight after it.
var example = regexp.MustCompile("(?ms)^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?")

// TestManual runs the python fences of each page as the cells of one script, and looks for the outputs that it quotes.
func TestManual(t *testing.T) {
	root := testenv.Root(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	must(t, err)
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		must(t, err)
		script, quoted := examplesOf(string(text))
		if script == "" {
			continue
		}
		if filepath.Base(page) == "compiler-output.md" && os.Getenv("CI") != "true" {
			quoted = nil // it depends on the compiler's version, which only CI pins
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), filepath.Base(page))
			must(t, os.WriteFile(path, []byte(script), 0o600))
			rest := essence(succeeds(t, "run", path, "-o", path+".html"))
			for _, piece := range quoted {
				_, after, found := strings.Cut(rest, piece)
				if !found {
					t.Errorf("the page quotes what is not printed there: %s", piece)
					continue
				}
				rest = after
			}
		})
	}
}

// examplesOf returns a page's code, and the pieces of output that it quotes. An ellipsis stands for anything.
func examplesOf(page string) (script string, quoted []string) {
	for _, at := range example.FindAllStringSubmatchIndex(page, -1) {
		// Blank lines make the script's line numbers those of the page.
		script += strings.Repeat("\n", strings.Count(page[:at[0]], "\n")-strings.Count(script, "\n"))
		script += "# %%\n" + page[at[2]:at[3]]
		if at[4] < 0 {
			continue
		}
		for _, piece := range strings.FieldsFunc(page[at[4]:at[5]], func(r rune) bool { return r == '\n' || r == '…' }) {
			quoted = append(quoted, essence(piece))
		}
	}
	return script, quoted
}

// fleeting matches what differs in every run: a run's id, and an address.
var fleeting = regexp.MustCompile(`\d{8}T\d{6}Z-\w{8}|@0x[0-9a-f]+`)

// essence drops what is fleeting, and the amount of white space, since a page may wrap a line or narrow a table.
func essence(text string) string {
	return strings.Join(strings.Fields(fleeting.ReplaceAllString(text, "?")), " ")
}
