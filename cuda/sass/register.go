package sass

import (
	"iter"
	"math/bits"
	"strconv"
	"strings"
)

// A File is a kind of register.
type File int

// The files. A uniform register has one value for the whole warp.
const (
	General File = iota
	Uniform
	Predicate
	UniformPredicate
)

var filePrefixes = [...]string{"R", "UR", "P", "UP"}

// fileStarts says where each file lies in a Set, in words.
var fileStarts = [...]int{0, 4, 8, 9, 10}

// A Set holds registers of all files. Those that are constant, such as RZ and PT, are never in one.
type Set [10]uint64

func (s *Set) add(file File, first, count int) {
	words := s[fileStarts[file]:fileStarts[file+1]]
	for n := first; n < min(first+count, 64*len(words)); n++ {
		words[n/64] |= 1 << (n % 64)
	}
}

func (s Set) union(t Set) Set {
	for i := range s {
		s[i] |= t[i]
	}
	return s
}

func (s Set) without(t Set) Set {
	for i := range s {
		s[i] &^= t[i]
	}
	return s
}

func (s Set) common(t Set) Set { return s.without(s.without(t)) }

// Count returns how many registers of a file the set holds.
func (s Set) Count(file File) (n int) {
	for _, word := range s[fileStarts[file]:fileStarts[file+1]] {
		n += bits.OnesCount64(word)
	}
	return n
}

// Numbers yields the registers of a file, rising.
func (s Set) Numbers(file File) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s[fileStarts[file]:fileStarts[file+1]] {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// top returns one more than the highest register of a file.
func (s Set) top(file File) (top int) {
	for n := range s.Numbers(file) {
		top = n + 1
	}
	return top
}

// Names spells the registers.
func (s Set) Names() []string {
	names := []string{}
	for file, prefix := range filePrefixes {
		for n := range s.Numbers(File(file)) {
			names = append(names, prefix+strconv.Itoa(n))
		}
	}
	return names
}

// constant is the number that registerAt gives RZ, URZ, PT and UPT.
const constant = -1

// registerAt reads the register that text starts with, and returns what follows it.
func registerAt(text string) (file File, n int, rest string, ok bool) {
	rest, uniform := strings.CutPrefix(text, "U")
	if len(rest) < 2 || rest[0] != 'R' && rest[0] != 'P' {
		return 0, 0, "", false
	}
	if rest[0] == 'P' {
		file = Predicate
	}
	if uniform {
		file++
	}
	end := 1
	for ; end < min(len(rest), 4) && rest[end] >= '0' && rest[end] <= '9'; end++ {
		n = 10*n + int(rest[end]-'0')
	}
	if rest[:2] == "RZ" || rest[:2] == "PT" {
		n, end = constant, 2
	}
	return file, n, rest[end:], end > 1 && (end == len(rest) || !isWordByte(rest[end]))
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// registerOf reads an operand that is one register, with any sign, bars and suffixes.
func registerOf(operand string) (file File, n int, ok bool) {
	file, n, _, ok = registerAt(strings.TrimLeft(operand, "!~-|"))
	return file, n, ok
}

func isPredicate(operand string) bool {
	file, _, ok := registerOf(operand)
	return ok && file >= Predicate
}

func isRegister(operand string) bool {
	file, _, ok := registerOf(operand)
	return ok && file < Predicate
}
