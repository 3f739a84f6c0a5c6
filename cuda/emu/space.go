package emu

import (
	"cmp"
	"fmt"
	"slices"
)

// A Space is one of PTX's kinds of memory.
type Space uint8

// The spaces. Each from Shared on has 32-bit addresses of its own.
const (
	generic Space = iota // any of the others, told by the address
	Global
	Const
	Shared
	Local // a thread's arrays, and the arguments of its calls
	Param // a kernel's arguments
	code  // functions, which have addresses but no bytes
)

func (s Space) String() string {
	return [...]string{"generic", "global", "const", "shared", "local", "param", "code"}[s]
}

// The layout of generic addresses.
const (
	globalStart = 1 << 32
	globalEnd   = 1 << 46
	windows     = 0x6000 << 32 // then 4 GiB for each space that has its own addresses

	bufferGap   = 256 << 20
	variableGap = 64 << 10
)

// window returns what turns an address in s into a generic one.
func (s Space) window() uint64 {
	if s < Shared {
		return 0
	}
	return windows + uint64(s)<<32
}

// resolve returns the space that an address in s points into, and the address there.
func (s Space) resolve(addr uint64) (Space, uint64) {
	switch {
	case s >= Shared:
		return s, uint64(uint32(addr))
	case s == generic && addr >= Shared.window() && addr < code.window():
		return Space((addr - windows) >> 32), uint64(uint32(addr))
	}
	return Global, addr
}

// LocalArrays names the buffer of the arrays that a function declares.
const LocalArrays = "its own arrays"

// A Buffer is an allocation or a variable.
type Buffer struct {
	Name  string
	Space Space
	Addr  uint64 // in its space
	Size  int

	data     []byte // for local memory each thread's bytes in turn, and for shared each block's of a gang
	variable bool   // a module owns it
	heap     bool   // a kernel got it from malloc
}

func (b *Buffer) holds(addr uint64, size int) bool {
	return b != nil && size <= b.Size && addr-b.Addr <= uint64(b.Size-size)
}

// distance returns how far addr lies from the buffer's bytes.
func (b *Buffer) distance(addr uint64) uint64 {
	if addr < b.Addr {
		return b.Addr - addr
	}
	return addr - min(addr, b.Addr+uint64(b.Size))
}

// describe says where an access lies, with respect to the nearest buffer b.
func (b *Buffer) describe(addr uint64, size int) string {
	switch {
	case addr < 4096 && (b == nil || b.Space < Shared):
		return fmt.Sprintf("at address %#x, through a null pointer", addr)
	case b == nil || b.distance(addr) > bufferGap/4 && b.Space < Shared && addr < globalStart || addr >= globalEnd:
		return fmt.Sprintf("at address %#x, which is in no buffer", addr)
	}
	name, offset := b.Name, int64(addr-b.Addr)
	if b.Space != Global {
		name = fmt.Sprintf("%s (%v memory)", name, b.Space)
	}
	switch {
	case b.holds(addr, size):
		return fmt.Sprintf("at byte %d of %s", offset, name)
	case b.distance(addr) > bufferGap/2:
		return fmt.Sprintf("at address %#x, which is in no buffer (the nearest is %s, at %#x)", addr, name, b.Addr)
	case offset < 0:
		return fmt.Sprintf("at byte %d of %s, before its start", offset, name)
	}
	return fmt.Sprintf("at byte %d of %s, which has only %d bytes", offset, name, b.Size)
}

// An addressSpace is a list of buffers in the order of their addresses.
type addressSpace []*Buffer

// after returns the index of the first buffer that starts past addr.
func (s addressSpace) after(addr uint64) int {
	i, exact := slices.BinarySearchFunc(s, addr, func(b *Buffer, addr uint64) int { return cmp.Compare(b.Addr, addr) })
	if exact {
		i++
	}
	return i
}

// nearest returns the buffer that holds addr, else the nearest, else nil.
func (s addressSpace) nearest(addr uint64) *Buffer {
	switch i := s.after(addr); {
	case i < len(s) && (i == 0 || s[i].distance(addr) < s[i-1].distance(addr)):
		return s[i]
	case i > 0:
		return s[i-1]
	}
	return nil
}

// vacancy returns the first multiple of gap past from with room for size bytes
// and a gap on each side.
func (s addressSpace) vacancy(from, size, gap uint64) uint64 {
	at := alignUp(from, gap) + gap
	for _, b := range s[max(s.after(from)-1, 0):] {
		if at+size+gap <= b.Addr {
			break
		}
		at = max(at, alignUp(b.Addr+uint64(b.Size), gap)+gap)
	}
	return at
}

func (s *addressSpace) insert(b *Buffer) { *s = slices.Insert(*s, s.after(b.Addr), b) }

func (s *addressSpace) remove(b *Buffer) {
	if i := s.after(b.Addr) - 1; i >= 0 && (*s)[i] == b {
		*s = slices.Delete(*s, i, i+1)
	}
}

func alignUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
