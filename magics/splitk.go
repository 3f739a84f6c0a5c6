package magics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"ulplab/inspector"
	"ulplab/inspector/view"
	"ulplab/internal/fault"
	"ulplab/internal/limit"
	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/splitk"
)

func splitK() family {
	return family{title: "Split-K", functions: scaledFunctions, magics: []magic{{
		name:    "%splitk",
		summary: "explain how cuBLAS splits K in PyTorch's products, and keep the tables that record it",
		help: "For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides the bits. " +
			"A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on this machine if it is the profile's GPU, " +
			"and the bound above which nothing splits. Where none of them knows, it is an error, never a guess. `scaled_mm` decides in the same way.\n\n" +
			"The profiles are " + strings.Join(splitk.ProfileNames(), ", ") + ", and one for each other GPU whose table you import. A table's id or file also serves as one.",
		examples: []string{
			"%splitk explain 4096 4096 8192 --profile hopper --out bf16",
			"%splitk explain 16 256 16384 --profile h200",
			"%splitk batches 1024 4096 --format bf16",
			"%splitk explain 16 64 1024 --profile ada --splitk 4 --scheme pairwise",
			"%splitk sweep normal(16, 2048, e4m3) normal(2048, 32, e4m3, seed=7) --splits 2,3,4",
			"A, B = normal(16, 2048, e4m3), normal(2048, 32, e4m3, seed=7)\nD = scaled_mm(A, B, 1, 1, out=f32, profile=\"ada\", splitk=(3, \"pairwise\"))\n%splitk infer A B D",
			"%splitk list",
		},
		command: splitkCommand{},
	}}}
}

type splitkCommand struct {
	Explain splitkExplain `cmd:"" help:"Show the split of a shape, the reason for it, and which split owns which k."`
	Batches splitkBatches `cmd:"" help:"Show where along M the bits of one of PyTorch's layers change, on a recorded GPU."`
	Sweep   splitkSweep   `cmd:"" help:"Show how the bits and the error of a product change with the split."`
	Infer   splitkInfer   `cmd:"" help:"Find the splits that give an output that a GPU made. It needs no table."`
	Import  splitkImport  `cmd:"" help:"Add a table or a raw recording in mmaemu's format to those that decide splits."`
	List    splitkList    `cmd:"" help:"Show the profiles, and what the tables and envelopes cover."`
	Check   splitkCheck   `cmd:"" help:"Check a table's digest, and look for rows that disagree or depend on alignment."`
	Export  splitkExport  `cmd:"" help:"Write a table to a new folder, with the same bytes every time."`
	Record  splitkRecord  `cmd:"" help:"Ask cuBLASLt on this machine's GPU how it splits some shapes, and write a table."`
	Remove  splitkRemove  `cmd:"" help:"Delete an imported table."`
}

// splitState keeps the tables that have been read and the warnings that have been given.
type splitState struct{ resolver *splitk.Resolver }

func (s *Shell) splits() *splitk.Resolver {
	state := stateOf[splitState](s)
	if state.resolver == nil {
		state.resolver = splitk.NewResolver()
	}
	return state.resolver
}

// splitProfile returns a profile, with another workspace unless that is nil.
func (s *Shell) splitProfile(ctx context.Context, name string, workspace *byteSize) (splitk.Profile, error) {
	p, err := s.splits().Profile(ctx, name)
	if workspace != nil {
		p = p.WithWorkspace(int64(*workspace))
	}
	return p, err
}

// A byteSize is a number of bytes, which may be written with KiB, MiB or GiB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, ok := limit.ParseSize(string(text))
	if !ok || n > 1<<50 {
		return fmt.Errorf("%q is no size of a workspace; write a number of bytes, or one such as 32MiB", text)
	}
	*b = byteSize(n)
	return nil
}

type splitkExplain struct {
	M int `arg:"" name:"M" help:"Rows of A, such as the batch size."`
	N int `arg:"" name:"N" help:"Columns of B."`
	K int `arg:"" name:"K" help:"Length of each sum."`

	Profile     string         `default:"hopper" complete:"profiles" help:"The GPU and its caller."`
	A           numeric.Format `default:"e4m3" help:"Format of A. With the profile h100 or h200, bf16, f16, tf32 or f32 gives a linear layer's plan."`
	B           numeric.Format `default:"e4m3" help:"Format of B."`
	Out         numeric.Format `aliases:"out-format" help:"Format of the output; by default A's, as in torch."`
	Fast        bool           `help:"Accumulate as with torch's use_fast_accum."`
	Bias        numeric.Format `help:"Format of a bias, if there is one."`
	ColumnMajor bool           `help:"The output is column-major."`
	Workspace   *byteSize      `placeholder:"SIZE" help:"Workspace in place of the profile's, such as 32MiB."`
	Splitk      *int           `placeholder:"S" help:"Take this number of splits."`
	Scheme      string         `help:"Scheme of those splits: serial or pairwise on ada, contiguous on hopper."`
	Strict      bool           `help:"Infer nothing from an envelope."`
	recording
}

func (o *splitkExplain) run(c *call) (result, error) {
	if splitk.NamesPlans(o.Profile) && o.A.Size() > 1 {
		layer := splitkBatches{M: o.M, N: o.N, K: o.K, Profile: o.Profile, Format: o.A, Call: "linear", Bias: o.Bias != numeric.Format{}}
		return layer.run(c)
	}
	profile, err := c.splitProfile(c.ctx, o.Profile, o.Workspace)
	if err != nil {
		return result{}, err
	}
	request := splitk.Request{Profile: profile, Strict: o.Strict, Call: splitk.Call{
		M: o.M, N: o.N, K: o.K, A: o.A, B: o.B, Out: cmp.Or(o.Out, o.A), Fast: o.Fast, Bias: o.Bias, ColumnMajor: o.ColumnMajor,
	}}
	if o.Splitk != nil {
		request.Split, err = splitk.NewSplit(*o.Splitk, o.Scheme)
	} else if o.Scheme != "" {
		err = fmt.Errorf("--scheme %s needs a number of splits; add --splitk S", o.Scheme)
	}
	if err != nil {
		return result{}, err
	}
	e, err := c.splits().Explain(c.ctx, request)
	if err != nil {
		return result{}, err
	}
	return result{value: e, view: inspector.SplitDecision(e)}, nil
}

type splitkSweep struct {
	A operand `arg:"" help:"M×K, in e4m3 or e5m2."`
	B operand `arg:"" help:"K×N, likewise."`

	Profile string         `complete:"profiles" help:"Only this profile's GPU; by default both ada and hopper."`
	Splits  []int          `default:"2,3,4,6,8,12,16" help:"Numbers of splits to try, beside 1."`
	Out     numeric.Format `aliases:"out-format" default:"f32" help:"Format of the output."`
	Fast    bool           `help:"Accumulate as with torch's use_fast_accum."`
	ScaleA  float64        `default:"1" help:"Scale of A."`
	ScaleB  float64        `default:"1" help:"Scale of B."`
	recording
}

func (o *splitkSweep) run(c *call) (_ result, err error) {
	p := splitk.Product{ScaleA: float32(o.ScaleA), ScaleB: float32(o.ScaleB), Out: o.Out, Fast: o.Fast}
	if p.A, err = o.A.matrix(c); err != nil {
		return result{}, err
	}
	if p.B, err = o.B.matrix(c); err != nil {
		return result{}, err
	}
	architectures, err := c.architectures(o.Profile)
	if err != nil {
		return result{}, err
	}
	sweep, err := p.Sweep(c.ctx, architectures, o.Splits)
	if err != nil {
		return result{}, err
	}
	return result{value: sweep, view: inspector.SplitSweep(sweep)}, nil
}

// architectures returns a profile's, or all of them if there is no profile.
func (c *call) architectures(profile string) ([]*splitk.Architecture, error) {
	if profile == "" {
		return splitk.Architectures(), nil
	}
	p, err := c.splitProfile(c.ctx, profile, nil)
	return []*splitk.Architecture{p.Architecture}, err
}

// tableResult tells what was done with a table, unless it failed.
func tableResult(done string, t *splitk.Table, err error) (result, error) {
	if err != nil {
		return result{}, err
	}
	summary := t.Summary()
	return result{value: summary, view: inspector.SplitTable(done, summary), local: true}, nil
}

type splitkImport struct {
	File          operand `arg:"" help:"The table's npz file, its sidecar or its folder."`
	Replace       bool    `help:"Take the place of an imported table with the same id."`
	DropConflicts bool    `help:"Leave out the calls whose rows disagree."`
}

func (o *splitkImport) run(c *call) (result, error) {
	t, err := splitk.Read(c.ctx, o.File.path(c))
	if err != nil {
		return result{}, err
	}
	if o.DropConflicts {
		if n := t.DropConflicts(); n > 0 {
			notify.Warnf(c.ctx, "left out %s whose rows disagree", view.Count(n, "call"))
		}
	}
	t, err = c.splits().Import(c.ctx, t, o.Replace)
	return tableResult("Imported", t, err)
}

type splitkList struct{}

func (*splitkList) run(c *call) (result, error) {
	listing, err := c.splits().List()
	if err != nil {
		return result{}, err
	}
	return result{value: listing, view: inspector.SplitListing(listing), local: true}, nil
}

type splitkCheck struct {
	Table operand `arg:"" help:"An imported table's id, or a table's file or folder."`
}

func (o *splitkCheck) run(c *call) (result, error) {
	t, err := c.splits().Table(c.ctx, o.Table.path(c))
	if errors.Is(err, splitk.ErrDamaged) {
		return result{}, fault.Check.Errorf("%w", err)
	} else if err != nil {
		return result{}, err
	}
	found := t.Check()
	return result{value: found, view: inspector.SplitAudit(found), failed: !found.Pass, local: true}, nil
}

type splitkExport struct {
	Table  operand `arg:"" help:"An imported table's id, or a table's file or folder."`
	Dir    string  `arg:"" optional:"" help:"The new folder."`
	Output string  `short:"o" placeholder:"DIR" help:"Another way to name it."`
}

func (o *splitkExport) run(c *call) (result, error) {
	if (o.Dir == "") == (o.Output == "") {
		return result{}, errors.New("a table is written to one new folder; name it once, after the table or with --output")
	}
	t, err := c.splits().Table(c.ctx, o.Table.path(c))
	if err == nil {
		t, err = t.Write(c.ctx, c.toWrite(cmp.Or(o.Dir, o.Output)))
	}
	return tableResult("Wrote", t, err)
}

type splitkRecord struct {
	M         []int            `default:"1,2,4,8,16,32,64,128,256,512" help:"Rows of A."`
	N         []int            `default:"64,256,1024,4096" help:"Columns of B."`
	K         []int            `default:"1024,2048,4096,8192" help:"Lengths of the sums."`
	Workspace []byteSize       `default:"1MiB" placeholder:"SIZE" help:"Workspaces; torch uses 1MiB."`
	Out       []numeric.Format `aliases:"out-format" help:"Formats of the output; by default all five."`
	Library   string           `placeholder:"FILE" help:"The cuBLASLt to ask, such as the one that torch brings."`
	Output    string           `short:"o" default:"splitk-table" placeholder:"DIR" help:"The new folder for the table."`
	Live      torchFlags       `embed:""`
}

func (o *splitkRecord) run(c *call) (result, error) {
	if o.Live.Torch {
		return o.recordTorch(c)
	}
	survey := splitk.Survey{M: o.M, N: o.N, K: o.K, Outputs: o.Out, Library: o.Library, Dir: c.toWrite(o.Output)}
	for _, size := range o.Workspace {
		survey.Workspaces = append(survey.Workspaces, int64(size))
	}
	t, err := survey.Record(c.ctx)
	return tableResult("Recorded", t, err)
}

type splitkRemove struct {
	ID operand `arg:"" help:"The table's id."`
}

func (o *splitkRemove) run(c *call) (result, error) {
	id := o.ID.path(c)
	removed := struct {
		ID string `json:"removed"`
	}{id}
	return result{value: removed, view: view.New(view.Plain, "Removed table %s.", view.Code(id))}, c.splits().Remove(id)
}
