package magics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ulplab/experiment"
	"ulplab/experiment/record"
	"ulplab/inspector"
	"ulplab/internal/child"
	"ulplab/internal/experiment/audit"
	"ulplab/internal/experiment/compiled"
	"ulplab/internal/fault"
	"ulplab/numeric/matio"
	"ulplab/numeric/matrix"
)

type processCommand struct {
	Captures  []operand `arg:"" optional:"" help:"Two saved captures to compare, the baseline first. With none, a new one is made."`
	Kernel    operand   `aliases:"candidate" placeholder:"KERNEL" complete:"kernels" help:"The kernel to run; by default cpu-fma."`
	Processes int       `default:"3" aliases:"repeats" help:"How many processes to start."`
	workloadFlags
	toleranceFlags
	recording
}

func (cmd processCommand) run(c *call) (result, error) {
	capture := cmd.capture
	if cmd.Captures != nil {
		capture = cmd.compareCaptures
	}
	r, err := capture(c)
	return shown(r, err, inspector.Capture)
}

func (cmd processCommand) compareCaptures(c *call) (*audit.Capture, error) {
	if len(cmd.Captures) != 2 {
		return nil, errors.New("a comparison takes two captures; name the baseline and then the other, or use --kernel to make one")
	}
	var dirs [2]string
	for i, o := range cmd.Captures {
		var err error
		if dirs[i] = o.path(c); audit.HasManifest(dirs[i]) {
			continue
		} else if dirs[i], err = o.runDir(c); err != nil {
			return nil, err
		}
	}
	return audit.CompareCaptures(c.ctx, dirs[0], dirs[1])
}

// capture runs a %compare of the kernel with itself, once in each process.
func (cmd processCommand) capture(c *call) (*audit.Capture, error) {
	scratch, err := child.NewScratch(nil)
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	kernel, own, err := cmd.kernelWord(c)
	if err != nil {
		return nil, err
	}
	flags, err := cmd.flags(c, kernel, scratch)
	if err != nil {
		return nil, err
	}
	return audit.CaptureProcesses(c.ctx, cmd.Processes, func(_ context.Context, l *audit.Launch) (*record.Run, error) {
		dir := scratch.Path(l.Directory)
		args := fmt.Sprintf(`%s --save-output --output "%s"`, flags, dir)
		if c.rehearsal != nil && c.rehearsal.launched {
			return c.launchHere(args, dir)
		}
		j := job{Cells: []record.Cell{{Source: "%compare " + args}}, Place: record.Place{Notebook: c.cell.Notebook, Dir: dir}}
		if own {
			// The process retraces this Shell's steps. There, each launch is one more run that the cell saves.
			j.Cells, j.Ordinal = append(slices.Clip(c.history), record.Cell{ID: c.cell.ID, Source: c.cell.Code}), c.saves+c.launches
		}
		c.launches++
		done, err := j.start(c.ctx, ".")
		if err != nil {
			return nil, fault.KindOf(err).Errorf("process %d failed: %w", l.Index, err)
		}
		l.PID, l.Executable = done.pid, record.HashFile(c.ctx, done.program)
		return record.Open(done.dir)
	})
}

// launchHere runs a launch's %compare in this process, which is the fresh one.
func (c *call) launchHere(args, dir string) (*record.Run, error) {
	if _, err := c.lineMagic(c.ctx, "compare", args, true); err != nil {
		return nil, err
	}
	return record.Open(c.toRead(dir))
}

// kernelWord returns how %compare names the kernel, and whether that takes the user's own cells.
func (cmd processCommand) kernelWord(c *call) (word string, own bool, err error) {
	chosen := cmd.Kernel.or("cpu-fma")
	k, err := chosen.kernel(c, cmd.Device)
	if err != nil {
		return "", false, err
	}
	_, isPlan := experiment.PlanOf(k)
	_, isBuiltin := compiled.Builtin(chosen.text)
	if _, isVariable := c.interp.Get(chosen.text); isPlan || chosen.quoted || isBuiltin && !isVariable {
		return `"` + k.Info().Name + `"`, false, nil
	}
	return chosen.text, true, nil
}

// flags returns the arguments of %compare. Your own operands go to files in the scratch folder.
func (cmd processCommand) flags(c *call, kernel string, scratch child.Scratch) (string, error) {
	w, err := cmd.workload(c, 257)
	if err != nil {
		return "", err
	}
	var line strings.Builder
	fmt.Fprintf(&line, `--reference %s --candidate %[1]s --exact none --device %s --operation %s --input "%s" --seed %d --seed-b %d --atol %g --rtol %g --conventions %s`,
		kernel, cmd.Device, w.Operation, w.Input, w.Seed, w.SeedB, cmd.Atol, cmd.Rtol, cmd.Conventions)
	if format := cmp.Or(w.Blocks, w.Format.String()); format != "" {
		fmt.Fprintf(&line, " --format %s", format)
	}
	if out := w.Out.String(); out != "" {
		fmt.Fprintf(&line, " --out %s", out)
	}
	for _, s := range w.Shapes {
		if cmd.M != nil {
			fmt.Fprintf(&line, " --m %d --n %d --k %d", s.M, s.N, s.K)
		} else {
			fmt.Fprintf(&line, " --sizes %d", s.K)
		}
	}
	for i, m := range []*matrix.Matrix{w.A, w.B} {
		if name := "ab"[i : i+1]; m != nil {
			if err := matio.Save(c.ctx, scratch.Path(name+".npy"), matio.Array{Matrix: m}); err != nil {
				return "", err
			}
			fmt.Fprintf(&line, " --%s \"%s\":%s", name, scratch.Path(name+".npy"), m.Format())
		}
	}
	return line.String(), nil
}
