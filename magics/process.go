package magics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"ulplab/experiment"
	"ulplab/experiment/record"
	"ulplab/inspector"
	"ulplab/internal/child"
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

func (cmd processCommand) compareCaptures(c *call) (*experiment.Capture, error) {
	if len(cmd.Captures) != 2 {
		return nil, errors.New("a comparison takes two captures; name the baseline and then the other, or use --kernel to make one")
	}
	baseline, err := cmd.Captures[0].run(c)
	if err != nil {
		return nil, err
	}
	other, err := cmd.Captures[1].run(c)
	if err != nil {
		return nil, err
	}
	return experiment.CompareCaptures(c.ctx, baseline, other)
}

// capture has this same program run a script that ends in a %compare, once for each process.
func (cmd processCommand) capture(c *call) (*experiment.Capture, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fault.Execution.Errorf("cannot find this program to start it again: %w", err)
	}
	scratch, err := child.NewScratch(nil)
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	script, err := cmd.script(c, scratch)
	if err != nil {
		return nil, err
	}
	digest := record.HashFile(c.ctx, program)
	return experiment.CaptureProcesses(c.ctx, cmd.Processes, func(ctx context.Context, l *experiment.Launch) (*record.Run, error) {
		dir := scratch.Path(l.Directory)
		if err := os.WriteFile(scratch.Path("capture.py"), fmt.Appendf(nil, "%s --save-output --output \"%s\"\n", script, dir), 0o666); err != nil {
			return nil, err
		}
		var complaint strings.Builder
		process := scratch.Command(ctx, program, "run", scratch.Path("capture.py"))
		process.Stderr = &complaint
		if err := process.Run(); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if !record.IsRun(dir) {
			return nil, fault.Execution.Errorf("process %d failed (%w); it has only the %%%% cells of this notebook, so the kernel must come from those:\n%s", l.Index, err, complaint.String())
		}
		l.PID, l.ExitCode, l.Executable = process.Process.Pid, process.ProcessState.ExitCode(), digest
		return record.Open(dir)
	})
}

// script returns cells that define the kernel, and a last one that runs it.
// Your own operands go to files in the scratch folder.
func (cmd processCommand) script(c *call, scratch child.Scratch) (string, error) {
	w, err := cmd.workload(c, 257)
	if err != nil {
		return "", err
	}
	chosen := cmd.Kernel.or("cpu-fma")
	k, err := chosen.kernel(c, cmd.Device)
	if err != nil {
		return "", err
	}
	var script strings.Builder
	kernel := chosen.text
	if _, isPlan := experiment.PlanOf(k); isPlan || chosen.quoted {
		kernel = `"` + k.Info().Name + `"`
	} else {
		for _, cell := range c.history {
			if line, _, _ := cutCellMagic(cell.Source); line != "" && !cell.Failed {
				fmt.Fprintf(&script, "# %%%%\n%s\n", cell.Source)
			}
		}
	}
	fmt.Fprintf(&script, "# %%%%\n%%compare --reference %s --candidate %[1]s --exact none --device %s --operation %s --input \"%s\" --seed %d --seed-b %d --atol %g --rtol %g --conventions %s",
		kernel, cmd.Device, w.Operation, w.Input, w.Seed, w.SeedB, cmd.Atol, cmd.Rtol, cmd.Conventions)
	for i, f := range []string{cmp.Or(w.Blocks, w.Format.String()), w.Out.String()} {
		if f != "" {
			fmt.Fprintf(&script, " --%s %s", [...]string{"format", "out-format"}[i], f)
		}
	}
	for _, s := range w.Shapes {
		if cmd.M != nil {
			fmt.Fprintf(&script, " --m %d --n %d --k %d", s.M, s.N, s.K)
		} else {
			fmt.Fprintf(&script, " --sizes %d", s.K)
		}
	}
	for i, m := range []*matrix.Matrix{w.A, w.B} {
		if name := "ab"[i : i+1]; m != nil {
			if err := matio.Save(c.ctx, scratch.Path(name+".npy"), matio.Array{Matrix: m}); err != nil {
				return "", err
			}
			fmt.Fprintf(&script, " --%s \"%s\":%s", name, scratch.Path(name+".npy"), m.Format())
		}
	}
	return script.String(), nil
}
