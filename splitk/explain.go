package splitk

import (
	"context"
	"fmt"

	"ulplab/internal/ints"
	"ulplab/numeric/gemm"
)

// An Explanation is a decision with what follows from it.
type Explanation struct {
	Decision
	Call    Call      `json:"call"`
	Profile Profile   `json:"profile"`
	Plan    gemm.Plan `json:"plan"` // without the scales
	Tile    int       `json:"tile"`
	Terms   []int     `json:"terms"` // how many k each split owns
	Sums    []Sum     `json:"sums"`
}

// A Sum is one f32 addition of partial results. Those numbered below S are the
// splits' own, and S+i is the result of Sum i.
type Sum [2]int

// Explain decides a split without using up its warning. It never guesses: the
// error for a call that nothing decides lists the ways out.
func (r *Resolver) Explain(ctx context.Context, req Request) (*Explanation, error) {
	d, err := r.decide(ctx, req)
	if err != nil {
		return nil, err
	}
	arch := req.Profile.Architecture
	e := &Explanation{
		Decision: d, Call: req.Call, Profile: req.Profile, Plan: arch.Plan(d.Split, req.Fast, req.Out),
		Tile: arch.Tile, Terms: make([]int, d.S), Sums: d.sums(),
	}
	run := e.run()
	rounds, rest := req.K/(e.S*run), req.K%(e.S*run)
	for split := range e.Terms {
		e.Terms[split] = rounds*run + min(max(rest-split*run, 0), run)
	}
	return e, nil
}

// run returns how many k go to a split before it is the next one's turn.
func (e *Explanation) run() int {
	if e.Scheme == Serial || e.Scheme == Pairwise {
		return e.Tile
	}
	return e.Tile * max(1, ints.CeilDiv(e.Call.K, e.S*e.Tile))
}

// Ranges returns the first ranges [lo, hi) of k that a split owns, at most so many.
func (e *Explanation) Ranges(split, most int) (ranges [][2]int) {
	k, run := e.Call.K, e.run()
	for lo := split * run; lo < k && len(ranges) < most; lo += e.S * run {
		ranges = append(ranges, [2]int{lo, min(lo+run, k)})
	}
	return ranges
}

// sums lists the additions that join the splits. A test holds them to the engine's.
func (s Split) sums() []Sum {
	sums := []Sum{}
	add := func(x, y int) int {
		sums = append(sums, Sum{x, y})
		return s.S + len(sums) - 1
	}
	if s.Scheme != Pairwise {
		for i, total := 1, 0; i < s.S; i++ {
			total = add(total, i)
		}
		return sums
	}
	for i, total, half := 0, s.S-1, ints.CeilDiv(s.S, 2); i < half; i++ {
		next := i
		if i+half < s.S-1 {
			next = add(i, i+half)
		}
		total = add(total, next)
	}
	return sums
}

// Formula spells the sum of the splits, such as (p2 + p0) + p1.
func (e *Explanation) Formula() string {
	var names []string
	for i := range e.S {
		names = append(names, fmt.Sprint("p", i))
	}
	for i, sum := range e.Sums {
		name := names[sum[0]] + " + " + names[sum[1]]
		if i < len(e.Sums)-1 {
			name = "(" + name + ")"
		}
		names = append(names, name)
	}
	return names[len(names)-1]
}
