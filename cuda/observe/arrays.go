package observe

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"ulplab/cuda/emu"
)

// Element is [Names.Element], and also gives a shared array the two indices that its declaration has.
func (l *Launch) Element(names Names, buffer *emu.Buffer, addr uint64, size int) Element {
	e := names.Element(buffer, addr, size)
	if buffer.Space != emu.Shared {
		return e
	}
	a := array{buffer.Name, buffer.Size / size}
	if _, known := l.widths[a]; !known {
		l.widths[a] = a.width(l.image.Source)
	}
	if width := l.widths[a]; width > 0 {
		e.Row, e.Col, e.brackets = e.Col/width, e.Col%width, 2
	}
	return e
}

// An array is a variable in shared memory, of which the PTX keeps only the name and the size.
type array struct {
	name     string
	elements int
}

// width returns the length of the array's rows, or 0 if it has none or the source leaves a doubt.
func (a array) width(source string) (width int) {
	declaration := regexp.MustCompile(`__shared__[^;]*?\b` + regexp.QuoteMeta(a.name) + `\s*\[([^\]]*)\]\s*(?:\[([^\]]*)\])?\s*(\[)?`)
	for _, match := range declaration.FindAllStringSubmatch(source, -1) {
		rows, cols := constant(source, match[1]), constant(source, match[2])
		switch {
		case match[2] == "" && rows != 0 && rows != a.elements, rows*cols != 0 && rows*cols != a.elements && match[3] == "":
			continue // it is another kernel's
		case match[2] == "" || match[3] != "":
			return 0
		case rows != 0:
			cols = a.elements / rows
		}
		if cols == 0 || a.elements%cols != 0 || width != 0 && width != cols {
			return 0
		}
		width = cols
	}
	return width
}

// constant evaluates a sum of numbers and of names that the source sets to one number, or returns 0.
func constant(source, expression string) (sum int) {
	for term := range strings.SplitSeq(expression, "+") {
		term = strings.ToValidUTF8(strings.TrimSpace(term), "?")
		definition := regexp.MustCompile(fmt.Sprintf(`(?m)(?:^\s*#define\s+%s\s|\bconst\w* \w+ %[1]s\s*=)\s*(\d+)\s*(?:;|//|$)`, regexp.QuoteMeta(term)))
		if found := definition.FindAllStringSubmatch(source, 2); len(found) == 1 {
			term = found[0][1]
		}
		n, err := strconv.Atoi(term)
		if err != nil {
			return 0
		}
		sum += n
	}
	return sum
}
