package launch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ulplab/cuda"
	"ulplab/numeric/matrix"
)

// A Recipe is how a matrix was computed. Staging the batch on an emulator runs the launches again
// from the same memory, and [Stage.Address] of Output finds an element among the device's buffers.
type Recipe struct {
	Batch  *Batch
	Output *matrix.Matrix // the argument that became the result
}

// recipe returns the recipe of an output. It does not hold those of the other arguments.
func (b *Batch) recipe(output *matrix.Matrix) *Recipe {
	kept := *b
	kept.Calls = slices.Clone(b.Calls)
	for i, call := range b.Calls {
		kept.Calls[i].Args = slices.Clone(call.Args)
		for j, arg := range call.Args {
			if arg.Matrix != output {
				kept.Calls[i].Args[j].Matrix = arg.Matrix.WithoutRecipe()
			}
		}
	}
	return &Recipe{&kept, output}
}

// Origin returns the label for one of the batch's matrices after a run with this outcome.
func (b *Batch) Origin(outcome cuda.Outcome, kernel string, output *matrix.Matrix) matrix.Origin {
	origin := matrix.Origin{Source: matrix.GPU, Kernel: kernel, Why: outcome.Device.Name, Recipe: b.recipe(output)}
	if outcome.Device.Kind == cuda.GPU {
		return origin
	}
	origin.Source, origin.Evidence, origin.Why = matrix.Emulator, matrix.BitExact, "only instructions with guaranteed results ran"
	if doubts := slices.Concat(Doubts(outcome.Unguaranteed), b.doubtfulInputs()); len(doubts) > 0 {
		origin.Evidence, origin.Why = matrix.Unguaranteed, strings.Join(doubts, "; ")
	}
	return origin
}

// Doubts sums caveats up by reason: "approximate instructions (ex2.approx.ftz.f32 on line 4)".
func Doubts(caveats []cuda.Caveat) []string {
	const mostPlaces = 3
	var reasons []cuda.Reason
	places := map[cuda.Reason][]string{}
	for _, c := range caveats {
		place := c.Instruction + " on PTX line " + strconv.Itoa(c.PTXLine)
		if c.SourceLine > 0 {
			place = c.Instruction + " on line " + strconv.Itoa(c.SourceLine)
		}
		if places[c.Reason] == nil {
			reasons = append(reasons, c.Reason)
		}
		if !slices.Contains(places[c.Reason], place) {
			places[c.Reason] = append(places[c.Reason], place)
		}
	}
	doubts := make([]string, len(reasons))
	for i, reason := range reasons {
		list := places[reason]
		if len(list) > mostPlaces {
			list = append(list[:mostPlaces], fmt.Sprintf("and %d more", len(list)-mostPlaces))
		}
		doubts[i] = fmt.Sprintf("%s (%s)", reason, strings.Join(list, ", "))
	}
	return doubts
}

// doubtfulInputs passes on the doubt about an earlier launch's result to what is computed from it.
func (b *Batch) doubtfulInputs() (doubts []string) {
	for _, call := range b.Calls {
		for i, arg := range call.Args {
			if arg.Matrix == nil || !call.Kernel.access[i].loads {
				continue
			}
			if origin, _ := arg.Matrix.Origin(); origin.Evidence == matrix.Unguaranteed {
				doubts = append(doubts, "its input "+arg.Name+", which is not guaranteed")
			}
		}
	}
	return slices.Compact(doubts)
}

// label gives an origin to every matrix that the batch wrote to.
func (b *Batch) label(outcome cuda.Outcome) Result {
	result := Result{Outcome: outcome, Written: []string{}}
	if len(b.Calls) == 0 {
		return result
	}
	first := b.Calls[0]
	origin := b.Origin(outcome, first.Kernel.Name, nil)
	result.Kernel, result.Shape, result.Evidence, result.Why = first.Kernel.Name, first.Shape, origin.Evidence, origin.Why
	mark := func(name string, m *matrix.Matrix) {
		origin.Recipe = b.recipe(m)
		if m.SetOrigin(origin); !slices.Contains(result.Written, name) {
			result.Written = append(result.Written, name)
		}
	}
	for _, call := range b.Calls {
		for i, arg := range call.Args {
			if m := arg.Matrix; m != nil && !arg.Param.Const && (call.Kernel.access[i].stores || b.changed(m)) {
				mark(arg.Name, m)
			}
		}
	}
	for _, v := range b.variables() {
		if b.changed(v.Value) {
			mark(v.Name, v.Value)
		}
	}
	return result
}
