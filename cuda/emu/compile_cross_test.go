//go:build !cgo && linux && arm64

package emu

import (
	"testing"

	"ulplab/cuda"
)

// compile is left out of the cross-built tests. Loading NVRTC would link them
// dynamically, and qemu could then not run them without an arm64 C library.
func compile(t testing.TB, _ cuda.Arch, _ string) *cuda.Image {
	t.Skip("this test needs the CUDA toolkit, and so a native build")
	return nil
}
