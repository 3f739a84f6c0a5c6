package driver

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"ulplab/cuda"
	"ulplab/internal/dynlib"
	"ulplab/internal/fault"
)

// A status is a CUresult.
type status int32

// The constants of cuda.h that are used. A test checks each against the header.
const (
	success     status = 0
	noDevice    status = 100
	noBinary    status = 209
	notFound    status = 500
	notReady    status = 600
	badImage    status = 200
	newerPTX    status = 222
	outOfMemory status = 2

	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	functionMaxDynamicShared = 8
)

// api is the part of the driver that is used, under the names that cuda.h links to.
// Contexts, modules, functions, events and streams are opaque.
type api struct {
	Init           func(flags uint32) status                         `c:"cuInit"`
	Version        func(version *int32) status                       `c:"cuDriverGetVersion"`
	ErrorName      func(s status, name **byte) status                `c:"cuGetErrorName"`
	ErrorString    func(s status, text **byte) status                `c:"cuGetErrorString"`
	Device         func(device *int32, ordinal int32) status         `c:"cuDeviceGet"`
	DeviceName     func(name *byte, size, device int32) status       `c:"cuDeviceGetName"`
	DeviceMemory   func(bytes *uint64, device int32) status          `c:"cuDeviceTotalMem_v2"`
	Attribute      func(value *int32, which, device int32) status    `c:"cuDeviceGetAttribute"`
	RetainContext  func(context *uintptr, device int32) status       `c:"cuDevicePrimaryCtxRetain"`
	ReleaseContext func(device int32) status                         `c:"cuDevicePrimaryCtxRelease_v2"`
	ResetContext   func(device int32) status                         `c:"cuDevicePrimaryCtxReset_v2"`
	SetContext     func(context uintptr) status                      `c:"cuCtxSetCurrent"`
	Synchronize    func() status                                     `c:"cuCtxSynchronize"`
	Alloc          func(p *cuda.Ptr, size uint64) status             `c:"cuMemAlloc_v2"`
	Free           func(p cuda.Ptr) status                           `c:"cuMemFree_v2"`
	Write          func(dst cuda.Ptr, src *byte, size uint64) status `c:"cuMemcpyHtoD_v2"`
	Read           func(dst *byte, src cuda.Ptr, size uint64) status `c:"cuMemcpyDtoH_v2"`
	Load           func(module *uintptr, image *byte) status         `c:"cuModuleLoadData"`
	Unload         func(module uintptr) status                       `c:"cuModuleUnload"`
	CreateEvent    func(event *uintptr, flags uint32) status         `c:"cuEventCreate"`
	DestroyEvent   func(event uintptr) status                        `c:"cuEventDestroy_v2"`
	RecordEvent    func(event, stream uintptr) status                `c:"cuEventRecord"`
	QueryEvent     func(event uintptr) status                        `c:"cuEventQuery"`
	Elapsed        func(ms *float32, start, end uintptr) status      `c:"cuEventElapsedTime_v2,cuEventElapsedTime"`

	Function     func(function *uintptr, module uintptr, name string) status         `c:"cuModuleGetFunction"`
	Global       func(p *cuda.Ptr, size *uint64, module uintptr, name string) status `c:"cuModuleGetGlobal_v2"`
	SetAttribute func(function uintptr, which, value int32) status                   `c:"cuFuncSetAttribute"`
	Launch       func(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32,
		stream uintptr, params, extra *unsafe.Pointer) status `c:"cuLaunchKernel"`
}

// systemDriver loads the installed driver once.
var systemDriver = sync.OnceValues(func() (*api, error) { return loadDriver("libcuda.so.1", "nvcuda.dll") })

func loadDriver(names ...string) (*api, error) {
	library, err := dynlib.Open(names...)
	if err != nil {
		return nil, errors.New("NVIDIA's driver is not installed")
	}
	var cu api
	if err := library.Bind(&cu); err != nil {
		return nil, fmt.Errorf("NVIDIA's driver is too old: %w", err)
	}
	if s := cu.Init(0); s == noDevice {
		return nil, errors.New("NVIDIA's driver finds no device")
	} else if s != success {
		return nil, cu.check("starting NVIDIA's driver", s)
	}
	return &cu, nil
}

// check returns the error for a status, by name, or nil.
func (cu *api) check(doing string, s status) error {
	if s == success {
		return nil
	}
	remedy := map[status]string{
		outOfMemory: "; use smaller matrices, or free the GPU's memory",
		newerPTX:    "; update the driver, or compile for this GPU's own --arch",
	}[s]
	return fault.Execution.Errorf("%s: %s%s", doing, cu.describe(s), remedy)
}

func (cu *api) describe(s status) string {
	var name, text *byte
	if cu.ErrorName(s, &name) != success || cu.ErrorString(s, &text) != success {
		return fmt.Sprintf("CUDA error %d", s)
	}
	return fmt.Sprintf("%s (%s)", goString(text), goString(name))
}

func goString(p *byte) string {
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
