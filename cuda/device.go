// Package cuda is the contract between CUDA kernels and what runs them.
//
// An [Image] is compiled code. A [Device] loads it as a [Module], which runs a [Launch] and
// reports an [Outcome]. There are two devices, a real GPU (package driver) and the emulator
// (package emu), and both pass one conformance suite.
package cuda

import (
	"context"
	"fmt"
)

// A Ptr is an address in a device's global memory. Zero is the null pointer.
type Ptr uint64

// String returns the address in hexadecimal.
func (p Ptr) String() string { return fmt.Sprintf("%#x", uint64(p)) }

// A Device holds memory and runs kernels. Every call has finished when it returns, and one
// goroutine at a time uses a device and its modules.
type Device interface {
	// Info describes the device.
	Info() Info
	// Load prepares an image to run. Each module has its own copy of the image's variables.
	Load(ctx context.Context, image *Image) (Module, error)
	// Alloc reserves size bytes, aligned to 256. Errors and findings call the buffer by name.
	// Its contents are unspecified until written.
	Alloc(name string, size int) (Ptr, error)
	// Free releases a buffer that Alloc or Map returned.
	Free(p Ptr) error
	// Write copies src to device memory, anywhere inside a buffer or a module's variable.
	Write(dst Ptr, src []byte) error
	// Read fills dst from device memory, anywhere inside a buffer or a module's variable.
	Read(dst []byte, src Ptr) error
	// Close releases the device with all its buffers and modules.
	Close() error
}

// A Mapper is a device that can work on the host's memory in place, as the emulator can.
type Mapper interface {
	// Map makes memory a buffer of the device until it is freed. The address is a multiple of
	// 64 KiB between 2^32 and 2^46, and no other buffer starts before the next such multiple
	// past its end: another process can then show the same pages at the same address, which
	// is how managed memory works.
	Map(name string, memory []byte) (Ptr, error)
}

// A Module is an image loaded on a device.
type Module interface {
	// Launch runs a kernel to its end, or until ctx ends. The outcome is valid even with an
	// error, since what a kernel printed before it failed is worth reading. The device can
	// still be used afterwards, though a GPU's buffers and modules are lost after a [Fault].
	Launch(ctx context.Context, launch Launch) (Outcome, error)
	// Global finds a __device__ or __constant__ variable by its name in the PTX.
	Global(name string) (p Ptr, size int, err error)
	// Unload releases the module and its variables.
	Unload() error
}

// A Kind says whether a device is real.
type Kind string

// The kinds of device.
const (
	GPU      Kind = "gpu"
	Emulator Kind = "emulator"
)

// Info holds the facts about a device that belong in a result's provenance.
// The emulator has only a kind and a name.
type Info struct {
	Kind            Kind   `json:"kind"`
	Name            string `json:"name"`
	Arch            Arch   `json:"arch,omitempty"`
	Multiprocessors int    `json:"multiprocessors,omitempty"`
	Memory          uint64 `json:"memory_bytes,omitempty"`
	Driver          string `json:"driver_api_version,omitempty"`
}
