package lang

import (
	"maps"
	"slices"

	"ulplab/internal/suggest"
)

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

func (in *Interp) nameHint(name string, s *scope) string {
	if remedy := leftOut(name); remedy != "" {
		return "; " + remedy
	}
	if _, ok := in.math.members[name]; ok {
		return "; did you mean math." + name + "?"
	}
	names := in.Globals()
	for ; s != nil; s = s.parent {
		names = slices.AppendSeq(names, maps.Keys(s.slots))
	}
	if hint := suggest.Hint(name, names); hint != "" {
		return hint
	}
	return suggest.Hint(name, append(in.Builtins(), "True", "False", "None"))
}
