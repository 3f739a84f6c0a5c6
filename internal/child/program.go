package child

import (
	"context"
	"io"
	"os"
	"strings"

	"ulplab/internal/fault"
)

// A Program is an executable that was built from a user's code.
type Program []byte

// LineBuffering is a C file to link into a program, so that each line that it prints arrives at
// once, and is not lost in a crash. On a pipe the C library would hold it back.
const LineBuffering = `#include <stdio.h>
#ifdef __GNUC__
__attribute__((constructor(101))) static void ulplab_lines(void) { setvbuf(stdout, 0, _IOLBF, 4096); }
#endif
`

// A Setup is what a program starts with. Its standard input is empty.
type Setup struct {
	Stdout, Stderr io.Writer
	Args           []string
	Env            []string   // added to this process's
	Files          []*os.File // open as 3, 4 and so on
}

// Run runs the program to its end. A crash or a failing exit status is an error about name.
func (p Program) Run(ctx context.Context, name string, setup Setup) error {
	const file = "cell.exe" // Windows needs the ending
	scratch, err := NewScratch(map[string][]byte{file: p})
	if err != nil {
		return err
	}
	defer scratch.Remove()
	cmd := scratch.Command(ctx, scratch.Path(file), setup.Args...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.Env = setup.Stdout, setup.Stderr, setup.Files, append(cmd.Env, setup.Env...)
	err = cmd.Run()
	ending, ended := Ending(err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case ended && strings.HasPrefix(ending, "signal: "):
		return fault.Execution.Errorf("%s crashed (%s)%s", name, strings.TrimPrefix(ending, "signal: "), advice(ending))
	case ended:
		return fault.Execution.Errorf("%s ended with %s", name, ending)
	case err != nil && cmd.ProcessState == nil:
		return fault.Execution.Errorf("cannot start %s: %w; set TMPDIR to a folder that programs may run from", name, err)
	}
	return nil
}

func advice(ending string) string {
	switch {
	case strings.Contains(ending, "segmentation"), strings.Contains(ending, "bus error"):
		return "; check its indices, sizes and pointers"
	case strings.Contains(ending, "illegal instruction"):
		return "; check that this CPU has what -march asks for"
	case strings.Contains(ending, "floating point"):
		return "; look for an integer division by zero"
	}
	return ""
}
