package why

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"ulplab/numeric"
)

// A Bug is a mistake that would account for the error.
type Bug struct {
	// Kind is transposed-operand, dropped-k, wrong-scale, wrong-bias, saturation,
	// flushed-subnormals, not-finite, not-written, edge-tile or local.
	Kind   string `json:"kind"`
	Detail string `json:"detail"` // a clause, such as "B was transposed"
}

// An inquiry tests theories on the elements with the worst errors.
type inquiry struct {
	*trial
	suspects []int // their places in row-major order
}

// A theory predicts the element at a place.
type theory struct {
	Bug
	predict func(at int) float64
}

// findBugs returns what the error looks like, and where it lies. The bound is
// wide enough to hide a lost term of a long sum, so a theory that accounts for
// nearly all of the error counts even within it.
func (t *trial) findBugs(beyond mask) (bugs []Bug) {
	q := inquiry{t, t.worstPlaces()}
	if t.Beyond == 0 && len(q.suspects) < 16 || len(q.suspects) == 0 {
		return nil
	}
	if t.Beyond > 1 && !slices.ContainsFunc(t.value, func(x float64) bool { return x != 0 }) && !slices.ContainsFunc(q.flushed(), q.fits) {
		return []Bug{{"not-written", "it is all zeros, as if never written"}}
	}
	var scale, dropped []theory
	if len(q.suspects) >= min(4, len(t.value)) { // some k or factor would fit a stray element
		scale, dropped = q.wrongScale(), q.droppedTerms()
	}
	theories := slices.Concat(q.transposed(), q.flushed(), dropped)
	if t.Beyond > 0 {
		theories = slices.Concat(theories, q.saturated(), scale, q.wrongBias())
	} else if q.cancels() { // else the bias of a truncating sum could pass for a scale
		theories = append(theories, scale...)
	} else if len(scale) > 0 { // and a sum that stalls, for one that stops
		theories = slices.DeleteFunc(theories, func(th theory) bool { return 4*q.residual(th) >= q.residual(scale[0]) })
	}
	theories = slices.DeleteFunc(theories, func(th theory) bool { return !q.fits(th) })
	if len(theories) > 0 {
		// An earlier theory has fewer free parameters, so a later one must do much better.
		best := theories[0]
		for _, th := range theories {
			if 4*q.residual(th) < q.residual(best) && len(q.suspects) >= 16 {
				best = th
			}
		}
		bugs = append(bugs, best.Bug)
	}
	if t.Beyond == 0 {
		return bugs
	}
	if !slices.ContainsFunc(q.suspects, func(at int) bool { return finite(t.value[at]) }) {
		bugs = append(bugs, Bug{"not-finite", "there are NaNs or infinities where the exact result is finite and no partial sum could overflow"})
	}
	// A few stray elements are where a general bug happens to show.
	if place := locate(beyond); place.Kind != "" && (bugs == nil || place.Kind == "edge-tile" && beyond.solid().count() > 0) {
		if !slices.ContainsFunc(q.suspects, func(at int) bool { return t.value[at] != 0 }) {
			place.Detail += ", and are zero, as if never written"
		}
		bugs = append(bugs, Bug{place.Kind, "the wrong elements " + place.Detail})
	}
	return bugs
}

// worstPlaces returns the elements that use the most of their bounds: only
// those beyond, if there are any.
func (t *trial) worstPlaces() (places []int) {
	most := max(1, min(128, (1<<23)/(t.k+1)))
	floor := min(t.Beyond, 1)
	order := func(x, y int) int { return cmp.Compare(t.usage[y], t.usage[x]) }
	least := float64(floor)
	for at, usage := range t.usage {
		if usage <= least {
			continue
		}
		if places = append(places, at); len(places) == 4*most {
			slices.SortStableFunc(places, order)
			places, least = places[:most], t.usage[places[most-1]]
		}
	}
	slices.SortStableFunc(places, order)
	return places[:min(len(places), most, max(16, len(t.usage)/4))]
}

// fits reports whether a theory accounts for nearly all the error of nearly all suspects.
func (q inquiry) fits(th theory) bool {
	hits := 0
	for _, at := range q.suspects {
		off := math.Abs(q.value[at] - th.predict(at))
		// A few suspects could come near by chance, so they must come as near as rounding would.
		step, near := q.outputStep(q.value[at]), q.bounds[at]
		if q.Proven {
			near = q.likelyError(at, math.Ldexp(1, -q.wide().Precision()))
		}
		if off <= q.errors[at]/4 && (len(q.suspects) >= 16 || off <= near+step) || q.Beyond > 0 && off <= step/2 {
			hits++
		}
	}
	return 10*hits >= 9*len(q.suspects)
}

func (q inquiry) residual(th theory) float64 {
	var offs []float64
	for _, at := range q.suspects {
		offs = append(offs, math.Abs(q.value[at]-th.predict(at))/q.bounds[at])
	}
	return median(offs)
}

// cancels reports whether the typical sum is far smaller than its terms.
func (q inquiry) cancels() bool {
	return median(distances(q.exact, make([]float64, len(q.exact)))) < median(q.sizes)/4
}

// sum returns the output at a place, had its terms been these.
func (q inquiry) sum(at int, term func(i, j, k int) float64) float64 {
	i, j, total := at/q.n, at%q.n, 0.0
	for k := range q.k {
		total += term(i, j, k)
	}
	scale, rescale := q.gain()
	return (total*scale + q.bias(at)) * rescale
}

func (q inquiry) bias(at int) float64 {
	if bias := q.whole.Bias; bias != nil {
		return bias.At(at/q.n%bias.Rows(), at%q.n).Float64()
	}
	return 0
}

// transposed reads each matrix's memory in the other order, which for a square one transposes it.
func (q inquiry) transposed() (theories []theory) {
	m, n, depth := q.m, q.n, q.k
	a, aT := func(i, k int) float64 { return q.a[i*depth+k] }, func(i, k int) float64 { return q.a[k*m+i] }
	b, bT := func(k, j int) float64 { return q.b[k*n+j] }, func(k, j int) float64 { return q.b[j*depth+k] }
	add := func(detail string, term func(i, j, k int) float64) {
		theories = append(theories, theory{Bug{"transposed-operand", detail}, func(at int) float64 { return q.sum(at, term) }})
	}
	add("B was transposed, or read in the wrong layout", func(i, j, k int) float64 { return a(i, k) * bT(k, j) })
	add("A was transposed, or read in the wrong layout", func(i, j, k int) float64 { return aT(i, k) * b(k, j) })
	add("A and B were both transposed, or read in the wrong layout", func(i, j, k int) float64 { return aT(i, k) * bT(k, j) })
	add("the output was transposed, or written in the wrong layout", func(i, j, k int) float64 { return a((i*n+j)%m, k) * b(k, (i*n+j)/m) })
	if m == n && n == depth {
		add("the operands were exchanged: this is B @ A", func(i, j, k int) float64 { return b(i, k) * a(k, j) })
	}
	return theories
}

func (q inquiry) flushed() []theory {
	flush := func(x float64, f numeric.Format) float64 {
		if !f.IsInt() && math.Abs(x) < f.SmallestNormal().Float64() {
			return 0
		}
		return x
	}
	fa, fb, out := cmp.Or(q.input.Format, q.A.Format()), cmp.Or(q.input.Format, q.B.Format()), q.whole.observed.Format()
	inputs := func(i, j, k int) float64 { return flush(q.a[i*q.k+k], fa) * flush(q.b[k*q.n+j], fb) }
	products := func(i, j, k int) float64 { return flush(q.a[i*q.k+k]*q.b[k*q.n+j], q.usual) }
	const kind = "flushed-subnormals"
	return []theory{
		{Bug{kind, "subnormal outputs were flushed to zero"}, func(at int) float64 { return flush(q.exact[at], out) }},
		{Bug{kind, "subnormal inputs were flushed to zero"}, func(at int) float64 { return q.sum(at, inputs) }},
		{Bug{kind, "subnormal inputs and outputs were flushed to zero"}, func(at int) float64 { return flush(q.sum(at, inputs), out) }},
		{Bug{kind, "subnormal products were flushed to zero"}, func(at int) float64 { return flush(q.sum(at, products), out) }},
	}
}

// droppedTerms finds the tail, the head and the one term whose loss fits best.
func (q inquiry) droppedTerms() []theory {
	if q.k < 2 {
		return nil
	}
	scale, rescale := q.gain()
	term := func(at, k int) float64 { return q.a[at/q.n*q.k+k] * q.b[k*q.n+at%q.n] * scale * rescale }
	// Lost is what is missing if the mistake is at a term, given the sums of those before it and of all.
	best := func(from int, lost func(term, before, all float64) float64) int {
		misfit := make([]float64, q.k)
		for _, at := range q.suspects {
			var before, all float64
			for k := range q.k {
				all += term(at, k)
			}
			for k := range q.k {
				if off := math.Abs(q.exact[at]-lost(term(at, k), before, all)-q.value[at]) / q.errors[at]; off < 1 {
					misfit[k] += off - 1
				}
				before += term(at, k)
			}
		}
		// Terms that are zero leave a choice; the last loses the least of a tail.
		slices.Reverse(misfit)
		return q.k - 1 - slices.Index(misfit, slices.Min(misfit[:q.k-from]))
	}
	without := func(lo, hi int, format string, args ...any) theory {
		return theory{Bug{"dropped-k", fmt.Sprintf(format, args...)}, func(at int) float64 {
			x := q.exact[at]
			for k := lo; k < hi; k++ {
				x -= term(at, k)
			}
			return x
		}}
	}
	end := best(1, func(_, before, all float64) float64 { return all - before })
	start := best(1, func(_, before, _ float64) float64 { return before })
	one := best(0, func(term, _, _ float64) float64 { return term })
	return []theory{
		without(end, q.k, "the tail of K was dropped: the sum stops after %d of %d terms", end, q.k),
		without(0, start, "the head of K was dropped: the sum starts at k = %d", start),
		without(one, one+1, "the term k = %d was dropped", one),
	}
}

func (q inquiry) saturated() []theory {
	low, high := math.Inf(1), math.Inf(-1)
	for _, x := range q.value {
		if finite(x) {
			low, high = min(low, x), max(high, x)
		}
	}
	detail, limit := fmt.Sprintf("the output saturates: it is clamped to [%.6g, %.6g]", low, high), max(-low, high)
	i := slices.IndexFunc(narrowFormats, func(f numeric.Format) bool { return f.Max().Float64() == limit })
	switch {
	case i >= 0:
		detail = fmt.Sprintf("the output saturates at %g, the largest %s", limit, narrowFormats[i])
		low, high = -limit, limit
	case low == high || len(q.suspects) < 3:
		return nil
	}
	return []theory{{Bug{"saturation", detail}, func(at int) float64 { return min(max(q.exact[at], low), high) }}}
}

func (q inquiry) wrongScale() []theory {
	_, rescale := q.gain()
	product := func(at int) float64 { return q.exact[at] - q.bias(at)*rescale }
	var ratios []float64
	for _, at := range q.suspects {
		ratios = append(ratios, (q.value[at]-q.bias(at)*rescale)/product(at))
	}
	factor := median(ratios)
	// Some factor fits any one element.
	if power := math.Exp2(math.Round(math.Log2(math.Abs(factor)))); len(ratios) < 3 && q.Beyond > 0 {
		factor = math.Copysign(power, factor)
	}
	if factor == 0 || !finite(factor) {
		return nil
	}
	// Give no more digits than the suspects agree on.
	spread := median(distances(ratios, slices.Repeat([]float64{factor}, len(ratios))))
	digits := int(min(max(math.Log10(math.Abs(factor)/spread), 2), 7))
	detail := fmt.Sprintf("the scale is wrong: the product is %.*g times what it should be", digits, factor)
	return []theory{{Bug{"wrong-scale", detail}, func(at int) float64 { return q.exact[at] + (factor-1)*product(at) }}}
}

// wrongBias supposes that an element is off by as much as another of its column.
func (q inquiry) wrongBias() []theory {
	if q.m < 4 {
		return nil
	}
	return []theory{{Bug{"wrong-bias", "each column is off by a constant, as with a missing or extra bias"}, func(at int) float64 {
		other := (at + q.m/2*q.n) % len(q.value)
		return q.exact[at] + q.value[other] - q.exact[other]
	}}}
}
