package gemm

import (
	"testing"

	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

type lastLabel struct{ text string }

func (l *lastLabel) Progress(label string, _, _ int) { l.text = label }
func (*lastLabel) Warn(string)                       {}

func TestProgressNamesTheWork(t *testing.T) {
	x, err := matrix.New(numeric.F32, 1, 8)
	if err != nil {
		t.Fatal(err)
	}
	var seen lastLabel
	ctx := notify.With(t.Context(), &seen)
	if _, err := (Plan{}).Sum(ctx, x); err != nil || seen.text != "adding" {
		t.Errorf("a sum is %q, %v", seen.text, err)
	}
	if _, err := (Plan{}).Dot(ctx, x, x); err != nil || seen.text != "multiplying" {
		t.Errorf("a dot product is %q, %v", seen.text, err)
	}
}
