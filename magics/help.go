package magics

//go:generate go test -run TestReference -update

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"ulplab/inspector/view"
	"ulplab/magics/lang"
)

// help describes a magic, or the part of it that was chosen, as it is typed in a cell or else in a shell.
func (g *grammar) help(asCommand bool) view.Doc {
	doc := view.New(view.Plain, "%s: %s.", view.Code(g.name), g.summary)
	if g.chosen != g.root {
		doc = view.New(view.Plain, "%s: %s", view.Code(typed(g.chosen, false)), g.chosen.Help)
	}
	doc.Add(g.manual(asCommand)...)
	return doc
}

func (g *grammar) manual(asCommand bool) []view.Block {
	blocks := []view.Block{view.Source("", strings.Join(usage(g.chosen, asCommand), "\n"))}
	blocks = append(blocks, paragraphs(g.magic.help)...)
	blocks = append(blocks, arguments("", g.chosen)...)
	examples := slices.DeleteFunc(slices.Clone(g.examples), func(example string) bool {
		return g.chosen != g.root && !strings.Contains(example, typed(g.chosen, false))
	})
	for i, cell := range cellsOf(examples) {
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
func usage(node *kong.Node, asCommand bool) []string {
	var lines []string
	for _, child := range node.Children {
		lines = append(lines, usage(child, asCommand)...)
	}
	if lines != nil {
		return lines
	}
	name := typed(node, asCommand)
	if node.Parent != nil && node.Parent.DefaultCmd == node {
		name = typed(node.Parent, asCommand) + " [" + node.Name + "]"
	}
	for _, p := range node.Positional {
		name += " " + operandUsage(p)
	}
	if len(flagsOf(node)) > 0 {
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
	if f.Short != 0 {
		name = "-" + string(f.Short) + ", " + name
	}
	switch value := placeholder(f); {
	case f.IsBool():
		return name
	case f.IsSlice() && f.Tag.Sep > 0 && !strings.Contains(value, ","):
		return name + " " + value + ",..."
	default:
		return name + " " + value
	}
}

// placeholder stands for a flag's value: N for a whole number, X for any number, and so on.
func placeholder(f *kong.Flag) string {
	switch t := elementType(f.Value); {
	case f.PlaceHolder != "":
		return f.PlaceHolder
	case isFormat(t):
		return "FORMAT"
	case isNumber(t) && len(f.Name) == 1:
		return strings.ToUpper(f.Name)
	case t.Kind() == reflect.Float64:
		return "X"
	case isNumber(t):
		return "N"
	}
	return "NAME"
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
	if choices := choicesOf(v); len(choices) > 0 {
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
	"Each takes `--help`, and `--json`, which prints its result as an object with a `schema`. " +
	"`--save NAME` makes a run of an experiment, and `-o` or `--output` always names the file or the folder to write. " +
	"`r = %compare ...` keeps the result instead of showing it; its fields have their JSON names, and `r` alone shows it.\n\n" +
	"An operand is an expression or a file. Blanks part operands, except inside brackets and around an operator: " +
	"`x - 1` is one operand and `x -1` is two. Quote a path that has blanks. " +
	"`w.npy:bf16` names the format of a file that does not, `model.safetensors:NAME` picks a tensor, " +
	"and `w.bin:f32:64x32` reads raw bytes.\n\n" +
	"A flag that takes numbers or formats also takes expressions, as in `--sizes n,2*n`. " +
	"In any other flag, `{expression}` is filled in, as in `--save run-{seed}`, unless the value is quoted.\n\n" +
	"Exit codes: 0 success, 1 a check failed, 2 bad usage or input, 3 execution failed, 77 needs absent hardware. " +
	"In a cell, a failed check is a result to show, not an error."
