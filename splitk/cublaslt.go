package splitk

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"unsafe"

	"ulplab/cuda"
	"ulplab/cuda/driver"
	"ulplab/internal/cuda/toolkit"
	"ulplab/internal/dynlib"
	"ulplab/internal/fault"
	"ulplab/numeric"
)

// A status is a cublasStatus_t.
type status int32

// The constants of cublasLt.h that are used. A test checks each against the header.
const (
	invalidValue status = 7
	notSupported status = 15

	compute32F   = 68
	epilogueBias = 4

	descTransA, descTransB             = 3, 4
	descEpilogue, descBias             = 7, 8
	descScaleA, descScaleB, descScaleD = 17, 18, 20
	descFastAccum, descBiasType        = 25, 26

	prefWorkspace                  = 1
	prefAlignmentA, prefAlignmentD = 5, 8

	configID, configTile, configSplits, configReduction, configSwizzle, configCustom, configStages = 0, 1, 2, 3, 4, 5, 6
)

// dataTypes holds the cudaDataType of each format.
var dataTypes = map[numeric.Format]int32{numeric.F32: 0, numeric.F16: 2, numeric.BF16: 14, numeric.E4M3: 28, numeric.E5M2: 29}

type algorithm struct{ _ [8]uint64 }

type heuristicResult struct {
	algorithm algorithm
	_         uint64 // the workspace that it needs
	state     status
	_         float32 // waves
	_         [4]int32
}

// api is the part of cuBLASLt that is used. Handles and descriptors are opaque.
type api struct {
	Create            func(handle *uintptr) status                                        `c:"cublasLtCreate"`
	Destroy           func(handle uintptr) status                                         `c:"cublasLtDestroy"`
	Version           func() uint64                                                       `c:"cublasLtGetVersion"`
	CreateDesc        func(desc *uintptr, compute, scale int32) status                    `c:"cublasLtMatmulDescCreate"`
	SetDesc           func(desc uintptr, which int32, v unsafe.Pointer, n uint64) status  `c:"cublasLtMatmulDescSetAttribute"`
	DestroyDesc       func(desc uintptr) status                                           `c:"cublasLtMatmulDescDestroy"`
	CreateLayout      func(layout *uintptr, of int32, rows, cols uint64, ld int64) status `c:"cublasLtMatrixLayoutCreate"`
	DestroyLayout     func(layout uintptr) status                                         `c:"cublasLtMatrixLayoutDestroy"`
	CreatePreference  func(pref *uintptr) status                                          `c:"cublasLtMatmulPreferenceCreate"`
	SetPreference     func(pref uintptr, which int32, v unsafe.Pointer, n uint64) status  `c:"cublasLtMatmulPreferenceSetAttribute"`
	DestroyPreference func(pref uintptr) status                                           `c:"cublasLtMatmulPreferenceDestroy"`

	Heuristic func(handle, desc, a, b, c, d, pref uintptr, wanted int32, results *heuristicResult, found *int32) status `c:"cublasLtMatmulAlgoGetHeuristic"`
	Config    func(algo *algorithm, which int32, v *int32, n uint64, written *uint64) status                            `c:"cublasLtMatmulAlgoConfigGetAttribute"`
}

// A gpu is the part of a driver.Device that a query needs.
type gpu interface {
	Info() cuda.Info
	Alloc(name string, size int) (cuda.Ptr, error)
	Do(ctx context.Context, call func() error) error
	Close() error
}

// A heuristic asks cuBLASLt which kernel it would run. No kernel is run.
type heuristic struct {
	lt      api
	gpu     gpu
	device  Device
	handle  uintptr
	address cuda.Ptr // stands for the scales and the bias, which are not read
}

// libraries lists where cuBLASLt may be. The version matters, and torch brings
// its own, so the user's word is final.
func libraries(named string) []string {
	if named = cmp.Or(named, os.Getenv("ULPLAB_CUBLASLT")); named != "" {
		return []string{named}
	}
	names := []string{"libcublasLt.so.12", "libcublasLt.so.13", "cublasLt64_12.dll", "cublasLt64_13.dll"}
	if nvrtc, err := toolkit.Find().NVRTC(); err == nil { // a toolkit keeps its libraries together
		for _, name := range names {
			names = append(names, filepath.Join(filepath.Dir(nvrtc), name))
		}
	}
	return names
}

// openMatching opens the heuristic if this machine is the device wanted.
func openMatching(ctx context.Context, want Device) (*heuristic, error) {
	g, err := driver.Open()
	if err != nil {
		return nil, err
	}
	return openIfSame(ctx, g, libraries(""), want)
}

func openIfSame(ctx context.Context, g gpu, libraries []string, want Device) (*heuristic, error) {
	other := errors.New("this machine is not the profile's device")
	if g.Info().Name != want.GPU { // spares loading a library of half a gigabyte
		return nil, errors.Join(other, g.Close())
	}
	h, err := openHeuristic(ctx, g, libraries)
	if err == nil && !h.device.same(want) {
		h.close()
		return nil, other
	}
	return h, err
}

// openHeuristic takes charge of g, even if it fails.
func openHeuristic(ctx context.Context, g gpu, libraries []string) (*heuristic, error) {
	h := &heuristic{gpu: g}
	library, err := dynlib.Open(libraries...)
	if err == nil {
		err = library.Bind(&h.lt)
	}
	if err != nil {
		h.close()
		return nil, fault.NoHardware.Errorf("cuBLASLt cannot be loaded: %w; name its file with --library or ULPLAB_CUBLASLT", err)
	}
	info, version := g.Info(), h.lt.Version()
	h.device = Device{
		GPU: info.Name, SMs: info.Multiprocessors, Capability: [2]int{info.Arch.Number() / 10, info.Arch.Number() % 10},
		Library: libraryVersion(version), Driver: info.Driver,
	}
	if h.address, err = g.Alloc("the scales", 256); err == nil {
		err = g.Do(ctx, func() error { return h.lt.Create(&h.handle).check("starting cuBLASLt") })
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *heuristic) close() {
	_ = h.gpu.Do(context.Background(), func() error {
		if h.handle != 0 {
			h.lt.Destroy(h.handle)
		}
		return nil
	})
	_ = h.gpu.Close()
}

func (s status) check(doing string) error {
	if s != 0 {
		return fault.Execution.Errorf("%s gave status %d; run with CUBLASLT_LOG_LEVEL=1 to see why", doing, s)
	}
	return nil
}

// query returns the choice for a call, or nil if cuBLASLt has no kernel for it.
func (h *heuristic) query(ctx context.Context, c Call, workspace int64, alignment int) (*choice, error) {
	var found *choice
	err := h.gpu.Do(ctx, func() (err error) {
		q := &descriptors{api: &h.lt}
		defer q.destroy()
		q.describe(c, h.address)
		q.prefer(workspace, alignment)
		if err := q.status.check("describing a product to cuBLASLt"); err != nil {
			return err
		}
		found, err = q.choose(h.handle)
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// descriptors are those of one query, with the first failure in making them.
type descriptors struct {
	*api
	desc, pref uintptr
	layouts    [4]uintptr
	status     status
}

type setter func(object uintptr, which int32, v unsafe.Pointer, n uint64) status

func set[T int8 | int32 | uint64 | cuda.Ptr](q *descriptors, call setter, object uintptr, which int32, v T) {
	if q.status == 0 {
		q.status = call(object, which, unsafe.Pointer(&v), uint64(unsafe.Sizeof(v)))
	}
}

// describe poses the call as torch does. cuBLASLt is column-major, so its
// first operand is our B.
func (q *descriptors) describe(c Call, address cuda.Ptr) {
	q.status = q.CreateDesc(&q.desc, compute32F, dataTypes[numeric.F32])
	set(q, q.SetDesc, q.desc, descTransA, int32(1))
	set(q, q.SetDesc, q.desc, descTransB, int32(0))
	set(q, q.SetDesc, q.desc, descScaleA, address)
	set(q, q.SetDesc, q.desc, descScaleB, address)
	set(q, q.SetDesc, q.desc, descFastAccum, int8(bit(c.Fast)))
	if c.ScaleOut {
		set(q, q.SetDesc, q.desc, descScaleD, address)
	}
	addend := c.Out
	if c.Out.Width() == 8 {
		addend = numeric.F16
	}
	if c.hasBias() {
		addend = c.Bias
		set(q, q.SetDesc, q.desc, descEpilogue, int32(epilogueBias))
		set(q, q.SetDesc, q.desc, descBias, address)
		set(q, q.SetDesc, q.desc, descBiasType, dataTypes[c.Bias])
	}
	for i, layout := range []struct {
		format     numeric.Format
		rows, cols int
	}{{c.B, c.K, c.N}, {c.A, c.K, c.M}, {addend, c.N, c.M}, {c.Out, c.N, c.M}} {
		q.status = cmp.Or(q.status, q.CreateLayout(&q.layouts[i], dataTypes[layout.format], uint64(layout.rows), uint64(layout.cols), int64(layout.rows)))
	}
}

func (q *descriptors) prefer(workspace int64, alignment int) {
	q.status = cmp.Or(q.status, q.CreatePreference(&q.pref))
	set(q, q.SetPreference, q.pref, prefWorkspace, uint64(workspace))
	for which := int32(prefAlignmentA); alignment > 0 && which <= prefAlignmentD; which++ {
		set(q, q.SetPreference, q.pref, which, int32(alignment))
	}
}

func (q *descriptors) choose(handle uintptr) (*choice, error) {
	var (
		result  heuristicResult
		found   int32
		config  [configStages + 1]int32
		written uint64
	)
	s := q.Heuristic(handle, q.desc, q.layouts[0], q.layouts[1], q.layouts[2], q.layouts[3], q.pref, 1, &result, &found)
	if s == notSupported || s == invalidValue || s == 0 && (found == 0 || result.state != 0) {
		return nil, nil
	}
	for which := range int32(len(config)) {
		if s == 0 {
			s = q.Config(&result.algorithm, which, &config[which], 4, &written)
		}
	}
	if err := s.check("asking cuBLASLt for a kernel"); err != nil {
		return nil, err
	}
	if config[configSplits] < 1 || config[configSplits] > maxSplits || uint32(config[configCustom]) > 255 {
		return nil, nil // such as stream-K, which is not modelled and which no row can hold
	}
	return &choice{
		splits: uint8(config[configSplits]), custom: uint8(config[configCustom]),
		reduction: uint8(config[configReduction]), swizzle: uint8(config[configSwizzle]),
		algo: int16(config[configID]), tile: int16(config[configTile]), stages: int16(config[configStages]),
	}, nil
}

func (q *descriptors) destroy() {
	free := func(destroy func(uintptr) status, objects ...uintptr) {
		for _, object := range objects {
			if object != 0 {
				destroy(object)
			}
		}
	}
	free(q.DestroyLayout, q.layouts[:]...)
	free(q.DestroyPreference, q.pref)
	free(q.DestroyDesc, q.desc)
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
