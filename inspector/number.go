package inspector

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"ulplab/inspector/view"
	"ulplab/numeric"
)

// Number is the view of a number that ends a cell: its value, format and bits on one line.
func Number(n numeric.Number) view.Doc {
	line := view.Join(view.Bold(n), "  ", view.Toned(view.Muted, n.Format.String()+" "+n.Hex()), "  ", bitFields(n))
	return view.Doc{Blocks: []view.Block{view.Note{Text: view.Code(line).WithHover("exactly " + exactDigits(n))}}}
}

// A bitField is a run of a code's binary digits.
type bitField struct {
	name   string
	digits string
	tone   view.Tone
}

// splitBits cuts a code into its fields, leaving out those that the format lacks.
func splitBits(n numeric.Number) []bitField {
	f, digits := n.Format, n.Binary()
	if f.IsInt() {
		return []bitField{{"integer", digits, view.Fraction}}
	}
	pad := len(digits) - f.PadBits()
	fraction := pad - f.FracBits()
	exponent := fraction - f.ExpBits()
	var fields []bitField
	for _, field := range []bitField{
		{"sign", digits[:exponent], view.Sign}, {"exponent", digits[exponent:fraction], view.Exponent},
		{"fraction", digits[fraction:pad], view.Fraction}, {"ignored", digits[pad:], view.Muted},
	} {
		if field.digits != "" {
			fields = append(fields, field)
		}
	}
	return fields
}

// bitFields shows a number's sign, exponent and fraction, in colour and with spaces between them.
func bitFields(n numeric.Number) view.Text {
	var t view.Text
	for i, field := range splitBits(n) {
		if i > 0 {
			field.digits = " " + field.digits
		}
		t.Spans = append(t.Spans, view.Span{Text: field.digits, Tone: field.tone, Code: true})
	}
	return t
}

// exactDigits spells every digit of n, with an exponent in place of a long run of zeros.
func exactDigits(n numeric.Number) string {
	text := n.Exact()
	unsigned := strings.TrimPrefix(text, "-")
	digits := strings.TrimLeft(unsigned, "0.")
	if zeros := len(unsigned) - len(digits) - 2; zeros > 7 && n.IsFinite() {
		return fmt.Sprintf("%s%s.%se-%d", text[:len(text)-len(unsigned)], digits[:1], digits[1:], zeros+1)
	}
	return text
}

// exactWithin spells n exactly if that takes at most room characters, and else cuts its digits short with an ellipsis.
func exactWithin(n numeric.Number, room int) string {
	text := exactDigits(n)
	if len(text) <= room {
		return text
	}
	digits, exponent, found := strings.Cut(text, "e")
	whole, _, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	switch {
	case found:
		exponent = "e" + exponent
	case len(whole) > room-4:
		sign := digits[:strings.Index(digits, whole)]
		digits, exponent = sign+whole[:1]+"."+whole[1:], fmt.Sprintf("e+%d", len(whole)-1)
	}
	return digits[:min(len(digits), room-1-len(exponent))] + "…" + exponent
}

// roughly spells x to so many digits, at any magnitude.
func roughly(x *big.Rat, digits int) string {
	return new(big.Float).SetPrec(64).SetRat(x).Text('g', digits)
}

func superscript(n int) string {
	return strings.Map(func(r rune) rune {
		return []rune("⁻⁰¹²³⁴⁵⁶⁷⁸⁹")[strings.IndexRune("-0123456789", r)]
	}, strconv.Itoa(n))
}

// twoTo spells 2 to the power e.
func twoTo(e int) string { return "2" + superscript(e) }

// landmark spells a value briefly: exactly if that is short, else as a power of two if it is one, else to 4 digits.
func landmark(x float64) string {
	if text := strconv.FormatFloat(x, 'f', -1, 64); len(text) <= 8 {
		return text
	}
	switch fraction, e := math.Frexp(x); fraction {
	case 0.5:
		return twoTo(e - 1)
	case -0.5:
		return "-" + twoTo(e-1)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

// applies reports whether n is a number, and not the zero Number that results use for null.
func applies(n numeric.Number) bool { return n != numeric.Number{} }
