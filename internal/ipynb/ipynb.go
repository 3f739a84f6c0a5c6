// Package ipynb reads, runs and writes notebooks: Jupyter's files of format 4,
// and scripts whose cells are separated by "# %%".
//
// What it does not know of a notebook, it keeps.
package ipynb

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"ulplab/internal/limit"
	"ulplab/kernel"
)

// A Notebook is a list of cells.
type Notebook struct {
	Cells    []*Cell
	Metadata map[string]any // numbers in it are json.Number

	minor int // of the format
	rest  object
}

// A CellType says what a cell holds.
type CellType string

// The types of cell.
const (
	Code     CellType = "code"
	Markdown CellType = "markdown"
	Raw      CellType = "raw"
)

// A Cell is code with its outputs, or text.
type Cell struct {
	Type     CellType
	ID       string
	Source   string
	Metadata map[string]any
	Count    int // the number in its prompt; 0 if it has not run
	Outputs  []*Output
	Line     int // where Source starts in a script; 0 in a notebook

	rest object
}

// An OutputType says which fields of an Output are in use.
type OutputType string

// The types of output.
const (
	Stream  OutputType = "stream"         // Stream and Text
	Display OutputType = "display_data"   // Data and Metadata
	Result  OutputType = "execute_result" // Data, Metadata and Count
	Error   OutputType = "error"          // Failure
)

// An Output is one thing that a cell showed.
type Output struct {
	Type     OutputType
	Stream   kernel.Stream
	Text     string
	Data     kernel.Data // as in a file: text is a string, and an image a string in base64
	Metadata map[string]any
	Count    int
	Failure  kernel.Failure

	rest object
}

// IsNotebook reports whether Read takes path for a notebook, not a script.
func IsNotebook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// Read reads a notebook, or a script if the name does not end in .ipynb.
func Read(path string) (*Notebook, error) {
	const growth = 8 // of the text, once it is parsed
	if info, err := os.Stat(path); err == nil {
		if err := limit.Matrix.Check("reading "+path, info.Size(), growth); err != nil {
			return nil, err
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	switch {
	case IsNotebook(path):
		nb, err := Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return nb, nil
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s is not text in UTF-8; give a notebook (.ipynb) or a script of cells", path)
	}
	return ParseScript(string(text)), nil
}

// HasTag reports whether the cell's metadata has a tag.
func (c *Cell) HasTag(tag string) bool {
	tags, _ := c.Metadata["tags"].([]any)
	return slices.ContainsFunc(tags, func(t any) bool { return t == tag })
}

// Attachment returns the file that a Markdown cell links to as "attachment:name", or nil.
func (c *Cell) Attachment(name string) kernel.Data {
	attachments, _ := c.rest["attachments"].(object)
	bundle, _ := attachments[name].(object)
	return joinBundle(bundle)
}

// identify gives each cell without an id one that comes from its source, so
// that a notebook made twice from a script differs only where the script does.
func (nb *Notebook) identify() {
	if nb.minor < minorWithIDs {
		return
	}
	taken, copies := map[string]bool{"": true}, map[string]int{}
	for _, c := range nb.Cells {
		taken[c.ID] = true
	}
	for _, c := range nb.Cells {
		if c.ID != "" {
			continue
		}
		for taken[c.ID] {
			sum := sha256.Sum256(fmt.Append(nil, copies[c.Source], ":", c.Source))
			c.ID = fmt.Sprintf("%x", sum[:4])
			copies[c.Source]++
		}
		taken[c.ID] = true
	}
}

// SetKernel names the kernel that Jupyter should open the notebook with. One of
// the same language that the notebook names already is kept.
func (nb *Notebook) SetKernel(name, displayName string, language kernel.Language) {
	nb.Metadata = merge(nb.Metadata, asStored(object{"language_info": language}))
	if old, _ := nb.Metadata["kernelspec"].(object); old["language"] != language.Name {
		nb.Metadata["kernelspec"] = object{"name": name, "display_name": displayName, "language": language.Name}
	}
}
