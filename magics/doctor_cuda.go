package magics

import (
	"fmt"
	"runtime"
	"strings"

	"ulplab/cuda"
	"ulplab/cuda/emu"
	"ulplab/cuda/toolchain"
	"ulplab/inspector"
	"ulplab/internal/cuda/conformance"
	"ulplab/internal/cuda/launch"
	"ulplab/internal/cuda/native"
	"ulplab/internal/cuda/toolkit"
	"ulplab/internal/fault"
	"ulplab/internal/limit"
)

func cudaCheckups(c *call) []checkup {
	return []checkup{checkCompiler(c), checkCUDATools(), checkCCompiler(), checkGPU()}
}

func installToolkit() string {
	if runtime.GOOS == "darwin" {
		return "NVIDIA has no toolkit for macOS; the built-in kernels, %%ptx and notebooks that keep their PTX run without it"
	}
	return toolkit.Install + " (no GPU is needed), or set CUDA_HOME to a toolkit"
}

// checkCompiler compiles something, since a library that is found may still not load.
func checkCompiler(c *call) checkup {
	const name = "CUDA compiler"
	build, err := toolchain.Compile(c.ctx, toolchain.Source{Text: "#include <cuda_fp16.h>\n__global__ void k(__half *x) { *x += *x; }"})
	switch {
	case fault.KindOf(err) == fault.NoHardware:
		return checkup{name, absent, "neither NVRTC nor nvcc was found; %%cuda runs only the PTX that a notebook keeps", installToolkit()}
	case err != nil:
		return checkup{name, broken, err.Error(), installToolkit()}
	}
	path, err := toolkit.Find().NVRTC()
	if err != nil {
		return checkup{name, healthy, build.Image.Compiler, ""}
	}
	return checkup{name, healthy, build.Image.Compiler + " at " + path, ""}
}

func checkCUDATools() checkup {
	const name = "CUDA tools"
	var lacking []string
	for _, tool := range [][2]string{{"nvcc", "whole programs"}, {"ptxas", "fusion in %%ptx"}, {"nvdisasm", "fusion and SASS"}} {
		if _, err := toolkit.Find().Program(tool[0]); err != nil {
			lacking = append(lacking, fmt.Sprintf("%s (for %s)", tool[0], tool[1]))
		}
	}
	if len(lacking) > 0 {
		return checkup{name, absent, "no " + strings.Join(lacking, ", "), installToolkit()}
	}
	return checkup{name, healthy, "nvcc, ptxas and nvdisasm", ""}
}

func checkCCompiler() checkup {
	const name = "C compiler"
	path, err := native.FindCompiler()
	if err != nil {
		return checkup{name, absent, "%%c needs one, and so does nvcc", "install gcc or clang, or name one in CC"}
	}
	return checkup{name, healthy, path, ""}
}

func checkGPU() checkup {
	const name = "GPU"
	gpu, err := launch.SystemGPU()
	if err != nil {
		return checkup{name, absent, err.Error() + "; kernels run on the emulator", ""}
	}
	info := gpu.Info()
	detail := fmt.Sprintf("%s, %s, %s, driver for CUDA %s; %%doctor --selftest compares it with the emulator",
		info.Name, info.Arch, limit.Bytes(float64(info.Memory)), info.Driver)
	return checkup{name, healthy, detail, ""}
}

// selftest runs the conformance suite on the emulator, and on the GPU if there is one.
func selftest(c *call) (result, error) {
	devices := []cuda.Device{emu.New()}
	var info *cuda.Info
	if gpu, err := launch.SystemGPU(); err == nil {
		devices, info = append(devices, gpu), new(gpu.Info())
	}
	results, err := conformance.Run(c.ctx, devices...)
	if err != nil {
		return result{}, err
	}
	found := struct {
		GPU    *cuda.Info           `json:"gpu"`
		Checks []conformance.Result `json:"checks"`
	}{info, results}
	r := result{value: found, view: inspector.Selftest(results, info)}
	for _, check := range results {
		r.failed = r.failed || check.Verdict == conformance.Failed
	}
	return r, nil
}
