package magics

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"ulplab/inspector"
	"ulplab/numeric"
	"ulplab/numeric/anatomy"
	"ulplab/numeric/matrix"
)

func numberlineMagic() magic {
	return magic{
		name:    "%numberline",
		summary: "draw a format's values, and where a number is rounded to",
		help: "Draws the values of a floating-point format, with its subnormals and its gaps. " +
			"Given numbers, it marks them, and shows where each rounding mode sends them. A literal is taken exactly as it is written.\n\n" +
			"With no format and no number it gives the table of `%formats`.",
		examples: []string{"%numberline e4m3", "%numberline Format(exp=3, frac=2) 2.75", "%numberline f32 0.1", "%numberline f16 --from 2040 --to 2060"},
		command:  numberlineCommand{},
	}
}

type numberlineCommand struct {
	Operands []operand `arg:"" optional:"" name:"format-and-numbers" complete:"formats and variables" help:"A format, and numbers to place in it. By default the format is the first number's own, or f64."`
	Format   operand   `short:"f" placeholder:"FORMAT" complete:"formats and variables" help:"Another way to give the format."`
	From     float64   `help:"The left end of the line."`
	To       float64   `help:"The right end of the line."`
}

// mostPlaced is how many numbers one line has room for.
const mostPlaced = 16

func tooManyPlaced(n int) error {
	return fmt.Errorf("%d numbers are too many for one line; give at most %d", n, mostPlaced)
}

func (n *numberlineCommand) run(c *call) (result, error) {
	if len(n.Operands) == 0 && !n.Format.given() {
		return new(formatsCommand).run(c)
	}
	if span := n.From != 0 || n.To != 0; span && (n.From >= n.To || math.IsNaN(n.From+n.To) || math.IsInf(n.From, 0) || math.IsInf(n.To, 0)) {
		return result{}, fmt.Errorf("a line cannot run from %v to %v; give a finite --from that is less than --to", n.From, n.To)
	}
	f, inputs, err := n.read(c)
	switch {
	case errors.Is(err, errDecimal):
		return n.runDecimal(c)
	case err != nil:
		return result{}, err
	case f.IsInt():
		return result{}, notFloat(f)
	case len(inputs) > mostPlaced:
		return result{}, tooManyPlaced(len(inputs))
	}
	line := anatomy.NewNumberLine(f, inputs...)
	return result{value: line, view: inspector.NumberLine(line, n.From, n.To)}, nil
}

// read sorts the operands into a format and numbers, in whichever order they came.
func (n *numberlineCommand) read(c *call) (f numeric.Format, inputs []anatomy.Input, err error) {
	var none numeric.Format
	operands := n.Operands
	if n.Format.given() {
		operands = slices.Concat([]operand{n.Format}, operands)
	}
	for _, o := range operands {
		g, more, err := c.formatOrInputs(o)
		switch {
		case err != nil:
			return f, nil, err
		case g != none && f != none:
			return f, nil, fmt.Errorf("a line shows one format, not %s and %s; use %%numberline once for each, or %%formats", f, g)
		case g != none:
			f = g
		}
		inputs = append(inputs, more...)
	}
	if f == none {
		f = numeric.F64
		if inputs[0].Typed() {
			f = inputs[0].Number.Format
		}
	}
	return f, inputs, nil
}

func notFloat(f numeric.Format) error {
	return fmt.Errorf("%s is an integer format, whose values are all 1 apart; give a floating-point format, such as f16", f)
}

func formatsMagic() magic {
	return magic{
		name:     "%formats",
		summary:  "tabulate the range, precision and epsilon of formats",
		help:     "Lists every built-in floating-point format, or the ones that are given, and draws their ranges to one scale.",
		examples: []string{"%formats", "%formats f16 bf16 Format(exp=6, frac=9)"},
		command:  formatsCommand{},
	}
}

type formatsCommand struct {
	Formats []numeric.Format `arg:"" optional:"" help:"The formats to compare, with blanks or commas between them."`
}

func (f *formatsCommand) run(*call) (result, error) {
	formats := f.Formats
	if len(formats) == 0 {
		formats = slices.DeleteFunc(slices.Clone(numeric.Formats()), numeric.Format.IsInt)
	}
	if i := slices.IndexFunc(formats, numeric.Format.IsInt); i >= 0 {
		return result{}, notFloat(formats[i])
	}
	table := anatomy.Tabulate(formats)
	return result{value: table, view: inspector.Formats(table)}, nil
}

// formatOrInputs reads an operand that is either a format or some numbers.
func (c *call) formatOrInputs(o operand) (f numeric.Format, inputs []anatomy.Input, err error) {
	if _, isVariable := c.interp.Get(o.text); !isVariable {
		if f, err := numeric.Lookup(o.text); err == nil {
			return f, nil, nil
		}
	}
	if in, ok := c.literal(o); ok {
		return f, []anatomy.Input{in}, nil
	}
	v, roundedIn, err := o.watchedValue(c)
	if err != nil {
		return f, nil, err
	}
	switch v := v.(type) {
	case numeric.Format:
		return v, nil, nil
	case *matrix.Matrix:
		if v.Len() != 1 {
			return f, nil, errors.New("a matrix has no one place on a line; pick out an element, as in A[0, 0], or use %plot --hist")
		}
	}
	inputs, err = inputsOf(o, v, mostPlaced, tooManyPlaced)
	return f, alreadyRounded(inputs, roundedIn), err
}
