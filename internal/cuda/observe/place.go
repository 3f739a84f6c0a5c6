// Package observe holds what the emulator's observers share: how they name lines, threads and
// places in memory, how they read the numbers of an instruction, and how they run a launch.
package observe

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"ulplab/cuda"
	"ulplab/cuda/ptx"
	"ulplab/internal/cuda/launch"
	"ulplab/internal/cuda/simt"
)

// A Line is a line of the source, or of the PTX where there is no source.
type Line struct {
	Number int    `json:"line"`
	File   string `json:"file,omitempty"` // empty for the image's own source
	Source string `json:"source"`
}

func (l Line) String() string {
	if l.File != "" {
		return fmt.Sprintf("line %d of %s", l.Number, l.File)
	}
	return fmt.Sprint("line ", l.Number)
}

// Compare orders lines as a listing does.
func (l Line) Compare(other Line) int {
	return cmp.Or(cmp.Compare(l.File, other.File), l.Number-other.Number)
}

// A Launch is the launch that an observer is hearing of.
type Launch struct {
	cuda.Launch
	Name    string   // of the kernel, as in the source
	Text    []string // the lines of the source, or of the PTX if there is none
	image   *cuda.Image
	layouts map[variable]layout
}

// NewLaunch takes the arguments of [simt.Observer.Begin].
func NewLaunch(image *cuda.Image, l cuda.Launch) *Launch {
	return &Launch{l, launch.Title(l.Kernel), strings.Split(cmp.Or(image.Source, image.PTX), "\n"), image, map[variable]layout{}}
}

// Line returns where an instruction came from.
func (l *Launch) Line(in *ptx.Instruction) Line {
	number, outer := simt.SourceLine(l.image, in), in.Source.Outermost()
	switch {
	case l.image.Source == "":
		return l.LineAt(in.Line)
	case number > 0:
		return l.LineAt(number)
	case outer != nil && outer.Line > 0:
		return Line{Number: outer.Line, File: path.Base(outer.File)}
	}
	return Line{in.Line, "the PTX", strings.Join(strings.Fields(in.Text), " ")}
}

// LineAt returns a line of the text by its number.
func (l *Launch) LineAt(number int) Line {
	if number < 1 || number > len(l.Text) {
		return Line{Number: number}
	}
	return Line{Number: number, Source: strings.TrimSpace(l.Text[number-1])}
}

// A Thread is one thread of a launch.
type Thread struct {
	Block  cuda.Dim3 `json:"block"`
	Thread cuda.Dim3 `json:"thread"`

	blockAxes, threadAxes uint8 // how many the launch uses
}

// Thread returns the thread of a block that has an index, counted with x fastest.
func (l *Launch) Thread(block cuda.Dim3, index int) Thread {
	return Thread{block, simt.Place(l.Block, index), axes(l.Grid), axes(l.Block)}
}

func axes(extent cuda.Dim3) uint8 {
	switch {
	case extent.Z > 1:
		return 3
	case extent.Y > 1:
		return 2
	}
	return 1
}

// String reads like "thread (3, 1) of block 2", without the axes that the launch does not use.
func (t Thread) String() string {
	return "thread " + coordinates(t.Thread, t.threadAxes) + " of block " + coordinates(t.Block, t.blockAxes)
}

func coordinates(d cuda.Dim3, axes uint8) string {
	switch axes {
	case 1:
		return fmt.Sprint(d.X)
	case 2:
		return fmt.Sprintf("(%d, %d)", d.X, d.Y)
	}
	return d.String()
}
