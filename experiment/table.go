package experiment

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A line is a row of a CSV file, by column name. Files are read by name
// because later versions add columns.
type line map[string]string

// readLines reads a CSV file that must have the given columns.
func readLines(data []byte, required ...string) ([]line, error) {
	rows, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%w; give the file as its run wrote it", err)
	}
	if len(rows) < 2 {
		return nil, errors.New("it has no rows; give the summary.csv of a finished run")
	}
	lines := make([]line, len(rows)-1)
	for i, cells := range rows[1:] {
		lines[i] = line{}
		for j, cell := range cells {
			lines[i][strings.TrimSpace(rows[0][j])] = strings.TrimSpace(cell)
		}
	}
	for _, column := range required {
		if _, ok := lines[0][column]; !ok {
			return nil, fmt.Errorf("it has no column %s; give a file with the columns %s", column, strings.Join(required, ", "))
		}
	}
	return lines, nil
}

// number returns a cell's value, or NaN if it has none.
func (l line) number(column string) float64 {
	x, err := strconv.ParseFloat(l[column], 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func (l line) shape() (s Shape, err error) {
	for i, size := range []*int{&s.M, &s.N, &s.K} {
		column := "MNK"[i : i+1]
		if *size, err = strconv.Atoi(l[column]); err != nil || *size < 1 {
			return s, fmt.Errorf("%s is %q; it must be a size of at least 1", column, l[column])
		}
	}
	if float64(s.M)*float64(s.N)*float64(s.K) > 1<<56 {
		return s, fmt.Errorf("the shape %s is past what any machine has run; check the file", s)
	}
	return s, nil
}
