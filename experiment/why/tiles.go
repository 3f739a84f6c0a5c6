package why

import (
	"slices"

	"ulplab/numeric/gemm"
)

// Tiles says which plan gives which part of an output.
type Tiles struct {
	Regions []Region `json:"regions"` // the largest first
	// Map has class i for Regions[i], and one more for what no plan gives.
	Map *Map `json:"-"`
}

// A Region is the elements that are put down to one plan.
type Region struct {
	Plan  gemm.Plan `json:"plan"`
	Share float64   `json:"share"`
	Box   Box       `json:"box"` // around them
}

// A tiling shares out a matrix among fits.
type tiling struct {
	fits []*fit
	left mask // what none of them gives
}

// corner is how far from the last row and column a kernel for the leftovers of
// both can reach. Its tile may be too small to be solid.
const corner = 16

// tile takes the fits, best first, that give solid stretches of what the
// earlier ones leave. With none, it leaves what the best fit does.
func tile(fits []*fit, everything mask) tiling {
	t := tiling{left: everything}
	for _, f := range fits {
		if f.hits.solid().and(t.left).count() >= 4 {
			t.fits, t.left = append(t.fits, f), t.left.without(f.hits)
		}
	}
	if t.fits == nil {
		return tiling{left: everything.without(fits[0].hits)}
	}
	if box := t.left.box(); t.left.count() > 0 && box.Row >= everything.rows-corner && box.Col >= everything.cols-corner {
		// The plan must give the whole of the corner, not only what is left of it.
		whole := newMask(everything.rows, everything.cols, func(i, j int) bool { return i >= box.Row && j >= box.Col })
		for _, f := range fits {
			if whole.without(f.hits).count() == 0 {
				return tiling{append(t.fits, f), t.left.without(f.hits)}
			}
		}
	}
	return t
}

// describe returns nil unless there is something to map.
func (t tiling) describe(tidy func(gemm.Plan) gemm.Plan) *Tiles {
	if len(t.fits) == 0 {
		return nil
	}
	// An element that several plans give goes to the first for which it is no accident.
	owned, free := make([]mask, len(t.fits)), fullMask(t.left.rows, t.left.cols)
	for i, f := range t.fits {
		owned[i] = f.hits.solid().and(free)
		free = free.without(owned[i])
	}
	for i := len(t.fits) - 1; i >= 0; i-- {
		extra := t.fits[i].hits.and(free)
		owned[i].bits.Or(owned[i].bits, extra.bits)
		free = free.without(extra)
	}
	tiles := &Tiles{Map: newMap(slices.Concat(owned[1:], []mask{t.left})...)}
	for i, f := range t.fits {
		sure := owned[i] // a rectangle can reach into another's region by chance
		for _, other := range t.fits {
			if rest := sure.without(other.hits); rest.count() > 0 {
				sure = rest
			}
		}
		tiles.Regions = append(tiles.Regions, Region{tidy(f.plans[0]), owned[i].share(), sure.box()})
	}
	return tiles
}
