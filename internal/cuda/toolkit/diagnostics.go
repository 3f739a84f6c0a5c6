package toolkit

import (
	"regexp"
	"strings"
)

// An Error is a compiler's refusal of a source.
type Error struct {
	Log string // the compiler's words, in which places in the source read "line 7"
}

func (e *Error) Error() string { return "the code does not compile:\n" + e.Log }

// maxLogLines bounds a log: the first errors are the ones that matter.
const maxLogLines = 60

// tidy rewrites each compiler's way of naming a place in the file name as "line N", and drops
// what says nothing about the code.
func tidy(log, name string) string {
	file := `(?:\S*/)?` + regexp.QuoteMeta(name)
	place := regexp.MustCompile(`(?m)^(?:` + file + `\((\d+)\):|` + file + `:(\d+):(?:\d+:)?|ptxas ` + file + `, line (\d+);) *`)
	noise := regexp.MustCompile(`^\s*$|^Remark: |^\d+ (catastrophic )?errors? (detected|generated)|^Compilation terminated|` +
		`assembly aborted due to errors|^` + file + `: (In function|At top level)`)
	padded := strings.NewReplacer("error   :", "error:", "fatal   :", "error:", "warning :", "warning:")
	var lines []string
	for line := range strings.Lines(place.ReplaceAllString(log, "line $1$2$3: ")) {
		if len(lines) == maxLogLines {
			lines = append(lines, "(the rest is left out)")
			break
		}
		if !noise.MatchString(line) {
			lines = append(lines, strings.TrimRight(padded.Replace(line), " \r\n"))
		}
	}
	return strings.Join(lines, "\n")
}
