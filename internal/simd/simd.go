// Package simd chooses the vector path that the fast loops take. Every path
// gives the same bits; the choice changes only the speed.
package simd

import (
	"os"

	"golang.org/x/sys/cpu"
)

// A Path is a family of vector instructions. A CPU that has one has all the
// smaller ones.
type Path int

// The paths, from the narrowest.
const (
	Portable Path = iota // plain Go
	AVX2                 // AVX2 with FMA
	AVX512               // AVX-512 F, DQ, BW, VL and CD
)

func (p Path) String() string { return [...]string{"portable", "avx2", "avx512"}[p] }

var best = func() Path {
	paths := Supported()
	for _, p := range paths {
		if p.String() == os.Getenv("ULPLAB_SIMD") {
			return p
		}
	}
	return paths[len(paths)-1]
}()

// Best returns the widest path of this CPU, or the narrower one that the
// environment variable ULPLAB_SIMD names.
func Best() Path { return best }

// Supported lists the paths that this CPU can run, from the narrowest.
func Supported() []Path {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA:
		return []Path{Portable}
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512CD:
		return []Path{Portable, AVX2, AVX512}
	}
	return []Path{Portable, AVX2}
}
