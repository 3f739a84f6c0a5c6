package magics

import (
	"errors"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"ulplab/experiment/explain"
	"ulplab/inspector"
	"ulplab/inspector/view"
	"ulplab/magics/lang"
	"ulplab/numeric"
	"ulplab/numeric/anatomy"
	"ulplab/numeric/matrix"
	"ulplab/numeric/tensor"
)

func bitsMagic() magic {
	return magic{
		name:    "%bits",
		summary: "show how a number is stored",
		help: "Shows the sign, exponent and fraction, the exact decimal value, both neighbours, the ULP and the error of the conversion. " +
			"Several numbers or formats are set side by side.\n\n" +
			"A literal such as `0.1`, `0x1.8p3` or `1/3` is rounded once, from its text, to each format. " +
			"Anything else is evaluated first. A matrix is shown as by `%show --values --bits`.",
		examples: []string{"%bits f32(0.1)", "%bits 0.1 --formats f32,f16,bf16,e4m3", "%bits 0.1 + 0.2 0.3", "%bits 0x7fc00001 --decode --formats f32"},
		command:  bitsCommand{},
	}
}

type bitsCommand struct {
	Numbers  []operand        `arg:"" complete:"variables" help:"Numbers or expressions."`
	Formats  []numeric.Format `short:"f" aliases:"format" placeholder:"FORMAT" help:"The formats to round to. By default a number's own, or f64."`
	Rounding *numeric.Mode    `placeholder:"MODE" help:"nearest, away, zero, up, down, odd or stochastic."`
	Seed     uint64           `help:"The seed of stochastic rounding."`
	Saturate bool             `help:"Give the largest finite value in place of an overflow."`
	Decode   bool             `help:"Read each number as a bit pattern, such as 0x3f800000."`
}

// mostEncodings is how many rows of bits make a picture that can still be read.
const mostEncodings = 256

func tooManyRows(n int) error {
	return fmt.Errorf("%d rows of bits are over the limit of %d; make a matrix of the numbers and use %%show --bits", n, mostEncodings)
}

func (b *bitsCommand) run(c *call) (result, error) {
	if f, literal, ok := b.conversion(c); ok {
		b.Numbers, b.Formats = []operand{literal}, []numeric.Format{f}
	}
	inputs, m, err := c.inputs(b.Numbers)
	if err != nil {
		return result{}, err
	}
	r := numeric.Rounder{Mode: c.interp.Rounding(), Saturate: b.Saturate, Random: b.Seed}
	if b.Rounding != nil {
		r.Mode = *b.Rounding
	}
	if m != nil {
		return b.showMatrix(c, m, r)
	}
	if n := len(inputs) * max(len(b.Formats), 1); n > mostEncodings {
		return result{}, tooManyRows(n)
	}
	shown := anatomy.NewBits()
	for i, in := range inputs {
		formats := b.Formats
		if len(formats) == 0 && in.Typed() {
			formats = []numeric.Format{in.Number.Format}
		} else if len(formats) == 0 {
			formats = []numeric.Format{numeric.F64}
		}
		for _, f := range formats {
			source := in
			if b.Decode {
				if source, err = b.decode(in, f); err != nil {
					return result{}, err
				}
			}
			r.To, r.Random = f, numeric.Random(b.Seed, uint64(i))
			shown.Rows = append(shown.Rows, anatomy.Encode(source, r))
		}
	}
	doc := inspector.Bits(shown)
	if text := inputs[0].Text; !b.Decode && !shown.Rows[0].Format.IsInt() && isCode(text) {
		doc.Add(view.Notef(view.Info, "%s was read as an integer; to read it as a bit pattern, add %s.", view.Code(text), view.Code("--decode")))
	}
	return result{value: shown, view: doc}, nil
}

// conversion sees through a lone operand such as f32(0.1), whose error would be lost if it were evaluated.
func (b *bitsCommand) conversion(c *call) (_ numeric.Format, literal operand, ok bool) {
	name, rest, _ := strings.Cut(b.Numbers[0].text, "(")
	text, closed := strings.CutSuffix(rest, ")")
	v, isVariable := c.interp.Get(name)
	if !isVariable {
		v = c.interp.Builtin(name)
	}
	f, isFormat := v.(numeric.Format)
	literal = operand{text: text}
	_, isLiteral := c.literal(literal)
	isLiteral = isLiteral && !strings.Contains(text, "/") // f32(1/3) divides in f64 first
	return f, literal, closed && isFormat && !f.IsInt() && isLiteral && len(b.Numbers) == 1 && len(b.Formats) == 0
}

func isCode(text string) bool {
	_, isInteger := new(big.Int).SetString(text, 0)
	return isInteger && (strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0b"))
}

func (b *bitsCommand) decode(in anatomy.Input, f numeric.Format) (anatomy.Input, error) {
	switch x := in.Exact; {
	case len(b.Formats) == 0:
		return in, errors.New("a bit pattern means nothing without a format; add one, as in --formats f32")
	case x == nil || !x.IsInt() || x.Sign() < 0 || x.Num().BitLen() > f.Width():
		return in, fmt.Errorf("%s is not a bit pattern of %s; give an integer from 0 to %#x", in.Text, f, ^uint64(0)>>(64-f.Width()))
	}
	return anatomy.OfNumber(in.Text, f.FromBits(in.Exact.Num().Uint64())), nil
}

func (b *bitsCommand) showMatrix(c *call, m *matrix.Matrix, r numeric.Rounder) (_ result, err error) {
	if len(b.Numbers) > 1 || len(b.Formats) > 1 || b.Decode {
		return result{}, errors.New("a matrix is shown alone and in one format; pick out elements, as in A[0, 0], or use %show --bits")
	}
	if len(b.Formats) == 1 {
		r.To = b.Formats[0]
		if m, err = m.Convert(c.ctx, r); err != nil {
			return result{}, err
		}
	}
	return (&showCommand{Matrix: b.Numbers[0], Values: true, Bits: true}).show(c, tensor.Of(m))
}

// inputs reads operands as numbers that are yet to be rounded. A list gives its
// items. If an operand is a matrix of more than one element, it returns that instead.
func (c *call) inputs(operands []operand) (inputs []anatomy.Input, _ *matrix.Matrix, _ error) {
	for _, o := range operands {
		if in, ok := c.literal(o); ok {
			inputs = append(inputs, in)
			continue
		}
		v, roundedIn, err := o.watchedValue(c)
		if err != nil {
			return nil, nil, err
		}
		if m, ok := v.(*matrix.Matrix); ok && m.Len() != 1 {
			return nil, m, nil
		}
		more, err := inputsOf(o, v, mostEncodings, tooManyRows)
		if err != nil {
			return nil, nil, err
		}
		inputs = append(inputs, alreadyRounded(more, roundedIn)...)
	}
	return inputs, nil, nil
}

// watchedValue evaluates an operand, and also returns the narrowest format in which that rounded, if any did.
func (o operand) watchedValue(c *call) (_ lang.Value, roundedIn numeric.Format, _ error) {
	if _, isVariable := c.interp.Get(o.text); !isVariable && !o.quoted {
		step := func(op explain.Op) *explain.History {
			f := op.Result.Format
			if op.Flags&numeric.Inexact != 0 && (roundedIn == numeric.Format{} || f.Precision() < roundedIn.Precision()) {
				roundedIn = f
			}
			return nil
		}
		outcome, err := c.interp.Observe(c.ctx, "", o.text, lang.Observer{Step: step, Lost: func(string) {}})
		if slices.Contains([]string{"pi", "e", "tau"}, strings.TrimPrefix(o.text, "-")) {
			roundedIn = numeric.F64
		}
		if _, isTensor := outcome.Value.(*tensor.Tensor); err == nil && outcome.Value != nil && !isTensor {
			return outcome.Value, roundedIn, nil
		}
	}
	v, err := o.value(c) // which also knows files, and how to word the error
	return v, numeric.Format{}, err
}

// alreadyRounded marks inputs as rounded in a format. Of a list, it marks those that are not short in binary,
// since which item the rounding went into is not known.
func alreadyRounded(inputs []anatomy.Input, f numeric.Format) []anatomy.Input {
	for i, in := range inputs {
		if !in.Typed() {
			continue
		}
		if significand, _ := in.Number.Significand(); len(inputs) == 1 || bits.TrailingZeros64(significand) < in.Number.Format.Precision()/2 {
			inputs[i].RoundedIn = f
		}
	}
	return inputs
}

// literal takes an operand as it is written, if it spells a number. A variable may be called inf.
func (c *call) literal(o operand) (anatomy.Input, bool) {
	_, isVariable := c.interp.Get(o.text)
	in, ok := anatomy.Literal(o.text)
	return in, ok && !isVariable
}

// inputsOf reads an operand's value as a number or a list of numbers. A list of
// more than most gets the error of tooMany, since an Input takes far more memory than an item.
func inputsOf(o operand, v lang.Value, most int, tooMany func(n int) error) ([]anatomy.Input, error) {
	if err := refuseDecimal(o.text, v); err != nil {
		return nil, err
	}
	if in, ok := inputOf(o.text, v); ok {
		return []anatomy.Input{in}, nil
	}
	items, err := lang.As[[]lang.Value](v)
	if isTooLarge(err) {
		return nil, err
	}
	if kind := lang.TypeName(v); kind == "str" || kind == "dict" || err != nil || len(items) == 0 {
		return nil, fmt.Errorf("%s is not a number (its type is %s); give a number, such as 0.1 or f32(x)", o, lang.TypeName(v))
	}
	if len(items) > most {
		return nil, tooMany(len(items))
	}
	inputs := make([]anatomy.Input, len(items))
	for i, item := range items {
		var ok bool
		inputs[i], ok = inputOf(lang.Str(item), item)
		if !ok {
			return nil, fmt.Errorf("item %d of %s is not a number (its type is %s); give a list of numbers", i, o, lang.TypeName(item))
		}
	}
	return inputs, nil
}

func inputOf(text string, v lang.Value) (anatomy.Input, bool) {
	switch v := v.(type) {
	case numeric.Number:
		return anatomy.OfNumber(text, v), true
	case float64:
		return anatomy.OfNumber(text, numeric.FromFloat64(v)), true
	case int:
		return anatomy.OfRat(text, big.NewRat(int64(v), 1)), true
	case *big.Int:
		return anatomy.OfRat(text, new(big.Rat).SetInt(v)), true
	case *big.Rat:
		return anatomy.OfRat(text, v), true
	case string:
		return anatomy.Literal(v)
	case *matrix.Matrix:
		if v.Len() == 1 {
			return anatomy.OfNumber(text, v.At(0, 0)), true
		}
	}
	return anatomy.Input{}, false
}
