package experiment

import (
	"fmt"

	"ulplab/experiment/record"
	"ulplab/numeric/matrix"
)

// An Outcome is the part that every experiment's result has. Besides the
// verdict it gathers what a record of the run needs.
type Outcome struct {
	Schema string `json:"schema"`
	Status string `json:"status"` // record.Complete or record.ToleranceFailed

	Inputs   []record.Digest `json:"-"`
	Results  []record.Digest `json:"-"` // the bits that a rerun must give again
	Sheets   []Sheet         `json:"-"`
	Matrices []Output        `json:"-"`
	Files    []record.File   `json:"-"` // whatever else belongs in the record
}

// ResultFile is where a record keeps a result as JSON.
const ResultFile = "result.json"

// A Sheet is a list of structs that is saved as a CSV file, with their JSON
// names for its columns.
type Sheet struct {
	File string
	Rows any
}

// An Output is a matrix to be saved.
type Output struct {
	File   string
	Matrix *matrix.Matrix
}

func newOutcome(kind string) Outcome {
	return Outcome{Schema: "ulplab." + kind + "/1", Status: record.Complete}
}

// Common returns o. It lets a caller find the Outcome in any result.
func (o *Outcome) Common() *Outcome { return o }

// Failed reports whether something was beyond tolerance.
func (o *Outcome) Failed() bool { return o.Status != record.Complete }

// require fails the outcome unless passed is true.
func (o *Outcome) require(passed bool) {
	if !passed {
		o.Status = record.ToleranceFailed
	}
}

func (o *Outcome) input(m *matrix.Matrix, name string, args ...any) {
	o.Inputs = append(o.Inputs, record.Digest{Name: fmt.Sprintf(name, args...), SHA256: m.SHA256()})
}

// result notes the digest of an output, and returns it.
func (o *Outcome) result(m *matrix.Matrix, name string, args ...any) string {
	sum := m.SHA256()
	o.Results = append(o.Results, record.Digest{Name: fmt.Sprintf(name, args...), SHA256: sum})
	return sum
}

func (o *Outcome) sheet(file string, rows any) { o.Sheets = append(o.Sheets, Sheet{file, rows}) }
