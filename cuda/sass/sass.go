// Package sass reads and changes the machine code of NVIDIA GPUs, sm_75 to sm_120.
//
// [Parse] reads what nvdisasm and cuobjdump print, and [ReadCubin] the ELF file behind it. The
// package runs no program. NVIDIA documents neither the encoding nor the scheduling, so what is
// known here was measured on the output of ptxas, and nothing of it on a GPU.
package sass

import (
	"fmt"
	"slices"
	"strings"

	"ulplab/cuda"
)

// wordBytes is the size of an instruction in bytes.
const wordBytes = 16

// A Listing is the code of one file.
type Listing struct {
	Functions []*Function
	Doubts    []Doubt
	Data      Data
}

// A Doubt is a place where the text does not say whose an instruction is, or what it is.
type Doubt struct {
	Code    string `json:"code"`
	Line    int    `json:"line"` // the first that it applies to
	Section string `json:"section"`
	Count   int    `json:"count"`
}

// A Function is the primary function of a code section, usually a kernel, or a helper that shares
// the section with it.
type Function struct {
	Name         string
	Section      string // the name of the primary function
	Arch         cuda.Arch
	Instructions []Instruction // by rising address
	Labels       []Label
}

// A Label names an address.
type Label struct {
	Name    string
	Address int
}

// An Instruction is one line of code, such as
//
//	/*00a0*/ @!P0 LDG.E R2, [R2.64] ;
type Instruction struct {
	Address  int    // in its section
	Text     string // without the address and the semicolon
	Guard    string // "P0", "!P0" or ""
	Opcode   string // "LDG.E"
	Operands []string
	Word     *Word // nil if the listing has no encodings

	Targets []int  // the addresses that it may branch to, or call
	Callee  string // of a call that names its function

	// What it was compiled from, if the listing says.
	File          string
	Line, PTXLine int
}

// Primary reports whether the function is the one that its section is named for.
func (f *Function) Primary() bool { return f.Name == f.Section }

// Encoded reports whether the bits of every instruction are known.
func (f *Function) Encoded() bool {
	return !slices.ContainsFunc(f.Instructions, func(in Instruction) bool { return in.Word == nil })
}

// Unpadded returns how many instructions come before the NOPs that fill out a section.
func (f *Function) Unpadded() int {
	n := len(f.Instructions)
	for n > 1 && f.Instructions[n-1].Opcode == "NOP" {
		n--
	}
	return n
}

// Index finds the instruction at an address.
func (f *Function) Index(address int) (int, bool) {
	return slices.BinarySearchFunc(f.Instructions, address, func(in Instruction, a int) int { return in.Address - a })
}

// Operation returns the opcode without its modifiers: "LDG" of "LDG.E.128".
func (in *Instruction) Operation() string {
	operation, _, _ := strings.Cut(in.Opcode, ".")
	return operation
}

// modifiers returns what follows the operation: "E" and "128" of "LDG.E.128".
func (in *Instruction) modifiers() []string { return strings.Split(in.Opcode, ".")[1:] }

// has reports whether the instruction has any of the modifiers.
func (in *Instruction) has(modifiers ...string) bool {
	_, rest, _ := strings.Cut(in.Opcode, ".")
	for m := range strings.SplitSeq(rest, ".") {
		if slices.Contains(modifiers, m) {
			return true
		}
	}
	return false
}

// guarded reports whether a predicate decides if the instruction runs.
func (in *Instruction) guarded() bool { return in.Guard != "" && in.Guard != "PT" && in.Guard != "UPT" }

// Hex spells an address as listings do.
func Hex(address int) string { return fmt.Sprintf("%04x", address) }

// among reports whether word is one of a list that is separated by spaces.
func among(word, list string) bool {
	for rest := list; word != ""; {
		at := strings.Index(rest, word)
		if at < 0 {
			break
		}
		start, end := len(list)-len(rest)+at, len(list)-len(rest)+at+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		rest = rest[at+1:]
	}
	return false
}
