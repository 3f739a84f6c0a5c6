package kernel

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAHugeErrorKeepsItsEnds(t *testing.T) {
	f := Describe(errors.New("cause" + strings.Repeat("é", 1<<20) + "remedy"))
	shown := strings.Join(f.Traceback, "\n")
	if len(shown) > 1<<17 || !utf8.ValidString(shown) || !strings.HasPrefix(f.Value, "cause") || !strings.HasSuffix(f.Value, "remedy") {
		t.Errorf("it shows %d bytes: %.40q", len(shown), shown)
	}
}
