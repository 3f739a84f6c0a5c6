package magics

//go:generate go test -run TestReference -update

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"ulplab/inspector/render"
	"ulplab/inspector/view"
	"ulplab/magics/lang"
)

// help describes a magic, as it is typed in a cell or else as a subcommand.
func (g *grammar) help(asCommand bool) view.Doc {
	doc := view.New(view.Plain, "%s: %s.", view.Code(g.name), g.summary)
	doc.Add(g.manual(asCommand)...)
	return doc
}

func (g *grammar) manual(asCommand bool) []view.Block {
	name := g.name
	if asCommand {
		name = "ulplab " + name[1:]
	}
	blocks := []view.Block{view.Source("", strings.Join(usage(name, g.root), "\n"))}
	blocks = append(blocks, paragraphs(g.magic.help)...)
	blocks = append(blocks, arguments("", g.root)...)
	for i, cell := range cellsOf(g.examples) {
		listing := view.Source("python", cell)
		if i == 0 {
			listing.Title = "Examples"
		}
		blocks = append(blocks, listing)
	}
	return blocks
}

// cellsOf joins examples into cells. One with a cell magic has a cell to itself.
func cellsOf(examples []string) (cells []string) {
	for _, example := range examples {
		if last := len(cells) - 1; last >= 0 && !strings.HasPrefix(example, "%%") && !strings.HasPrefix(cells[last], "%%") {
			cells[last] += "\n" + example
		} else {
			cells = append(cells, example)
		}
	}
	return cells
}

// usage gives a line for each form of a command.
func usage(name string, node *kong.Node) []string {
	var lines []string
	for _, child := range node.Children {
		word := child.Name
		if child == node.DefaultCmd {
			word = "[" + word + "]"
		}
		lines = append(lines, usage(name+" "+word, child)...)
	}
	if lines != nil {
		return lines
	}
	for _, p := range node.Positional {
		name += " " + operandUsage(p)
	}
	for _, f := range flagsOf(node) {
		if f.Required {
			name += " " + flagUsage(f)
		}
	}
	if slices.ContainsFunc(flagsOf(node), func(f *kong.Flag) bool { return !f.Required }) {
		name += " [flags]"
	}
	return []string{name}
}

func operandUsage(p *kong.Value) string {
	name := strings.ToUpper(p.Name)
	if p.IsSlice() {
		name += "..."
	}
	if !p.Required {
		return "[" + name + "]"
	}
	return name
}

func flagUsage(f *kong.Flag) string {
	name := "--" + f.Name
	if f.Tag.Negatable != "" {
		name = "--[no-]" + f.Name
	}
	if f.Short != 0 {
		name = "-" + string(f.Short) + ", " + name
	}
	switch {
	case isSwitch(f):
		return name
	case f.PlaceHolder != "":
		return name + " " + f.PlaceHolder
	case f.IsSlice() && f.Tag.Sep > 0:
		return fmt.Sprintf("%s %s%c...", name, strings.ToUpper(strings.TrimSuffix(f.Name, "s")), f.Tag.Sep)
	}
	return name + " " + strings.ToUpper(f.Name)
}

// arguments gives a table of a command's own operands and flags, and one for each subcommand.
func arguments(title string, node *kong.Node) []view.Block {
	table := view.Table{Title: title, Columns: []string{"argument", "meaning"}}
	for _, p := range node.Positional {
		table.Add(view.Code(strings.ToUpper(p.Name)), meaning(p))
	}
	for _, f := range node.Flags {
		if !f.Hidden && f.Name != "json" { // which every line magic has
			table.Add(view.Code(flagUsage(f)), meaning(f.Value))
		}
	}
	var blocks []view.Block
	switch {
	case len(table.Rows) > 0:
		blocks = append(blocks, table)
	case title != "":
		blocks = append(blocks, view.Note{Text: view.Bold(title)})
	}
	for _, child := range node.Children {
		blocks = append(blocks, arguments(child.Name+": "+child.Help, child)...)
	}
	return blocks
}

func meaning(v *kong.Value) view.Text {
	text := v.Help
	if choices := slices.DeleteFunc(v.EnumSlice(), func(s string) bool { return s == "" }); len(choices) > 0 {
		text += " One of `" + strings.Join(choices, "`, `") + "`."
	}
	if v.Default != "" {
		text += " Default `" + v.Default + "`."
	}
	return prose(text)
}

// paragraphs sets help text, whose paragraphs are parted by empty lines.
func paragraphs(text string) []view.Block {
	var blocks []view.Block
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if strings.TrimSpace(paragraph) != "" {
			blocks = append(blocks, view.Note{Text: prose(paragraph)})
		}
	}
	return blocks
}

// prose sets what stands between backquotes as code.
func prose(text string) view.Text {
	var parts []any
	for i, part := range strings.Split(strings.Join(strings.Fields(text), " "), "`") {
		if i%2 == 1 {
			parts = append(parts, view.Code(part))
		} else {
			parts = append(parts, part)
		}
	}
	return view.Join(parts...)
}

// overview lists the magics by family.
func overview() view.Doc {
	doc := view.New(view.Plain, "ulplab runs Python's syntax with IEEE 754's arithmetic, and %d magics.", len(allMagics()))
	table := view.Table{Columns: []string{"for", "magic", "what it does"}}
	title := ""
	for _, f := range families() {
		for _, m := range f.magics {
			heading := ""
			if f.title != title {
				heading, title = f.title, f.title
			}
			table.Add(view.Bold(heading), view.Code(m.name), prose(m.summary))
		}
	}
	doc.Add(table)
	doc.Add(paragraphs("`%help NAME` describes a magic or a function, and `%help functions` lists the functions. " +
		"Tab completes, and Shift-Tab explains.")...)
	return doc
}

// functionTable lists the builtins that have help.
func (s *Shell) functionTable() view.Table {
	table := view.Table{Columns: []string{"function", "what it does"}}
	for _, name := range s.interp.Builtins() {
		if b, ok := s.interp.Builtin(name).(*lang.Builtin); ok {
			signature, doc := s.interp.Doc(b)
			table.Add(view.Code(signature), prose(doc))
		}
	}
	return table
}

const conventions = "Every line magic is also a subcommand: `%compare --sizes 4` in a cell is `ulplab compare --sizes 4` in a shell. " +
	"Each takes `--json`, which prints its result for programs, and `--help`. " +
	"`r = %compare ...` keeps the result instead of showing it; its fields have their JSON names, and `r` alone shows it.\n\n" +
	"An operand is an expression or a file. Blanks part operands, except inside brackets and around an operator: " +
	"`x - 1` is one operand and `x -1` is two. Quote a path that has blanks. " +
	"`w.npy:bf16` names the format of a file that does not, `model.safetensors:NAME` picks a tensor, " +
	"and `w.bin:f32:64x32` reads raw bytes.\n\n" +
	"A flag that takes numbers or formats also takes expressions, as in `--sizes n,2*n`. " +
	"In any other flag, `{expression}` is filled in, as in `--save run-{seed}`, unless the value is quoted.\n\n" +
	"Exit codes: 0 success, 1 a check failed, 2 bad usage or input, 3 execution failed, 77 needs absent hardware. " +
	"In a cell, a failed check is a result to show, not an error."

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
