package render

import (
	"cmp"
	"encoding/csv"
	"strconv"
	"strings"

	"ulplab/inspector/view"
)

// CSV encodes a table, whole, with its numbers in full. Text that a spreadsheet
// would run as a formula gets an apostrophe before it.
func CSV(t view.Table) string {
	var b strings.Builder
	w := csv.NewWriter(&b)
	record := make([]string, len(rightAligned(t)))
	write := func(n int, field func(int) string) {
		clear(record)
		for j := range n {
			record[j] = inert(field(j))
		}
		_ = w.Write(record) // a Builder does not fail
	}
	if len(t.Columns) > 0 {
		write(len(t.Columns), func(j int) string { return t.Columns[j] })
	}
	for _, row := range t.Rows {
		write(len(row), func(j int) string { return cmp.Or(row[j].Number, row[j].String()) })
	}
	w.Flush()
	return b.String()
}

func inert(field string) string {
	start := strings.TrimLeft(field, " \n")
	if start == "" || !strings.ContainsAny(start[:1], "=+-@\t\r") {
		return field
	}
	if _, err := strconv.ParseFloat(field, 64); err == nil {
		return field
	}
	return "'" + field
}
