package simt

import (
	"strings"

	"ulplab/cuda"
	"ulplab/cuda/ptx"
)

// SourceLine returns the line of the image's own source that an instruction came
// from, looking out of any header that it was inlined from; or 0.
func SourceLine(image *cuda.Image, in *ptx.Instruction) int {
	for l := in.Source; l != nil; l = l.InlinedAt {
		if l.File == image.Name || strings.HasSuffix(strings.ReplaceAll(l.File, `\`, "/"), "/"+image.Name) {
			return l.Line
		}
	}
	return 0
}
