package matio

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/width"

	"ulplab/internal/notify"
	"ulplab/numeric"
)

// Spellings beyond those of [numeric.Rounder.Parse], from C runtimes, R, Julia, YAML and spreadsheets.
var spellings = sync.OnceValue(func() (s struct {
	nan, inf, grouped *regexp.Regexp
	signs             *strings.Replacer
}) {
	s.nan = regexp.MustCompile(`^([qs.]?nan([qs]|16|32|64|\(\w*\))?|1[.,]#([qs]nan|ind)0*|#?n/?a|<na>|#num!|null|none|missing)$`)
	s.inf = regexp.MustCompile(`^(\.?inf(inity|16|32|64)?|∞|1[.,]#inf0*)$`)
	s.grouped = regexp.MustCompile(`^([1-9]\d{0,2}(?:[ ,.']\d{3})+)($|\D.*)`)
	s.signs = strings.NewReplacer("−", "-", "–", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'")
	return s
})

// respell rewrites a field, whose decimal mark is given, in the syntax of
// [numeric.Rounder.Parse]. What is no number stays none.
func respell(field string, mark byte) string {
	if field != "" && mark == '.' && strings.Trim(field, "0123456789.eE+-") == "" && strings.Count(field, ".") < 2 {
		return field
	}
	s := spellings()
	text := strings.TrimLeft(s.signs.Replace(strings.ToLower(width.Fold.String(field))), `="`)
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") { // an accountant's minus
		text = "-" + text[1:len(text)-1]
	}
	body := strings.TrimLeft(text, "+-")
	sign := text[:len(text)-len(body)]
	switch {
	case field == "" || s.nan.MatchString(body):
		return sign + "nan"
	case s.inf.MatchString(body):
		return sign + "inf"
	case strings.HasPrefix(body, "0x"):
		return sign + strings.Replace(body, ",", ".", 1)
	}
	whole, fraction, hasMark := strings.Cut(strings.Replace(strings.TrimSuffix(body, "f"), "d", "e", 1), string(mark))
	if m := s.grouped.FindStringSubmatch(whole); m != nil {
		whole = strings.NewReplacer(" ", "", ",", "", ".", "", "'", "").Replace(m[1]) + m[2]
	}
	if hasMark || strings.Contains(whole, ".") { // a second point spoils a number with the wrong mark
		whole += "." + fraction
	}
	return sign + whole
}

func parseField(field string, mark byte, f numeric.Format) (numeric.Number, numeric.Flags, error) {
	text := respell(field, mark)
	n, flags, err := numeric.Rounder{To: f}.Parse(text)
	switch {
	case err != nil:
		err = fmt.Errorf("%.40q is not a number with %q as its decimal mark; mend it, or write nan where there is none", field, string(mark))
	case f.IsInt() && flags != 0, flags&numeric.Invalid != 0:
		err = fmt.Errorf("%.40q is not a value of %v; load it in a format that has it", field, f)
	case !f.IsInt() && strings.HasPrefix(text, "0x") && len(text) == len("0x")+2*f.Size() && !strings.ContainsAny(text, ".p"):
		err = fmt.Errorf("%q may be a whole number or the bits of one %v; load it with format=%v", field, f, unsignedOfSize(f.Size()))
	}
	return n, flags, err
}

// isNumber reports whether a field is a number with either decimal mark.
func isNumber(field string) bool {
	for _, mark := range []byte(".,") {
		if _, _, err := (numeric.Rounder{To: numeric.F64}).Parse(respell(field, mark)); err == nil {
			return field != ""
		}
	}
	return false
}

// isSheetError reports whether a field is a formula's failure, such as #DIV/0!.
func isSheetError(field string) bool {
	return strings.HasPrefix(field, "#") && field == strings.ToUpper(field) && strings.ContainsAny(field, "!?") && !strings.Contains(field, " ")
}

func isWord(field string) bool    { return field != "" && !isNumber(field) }
func isMissing(field string) bool { return strings.HasSuffix(respell(field, '.'), "nan") }
func isDigits(field string) bool  { return field != "" && strings.Trim(field, "0123456789") == "" }
func isWhole(field string) bool   { return isDigits(strings.TrimLeft(field, "+-")) }

// decimalMark settles whether fractions follow a point or a comma. One field
// that can be read only one way decides for all.
func (t *table) decimalMark(ctx context.Context, given string) (byte, error) {
	if given == "." || given == "," {
		return given[0], nil
	} else if given != "" {
		return 0, fmt.Errorf(`the decimal mark cannot be %q; give "." or ","`, given)
	}
	var doubtful struct {
		field string
		line  int
	}
	for _, r := range t.rows {
		for _, field := range r.fields {
			if !strings.ContainsAny(field, ".,") {
				continue
			}
			point, _, errPoint := parseField(field, '.', numeric.F64)
			comma, _, errComma := parseField(field, ',', numeric.F64)
			switch {
			case errPoint == nil && errComma != nil:
				return '.', nil
			case errPoint != nil && errComma == nil:
				return ',', nil
			case point != comma && !strings.Contains(doubtful.field, ","):
				doubtful.field, doubtful.line = field, r.line
			}
		}
	}
	hasComma := strings.Contains(doubtful.field, ",")
	switch {
	case t.delimiter == ';' && hasComma:
		notify.Warnf(ctx, `the comma in %q was read as a decimal mark; if it parts thousands, give decimal="."`, doubtful.field)
		return ',', nil
	case hasComma, t.delimiter == ';' && doubtful.field != "":
		return 0, fmt.Errorf(`line %d: the mark in %q may be a decimal mark or part thousands; say which is the decimal mark, with decimal="." or decimal=","`,
			doubtful.line, doubtful.field)
	}
	return '.', nil
}
