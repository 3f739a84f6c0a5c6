package mma

import "ulplab/internal/simd"

func kernelFor(path simd.Path) *kernel {
	switch path {
	case simd.AVX512:
		return &kernel{32, fusedAVX512, oneWordAVX512}
	case simd.AVX2:
		return &kernel{16, fusedAVX2, oneWordAVX2}
	}
	return nil
}
