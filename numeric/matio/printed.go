package matio

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

var printed = sync.OnceValue(func() (p struct{ whole, row, scalar, remark *regexp.Regexp }) {
	p.whole = regexp.MustCompile(`(?s)^\s*(?:\w+\s*=\s*)?(?:[\w.]+\()?([\[{].*[\]}])(?:(?:,\s*\w+=[^\[\]]*)?\))?;?\s*$`)
	p.row = regexp.MustCompile(`[\[{][^\[\]{}]*[\]}]`)
	p.scalar = regexp.MustCompile(`np\.\w+\(([^()]*)\)`)
	p.remark = regexp.MustCompile(`(?m)(\d)[ \t]+# .*$`)
	return p
})

// unwrap turns a matrix as a program prints it (NumPy, PyTorch, JSON, C, MATLAB)
// into a line for each row. Of any other text it only drops remarks after numbers.
func unwrap(text string) (string, error) {
	if strings.Contains(text, " # ") {
		text = printed().remark.ReplaceAllString(text, "$1")
	}
	if !strings.ContainsAny(text[:min(len(text), 100)], "[{") {
		return text, nil
	}
	p := printed()
	m := p.whole.FindStringSubmatch(text)
	if m == nil || strings.Trim(p.row.ReplaceAllString(m[1], ""), "[]{},.… \t\n") != "" {
		return text, nil
	}
	if strings.Contains(m[1], "...") || strings.Contains(m[1], "…") {
		return "", errors.New(`it was cut short with "..." when it was printed; write it out whole, with numpy.save or numpy.savetxt`)
	}
	rows := p.row.FindAllString(p.scalar.ReplaceAllString(m[1], "$1"), -1)
	for i, row := range rows {
		row = row[1 : len(row)-1]
		if len(rows) > 1 || rows[0] != m[1] || strings.Contains(row, ",\n") { // a long row, wrapped
			row = strings.ReplaceAll(row, "\n", " ")
		}
		rows[i] = strings.NewReplacer(";", "\n", ",", " ").Replace(row)
	}
	return strings.Join(rows, "\n"), nil
}
