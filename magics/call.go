package magics

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"

	"github.com/tidwall/gjson"

	"context"
	"errors"
	"fmt"
	"strings"

	"ulplab/inspector/view"
	"ulplab/kernel"
)

// A call is one use of a magic.
type call struct {
	*Shell
	ctx   context.Context
	magic magic
	words []word
	kept  bool // its result is assigned to a variable
	json  bool // its result is printed as JSON

	unrecorded bool // no notebook keeps its outputs

	schema string // what its JSON is called, unless that says so itself

	body     string // of a cell magic: all that follows its line
	bodyLine int    // the number of the body's first line in the cell
}

// newCall looks up the magic that line starts with, and splits its arguments.
func (s *Shell) newCall(ctx context.Context, line string) (*call, error) {
	name, rest := cutName(line)
	m, err := findMagic(name)
	if err != nil {
		return nil, err
	}
	words, err := m.split(rest)
	if err != nil {
		return nil, usageError(m.name, err)
	}
	return &call{Shell: s, ctx: ctx, magic: m, words: words}, nil
}

func cutName(line string) (name, rest string) {
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], line[end:]
	}
	return line, ""
}

// args returns the arguments as they were given, without their quotes.
func (c *call) args() []string {
	args := make([]string, len(c.words))
	for i, w := range c.words {
		args[i] = w.text
	}
	return args
}

// invoke parses the arguments, runs the command, and shows its result unless that is kept.
func (c *call) invoke() (result, error) {
	g := newGrammar(c.magic)
	command, err := g.parse(c)
	if errors.Is(err, errHelp) {
		c.screen.show(g.help(c.command), nil)
		return result{}, nil
	} else if err != nil {
		return result{}, usageError(typed(g.chosen, c.command), err)
	}
	c.json, c.schema = g.common.JSON, "ulplab."+strings.ReplaceAll(strings.TrimLeft(typed(g.chosen, false), "%"), " ", ".")+"/1"
	r, err := c.perform(command)
	switch {
	case err != nil:
		return result{}, err
	case c.json:
		text, err := r.json()
		c.screen.clearProgress()
		c.screen.Stream(kernel.Stdout, string(text))
		return r, cmp.Or(err, r.strict)
	case (!c.kept || r.strict != nil) && !isEmpty(r.view):
		shown := r
		shown.view = c.withOwnNames(r.view, strings.Join(c.args(), " "))
		c.screen.send(c.screen.out.Display, shown)
	case r.metadata != nil && !c.unrecorded: // the notebook keeps it all the same
		brief := r
		brief.view.Blocks = nil
		c.screen.send(c.screen.out.Display, brief)
	}
	return r, r.strict
}

// run runs a command, and adds to its result what the declaration says of it.
func (c *call) run(command runnable) (result, error) {
	r, err := command.run(c)
	r.local, r.schema = r.local || c.magic.local, c.schema
	return r, err
}

// json gives what --json prints. A struct that has no schema of its own starts with the magic's.
func (r result) json() ([]byte, error) {
	data, err := indentedJSON(r.value)
	fields, isObject := bytes.CutPrefix(data, []byte("{\n"))
	if isObject && r.schema != "" && reflect.TypeOf(r.value).Kind() != reflect.Map && !gjson.GetBytes(data, "schema").Exists() {
		data = fmt.Appendf(nil, "{\n  \"schema\": %q,\n%s", r.schema, fields)
	}
	return data, err
}

func isEmpty(doc view.Doc) bool { return len(doc.Headline.Spans) == 0 && len(doc.Blocks) == 0 }

// paddedBody returns a cell magic's body with empty lines before it, so that
// its lines have the numbers that they have in the cell.
func (c *call) paddedBody() string { return strings.Repeat("\n", c.bodyLine-1) + c.body }

func indentedJSON(value any) ([]byte, error) {
	if err := roomForJSON(value); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
