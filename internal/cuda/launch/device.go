package launch

import (
	"fmt"
	"sync"

	"ulplab/cuda"
	"ulplab/cuda/driver"
	"ulplab/cuda/emu"
	"ulplab/internal/suggest"
)

// A Choice says where kernels run. The zero value is Auto.
type Choice string

// The choices.
const (
	Auto     Choice = "auto" // the GPU if there is one, else the emulator
	GPU      Choice = "gpu"
	Emulator Choice = "emulator"
)

// SystemGPU returns the machine's GPU, or the reason that there is none. It is opened once and
// never closed, since making a context takes a large part of a second.
var SystemGPU = sync.OnceValues(driver.Open)

// Check refuses a choice that is none of the three.
func (c Choice) Check() error {
	switch c {
	case "", Auto, GPU, Emulator:
		return nil
	}
	return suggest.Unknown("device", string(c), []string{string(Auto), string(GPU), string(Emulator)})
}

// Device returns the device to run on, which the caller does not close. An emulator is new
// each time, so that addresses do not depend on what ran before.
func (c Choice) Device() (cuda.Device, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if c != Emulator {
		gpu, err := SystemGPU()
		if err == nil {
			return gpu, nil
		}
		if c == GPU {
			return nil, fmt.Errorf("%w; use --device emulator or auto", err)
		}
	}
	return emu.New(), nil
}
