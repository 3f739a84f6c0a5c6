package magics

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"ulplab/cuda"
	"ulplab/cuda/toolchain"
	"ulplab/inspector/view"
	"ulplab/internal/fault"
	"ulplab/internal/ipynb"
	"ulplab/internal/limit"
)

// A notebook keeps the PTX of each compilation in the metadata of an output, so that its cells run
// unchanged where there is no toolkit.
const (
	keptPTXKey    = "ulplab_ptx"
	keptPTXFormat = 1
)

type keptPTX struct {
	Format  int        `json:"format"`
	Request string     `json:"request_sha256"` // of the source and the flags
	Image   cuda.Image `json:"image"`          // without its source and its cubin
}

// requestDigest identifies what was asked for. A target that was left open is no part of it.
func requestDigest(source toolchain.Source) string {
	text := strings.ReplaceAll(source.Text, "\r\n", "\n")
	parts := slices.Concat([]string{text, string(source.Arch)}, source.Flags, []string{""}, source.Instances)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// keepPTX returns the metadata that keeps an image, unless that would be too much for a notebook.
func keepPTX(source toolchain.Source, image *cuda.Image) map[string]any {
	if int64(len(image.PTX)) > limit.Display.Max {
		return nil
	}
	kept := keptPTX{keptPTXFormat, requestDigest(source), *image}
	kept.Image.Source, kept.Image.Cubin, kept.Image.GPU = "", nil, ""
	return map[string]any{keptPTXKey: kept}
}

// keptImages are those that the notebook has been seen to keep, by request. They are remembered
// because a cell loses its outputs when it is edited and run.
type keptImages struct{ byRequest map[string]cuda.Image }

func (k *keptImages) read(path string) {
	if k.byRequest == nil {
		k.byRequest = map[string]cuda.Image{}
	}
	if !ipynb.IsNotebook(path) {
		return
	}
	notebook, err := ipynb.Read(path)
	if err != nil {
		return // it keeps nothing, then
	}
	for _, cell := range notebook.Cells {
		for _, output := range cell.Outputs {
			var kept keptPTX
			data, err := json.Marshal(output.Metadata[keptPTXKey])
			if err == nil && json.Unmarshal(data, &kept) == nil && kept.Format == keptPTXFormat {
				k.byRequest[kept.Request] = kept.Image
			}
		}
	}
}

// compile compiles a source, for the architecture given if it names none. Without a toolkit it takes
// the PTX that the notebook keeps, and returns a note that says so.
func (s *Shell) compile(ctx context.Context, source toolchain.Source, arch cuda.Arch, gpu string) (*cuda.Image, []view.Block, error) {
	request := requestDigest(source)
	source.Arch = cmp.Or(source.Arch, arch)
	build, err := toolchain.Compile(ctx, source)
	if err == nil {
		s.warnOfCompiler(build.Warnings)
		build.Image.GPU = gpu
		return build.Image, nil, nil
	}
	if fault.KindOf(err) != fault.NoHardware {
		return nil, nil, compileError(err)
	}
	kept := stateOf[keptImages](s)
	kept.read(s.cell.Notebook)
	image, ok := kept.byRequest[request]
	if !ok && len(kept.byRequest) > 0 {
		return nil, nil, fmt.Errorf("the notebook keeps no PTX for this code and these flags, and %w", err)
	} else if !ok {
		return nil, nil, err
	}
	image.Source, image.GPU = source.Text, gpu
	return &image, []view.Block{view.Notef(view.Muted, "There is no CUDA toolkit here, so this is the PTX that the notebook keeps.")}, nil
}

// compileRelative compiles a cell's source again in the middle of other work, for an instance of a
// template or with other macros. An instance's PTX is kept too, in an output of its own.
func (s *Shell) compileRelative(ctx context.Context, source toolchain.Source, gpu string) (*cuda.Image, error) {
	image, _, err := s.compile(ctx, source, "", gpu)
	if err == nil && len(source.Instances) > 0 {
		note := view.Notef(view.Muted, "Compiled %s.", view.Code(strings.Join(source.Instances, ", ")))
		s.screen.show(view.Doc{Blocks: []view.Block{note}}, keepPTX(source, image))
	}
	return image, err
}
