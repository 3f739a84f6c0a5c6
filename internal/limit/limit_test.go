package limit

import (
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	l := Limit{"BOUND", true, 1 << 20}
	if err := l.Check("it", 1<<10, 1<<10); err != nil {
		t.Error(err)
	}
	for want, factors := range map[string][]int64{
		"needs 1048577 bytes, over the limit of 1 MiB; to raise it, set BOUND": {1<<20 + 1},
		"needs 16 EiB": {1 << 32, 1 << 32},
	} {
		if err := l.Check("it", factors...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", factors, err, want)
		}
	}
}

func TestRoomCountsWhatLivesAndNotGarbage(t *testing.T) {
	const block = 32 << 20
	machine := total
	defer func() { total = machine }()
	total = func() Limit { return Limit{"TOTAL", true, 3 * block / 2} }

	held := make([]byte, block)
	if err := Matrix.Check("a second block", block); !errors.Is(err, ErrNoMemory) {
		t.Errorf("beside a live block: %v", err)
	}
	runtime.KeepAlive(held)
	if err := Matrix.Check("a second block", block); err != nil {
		t.Errorf("beside a dead block: %v", err)
	}
	if err := Room("all there is", machine().Max); err == nil {
		t.Error("the machine's memory was granted")
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "4096": 4096, "1e9": 1e9, "1.5 GiB": 3 << 29, "32mib": 32 << 20, "7B": 7} {
		if got, ok := ParseSize(text); !ok || got != want {
			t.Errorf("%q gave %d, %v; want %d", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "-1", "0.5", "nan", "inf", "8G", "8GB", "MiB", "9EiB"} {
		if got, ok := ParseSize(text); ok {
			t.Errorf("%q gave %d", text, got)
		}
	}
}
