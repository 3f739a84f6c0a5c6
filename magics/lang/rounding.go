package lang

import "ulplab/numeric"

// arithmetic is how floats are computed at the moment.
type arithmetic struct {
	rounding
	observer *observer
	fuse     bool
	warned   map[site]bool
}

// A rounding is a mode, and the value that "with" takes.
type rounding struct {
	mode   numeric.Mode
	stream *stream // nil in a value without a seed
}

// A stream is the random bits of stochastic rounding. Each cell starts one
// afresh, and so does each use of a seed, so that running them again replays.
type stream struct{ seed, drawn uint64 }

func (s *stream) next() uint64 {
	s.drawn++
	return numeric.Random(s.seed, s.drawn-1)
}

// within returns the rounding in force once inner is applied inside r.
func (r rounding) within(inner rounding) rounding {
	if inner.stream != nil {
		r.stream = &stream{seed: inner.stream.seed}
	}
	return rounding{inner.mode, r.stream}
}

func (r rounding) String() string { return `rounding("` + r.mode.String() + `")` }

// rounder returns the Rounder for one operation.
func (a *arithmetic) rounder(f numeric.Format) numeric.Rounder {
	r := numeric.Rounder{To: f, Mode: a.mode}
	if a.mode == numeric.Stochastic {
		r.Random = a.stream.next()
	}
	if a.observer != nil {
		r.To = a.actual(f)
	}
	return r
}

// actual returns the format that stands in for f.
func (a *arithmetic) actual(f numeric.Format) numeric.Format {
	if a.observer != nil && a.observer.Format != (numeric.Format{}) && !f.IsInt() {
		return a.observer.Format
	}
	return f
}

func newRounding(mode numeric.Mode, seed *uint64) rounding {
	if seed == nil {
		return rounding{mode: mode}
	}
	return rounding{mode, &stream{seed: *seed}}
}

// native reports whether operations round as the CPU's own do, and unobserved.
func (a *arithmetic) native() bool { return a.mode == numeric.Nearest && a.observer == nil }
