//go:build linux

package driver

import (
	"slices"
	"strings"
	"testing"

	"ulplab/cuda"
	"ulplab/cuda/emu"
	"ulplab/cuda/toolchain"
	"ulplab/internal/cuda/conformance"
	"ulplab/internal/dynlib/abitest"
)

func TestMatchesTheHeader(t *testing.T) {
	abitest.Check(t, header(t), api{}, map[string]int64{
		"CUDA_SUCCESS":                       int64(success),
		"CUDA_ERROR_OUT_OF_MEMORY":           int64(outOfMemory),
		"CUDA_ERROR_NO_DEVICE":               int64(noDevice),
		"CUDA_ERROR_INVALID_IMAGE":           int64(badImage),
		"CUDA_ERROR_NO_BINARY_FOR_GPU":       int64(noBinary),
		"CUDA_ERROR_UNSUPPORTED_PTX_VERSION": int64(newerPTX),
		"CUDA_ERROR_NOT_FOUND":               int64(notFound),
		"CUDA_ERROR_NOT_READY":               int64(notReady),
		"CUDA_ERROR_ILLEGAL_ADDRESS":         int64(cuda.IllegalAddress),
		"CUDA_ERROR_ASSERT":                  int64(cuda.Assert),
		"CUDA_ERROR_MISALIGNED_ADDRESS":      int64(cuda.MisalignedAddress),
		"CUDA_ERROR_LAUNCH_FAILED":           int64(cuda.LaunchFailed),

		"CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT":        attributeMultiprocessors,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR":    attributeMajor,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR":    attributeMinor,
		"CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES": functionMaxDynamicShared,
		"CU_EVENT_DEFAULT": 0,
	})
}

func TestConformance(t *testing.T) {
	gpu := newStandIn(t)
	want := cuda.Info{Kind: cuda.GPU, Name: "Stand-in GPU", Arch: "sm_86", Multiprocessors: 34, Memory: 16 << 30, Driver: "13.2"}
	if got := gpu.Info(); got != want {
		t.Errorf("Info() = %+v, want %+v", got, want)
	}
	results, err := conformance.Run(t.Context(), emu.New(), gpu)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Verdict == conformance.Failed {
			t.Errorf("%s: %s: %s", r.Device, r.Check, r.Detail)
		}
	}
	if err := gpu.Close(); err != nil || gpu.hooks.Retained() != 0 {
		t.Errorf("Close() = %v, leaving the context retained %d times", err, gpu.hooks.Retained())
	}
}

func TestLoadsTheInspectedCubin(t *testing.T) {
	gpu := newStandIn(t)
	for _, arch := range []cuda.Arch{"sm_86", "sm_75"} {
		build, err := toolchain.Compile(t.Context(), toolchain.Source{Text: "__global__ void k() {}", Arch: arch})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := gpu.Load(t.Context(), build.Image); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"cubin", "ptx"}; !slices.Equal(gpu.loaded, want) {
		t.Errorf("loaded %v, want %v", gpu.loaded, want)
	}
}

func TestErrorsHaveNames(t *testing.T) {
	if _, err := newStandIn(t).Alloc("A", 1<<50); err == nil || !strings.Contains(err.Error(), "CUDA_ERROR_OUT_OF_MEMORY") {
		t.Errorf("got %v", err)
	}
}
