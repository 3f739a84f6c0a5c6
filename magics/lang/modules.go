package lang

import (
	"maps"
	"slices"
	"strings"

	"ulplab/magics/internal/syntax"
)

// A module is what import binds.
type module struct {
	name    string
	members map[string]Value
}

func (m *module) TypeName() string    { return "module" }
func (m *module) String() string      { return "<module '" + m.name + "'>" }
func (m *module) AttrNames() []string { return slices.Sorted(maps.Keys(m.members)) }

func (m *module) Attr(name string) (any, error) { return m.members[name], nil }

func (c *compiler) imports(s *syntax.Import) stmt {
	in := c.in
	return func(fr *frame) flow {
		fr.at = s.Span
		for i, name := range s.Names {
			switch {
			case s.From == "":
				c.store(s.As[i])(fr, in.module(name))
			case name == "*":
				for name, v := range in.module(s.From).members {
					c.store(name)(fr, v)
				}
			default:
				c.store(s.As[i])(fr, in.attr(in.module(s.From), name))
			}
		}
		return onward
	}
}

func (in *Interp) module(name string) *module {
	switch name {
	case "math":
		return in.math
	case "fractions":
		return &module{name, map[string]Value{"Fraction": in.builtins["Fraction"]}}
	}
	top, _, _ := strings.Cut(name, ".")
	remedy := leftOut(top)
	if remedy == "" {
		remedy = "only math and fractions can be imported; %help lists what is built in"
	}
	panic(failure(importError, "cannot import %s, since the cell language is not Python; %s", name, remedy))
}

// leftOut says what to do in place of a module or a builtin of Python's.
func leftOut(name string) string {
	switch name {
	case "numpy", "np", "torch", "jax", "scipy", "ml_dtypes":
		return `matrices and formats are built in: matrix([[1, 2]], f32), bf16(0.1), and load("x.npy") for arrays saved from Python`
	case "matplotlib", "plt", "seaborn":
		return "draw with %plot"
	case "pandas", "pd", "csv", "open":
		return `read and write files with load("x.csv") and save("x.npy", A)`
	case "struct", "ctypes", "bytes", "bytearray":
		return "x.bits and f32.from_bits(n) give raw bits"
	case "decimal", "Decimal", "mpmath":
		return `exact(x) and exact("0.1") are exact fractions, x.decimal has all the digits, and round_bits(x, n) rounds to n bits`
	case "random":
		return "normal(rows, cols, seed=1), uniform(...) and fixture(...) give seeded matrices"
	case "sys":
		return "f64.max, f64.eps and f64.smallest hold what sys.float_info does"
	case "time", "timeit":
		return "measure with %time"
	case "complex", "cmath":
		return "there are no complex numbers, so keep the two parts in a tuple"
	case "itertools", "functools", "operator":
		return "write a loop or a comprehension; sum, prod, cumsum, zip and map are built in"
	case "statistics":
		return "mean, sum, min, max and sorted are built in"
	case "help":
		return "press Shift-Tab after a name, or use %help"
	}
	return ""
}
