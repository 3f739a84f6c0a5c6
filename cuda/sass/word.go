package sass

import (
	"fmt"
	"strconv"
	"strings"
)

// A Word is the 128 bits of an instruction, the low half first.
type Word [2]uint64

// A field is a run of bits within one half of a word.
type field struct{ at, bits int }

var (
	guardField     = field{12, 4} // three bits of predicate, then its negation
	immediateField = field{32, 32}
	tableField     = field{72, 8} // of LOP3
	roundingField  = field{78, 2}
	controlField   = field{105, 17}
	stallField     = field{105, 4}
	noYieldField   = field{109, 1}
	writeField     = field{110, 3}
	readField      = field{113, 3}
	waitField      = field{116, 6}
	reuseField     = field{122, 3}
)

func (w Word) get(f field) int { return int(w[f.at/64] >> (f.at % 64) & (1<<f.bits - 1)) }

func (w *Word) set(f field, value int) {
	mask := uint64(1)<<f.bits - 1
	w[f.at/64] = w[f.at/64]&^(mask<<(f.at%64)) | uint64(value)&mask<<(f.at%64)
}

// String spells the word as one number.
func (w Word) String() string { return fmt.Sprintf("0x%016x%016x", w[1], w[0]) }

// Control returns the bits that schedule the instruction.
func (w Word) Control() Control { return Control(w.get(controlField)) }

// Reuse returns the letters of the sources, among A, B and C, that are kept for the next instruction.
func (w Word) Reuse() (letters string) {
	for i, letter := range "ABC" {
		if w.get(reuseField)>>i&1 != 0 {
			letters += string(letter)
		}
	}
	return letters
}

// A Control is the 17 bits with which the compiler schedules an instruction.
type Control uint32

// Barriers is how many scoreboard barriers a warp has.
const Barriers = 6

const noBarrier = 7

// Stall returns the cycles before the warp's next instruction may issue.
func (c Control) Stall() int { return int(c & 15) }

// Yield reports whether the scheduler is asked to prefer another warp. It is the bit being clear.
func (c Control) Yield() bool { return c&16 == 0 }

// Write returns the barrier that is held until the result has been written, if there is one.
func (c Control) Write() (int, bool) { return int(c >> 5 & 7), c>>5&7 != noBarrier }

// Read returns the barrier that is held until the sources have been read, if there is one.
func (c Control) Read() (int, bool) { return int(c >> 8 & 7), c>>8&7 != noBarrier }

// Wait returns the barriers that must be free before the instruction issues: bit n for barrier n.
func (c Control) Wait() int { return int(c >> 11 & 63) }

// String returns the form B01:R-:W-:Y:S5, in which the wait mask is hexadecimal.
func (c Control) String() string {
	text := []byte("B--:R-:W-:-:S")
	if mask := c.Wait(); mask != 0 {
		text[1], text[2] = "0123"[mask>>4], "0123456789abcdef"[mask&15]
	}
	if b, ok := c.Read(); ok {
		text[5] = '0' + byte(b)
	}
	if b, ok := c.Write(); ok {
		text[8] = '0' + byte(b)
	}
	if c.Yield() {
		text[10] = 'Y'
	}
	return string(strconv.AppendInt(text, int64(c.Stall()), 10))
}

// parseControl reads a control word as a number, or as String spells it.
func parseControl(text string) (Control, error) {
	if n, err := strconv.ParseUint(text, 0, controlField.bits); err == nil {
		return Control(n), nil
	}
	parts := strings.Split(strings.ToUpper(text), ":")
	ok := len(parts) == 5 && (parts[3] == "Y" || parts[3] == "-")
	read := func(part int, letter string, base, bits int, dash Control) Control {
		if !ok {
			return 0
		}
		digits, found := strings.CutPrefix(parts[part], letter)
		if found && strings.Trim(digits, "-") == "" && digits != "" {
			return dash
		}
		n, err := strconv.ParseUint(digits, base, bits)
		ok = found && err == nil
		return Control(n)
	}
	c := read(0, "B", 16, 6, 0)<<11 | read(1, "R", 10, 3, noBarrier)<<8 | read(2, "W", 10, 3, noBarrier)<<5 | read(4, "S", 10, 4, 0)
	if !ok {
		return 0, fmt.Errorf("%q is no control word; write one such as B01:R-:W-:Y:S5, or its 17 bits as a number", text)
	}
	if parts[3] != "Y" {
		c |= 16
	}
	return c, nil
}
