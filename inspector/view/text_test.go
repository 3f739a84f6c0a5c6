package view

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTextfKeepsStyles(t *testing.T) {
	got := Textf("%.1f%% of %s and %v, %q", 85.72, Code("C"), Bold(1332), "%s")
	want := []Span{{Text: "85.7% of "}, {Text: "C", Code: true}, {Text: " and "}, {Text: "1,332", Bold: true}, {Text: `, "%s"`}}
	if diff := cmp.Diff(want, got.Spans); diff != "" {
		t.Error(diff)
	}
}

func TestOf(t *testing.T) {
	for _, c := range []struct {
		value         any
		shown, number string
	}{
		{-123456, "-123,456", "-123456"},
		{999, "999", "999"},
		{"12", "12", ""},
		{1048576.0, "1048576", "1048576"},
		{float32(0.1), "0.1", "0.1"},
		{math.Inf(1), "inf", "inf"},
		{Number("%.2f", 1.0/3), "0.33", "0.3333333333333333"},
		{true, "yes", ""},
		{(*int)(nil), "", ""},
	} {
		if got := Of(c.value); got.String() != c.shown || got.Number != c.number {
			t.Errorf("Of(%v) = %q, %q; want %q, %q", c.value, got, got.Number, c.shown, c.number)
		}
	}
}
