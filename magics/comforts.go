package magics

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ulplab/inspector/view"
	"ulplab/internal/notify"
	"ulplab/internal/suggest"
	"ulplab/magics/lang"
	"ulplab/numeric/gemm"
)

func comforts() family {
	return family{title: "The usual comforts", magics: []magic{{
		name:     "%help",
		summary:  "describe a magic, a function, a kernel or a variable",
		help:     "Without a name it lists the magics. `%help functions` lists the functions, and `%help syntax` says how magics read their arguments.",
		examples: []string{"%help", "%help compare", "%help fma"},
		command:  helpCmd{},
		local:    true,
	}, {
		name:     "%who",
		summary:  "list the variables",
		examples: []string{"%who"},
		command:  whoCmd{},
	}, {
		name:     "%time",
		summary:  "run a line, and say how long it took",
		help:     "This is one run by the host's clock. Time spent in the emulator says nothing of a GPU's.",
		examples: []string{"%time total = sum(range(1000))"},
		command:  timeCmd{},
		local:    true,
		verbatim: true,
	}, {
		name:     "%%time",
		summary:  "run a cell, and say how long it took",
		examples: []string{"%%time\ntotal = sum(range(1000))"},
		command:  timeCellCmd{},
		local:    true,
	}, {
		name:     "%reset",
		summary:  "forget variables",
		help:     "Without names it forgets them all, and releases the devices that cells have opened.",
		examples: []string{"%reset"},
		command:  resetCmd{},
	}}}
}

type helpCmd struct {
	Name string `arg:"" optional:"" complete:"topics" help:"A magic, a function, a kernel or a variable."`
}

func (cmd *helpCmd) run(c *call) (result, error) {
	var doc view.Doc
	switch cmd.Name {
	case "":
		return result{value: Commands(), view: overview()}, nil
	case "functions":
		doc = view.New(view.Plain, "These functions are built in.")
		doc.Add(c.functionTable())
		return result{view: doc}, nil
	case "syntax":
		doc = view.New(view.Plain, "All magics read their arguments in one way.")
		doc.Add(paragraphs(conventions)...)
		return result{view: doc}, nil
	}
	for _, name := range []string{cmd.Name, "%" + cmd.Name, "%%" + cmd.Name} {
		if m, err := findMagic(name); err == nil {
			return result{view: newGrammar(m).help(c.command)}, nil
		}
	}
	if doc, ok := c.describe(cmd.Name); ok {
		return result{view: doc}, nil
	}
	if doc, ok := describeKernel(cmd.Name); ok {
		return result{view: doc}, nil
	}
	hint := suggest.Hint(strings.TrimLeft(cmd.Name, "%"), slices.Concat(topics(), gemm.Names(), c.interp.Builtins(), c.interp.Globals()))
	if hint == "" {
		hint = "; %help lists the magics, and %help functions the functions"
	}
	return result{}, fmt.Errorf("there is no help on %q%s", cmd.Name, hint)
}

func topics() []string {
	names := []string{"functions", "syntax"}
	for _, name := range magicNames() {
		names = append(names, strings.TrimLeft(name, "%"))
	}
	return names
}

type whoCmd struct{}

type variable struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

func (*whoCmd) run(c *call) (result, error) {
	variables := []variable{}
	table := view.Table{Columns: []string{"name", "type", "value"}}
	for _, name := range c.interp.Globals() {
		v, _ := c.interp.Get(name)
		text := brief(v)
		variables = append(variables, variable{name, lang.TypeName(v), text})
		table.Add(view.Code(name), lang.TypeName(v), view.Code(text))
	}
	doc := view.New(view.Plain, "%s defined.", view.Count(len(variables), "variable is", "variables are"))
	if len(variables) > 0 {
		doc.Add(table)
	}
	return result{value: variables, view: doc}, nil
}

type timeCmd struct {
	Code string `arg:"" help:"A statement, an expression or another magic."`
}

func (cmd *timeCmd) run(c *call) (result, error) { return timeCode(c, cmd.Code) }

type timeCellCmd struct{}

func (*timeCellCmd) run(c *call) (result, error) { return timeCode(c, c.paddedBody()) }

func timeCode(c *call, code string) (result, error) {
	start := time.Now()
	v, err := c.runCode(c.ctx, code)
	elapsed := time.Since(start)
	if err == nil && !c.kept {
		err = c.showValue(c.ctx, v)
	}
	if err != nil {
		return result{}, err
	}
	rounded := elapsed
	for unit := time.Duration(10); elapsed >= 100*unit; unit *= 10 {
		rounded = elapsed.Round(unit)
	}
	timing := struct {
		Seconds float64 `json:"seconds"`
	}{elapsed.Seconds()}
	return result{value: timing, view: view.New(view.Plain, "That took %s on this computer.", view.Bold(rounded.String()))}, nil
}

type resetCmd struct {
	Names []string `arg:"" optional:"" complete:"variables" help:"The variables to forget."`
	Force bool     `short:"f" hidden:"" help:"IPython's flag for not asking. Nothing is ever asked."`
}

func (cmd *resetCmd) run(c *call) (result, error) {
	names := cmd.Names
	for _, name := range names {
		if _, ok := c.interp.Get(name); !ok {
			return result{}, fmt.Errorf("there is no variable %s, so none was forgotten%s", name, suggest.Hint(name, c.interp.Globals()))
		}
	}
	if len(names) == 0 {
		names = c.interp.Globals()
		if err := c.Close(); err != nil {
			notify.Warnf(c.ctx, "%v", err)
		}
	}
	for _, name := range names {
		c.interp.Delete(name)
	}
	return result{value: names, view: view.New(view.Plain, "Forgot %s.", view.Count(len(names), "variable"))}, nil
}
