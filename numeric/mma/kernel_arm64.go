package mma

import "ulplab/internal/simd"

func kernelFor(path simd.Path) *kernel {
	if path == simd.NEON {
		return &kernel{cols: 8, fused: fusedNEON}
	}
	return nil
}
