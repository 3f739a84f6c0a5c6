package lang

import (
	"ulplab/internal/experiment/explain"
	"ulplab/internal/numeric/elem"
)

const accuracy = " Computed in f64 to within 0.501 ULP, with the same bits on every machine, and then rounded to the format. A directed mode rounds the true value."

func elementary(name, doc string, f func(float64) float64) *Builtin {
	return Func(name+"(x)", doc+accuracy, everyOne(func(in *Interp, x Value) Value {
		return in.evaluate(name, func(v [2]float64) float64 { return f(v[0]) }, x)
	}))
}

func exactPair(name string, f func(x, y float64) float64) func(*Interp, Value, Value) Value {
	return everyPair(func(in *Interp, x, y Value) Value {
		return in.evaluate(name, func(v [2]float64) float64 { return f(v[0], v[1]) }, x, y)
	})
}

// evaluate applies a function of one or two f64s, and rounds to the operands' format.
func (in *Interp) evaluate(name string, fn func([2]float64) float64, args ...Value) Value {
	f, plain := in.floatFormat(args...)
	var x [2]scalar
	var wide [2]float64
	for i, v := range args {
		x[i] = in.meet(v, f)
		wide[i] = x[i].Float64()
	}
	r := in.rounder(f)
	n, flags := explain.RoundFunction(explain.Kind(name), r, fn(wide), wide[:len(args)]...)
	return in.result(explain.Kind(name), r, n, flags, plain, x[:len(args)]...)
}

func (in *Interp) log(x, base Value) Value {
	if base != nil {
		return in.binary(opDiv, in.log(x, nil), in.log(base, nil))
	}
	return logarithm("log", elem.Log)(in, x)
}

// logarithm makes one that also takes ints and fractions past a float's range.
func logarithm(name string, f func(float64) float64) func(*Interp, Value) Value {
	return everyOne(func(in *Interp, x Value) Value {
		log := func(x Value) Value { return in.evaluate(name, func(v [2]float64) float64 { return f(v[0]) }, x) }
		if r := rankOf(x); (r == integer || r == fraction) && exact(x).Sign() > 0 {
			base := 2
			if name == "log10" { // so that a power of ten gives a whole number
				base = 10
			}
			if size := exact(x).Num().BitLen() - exact(x).Denom().BitLen(); max(size, -size) > 1021 {
				exp := in.magnitude(exact(x), base)
				return in.binary(opAdd, log(in.fractions(opMul, x, in.fractions(opPow, base, -exp))), in.binary(opMul, exp, log(base)))
			}
		}
		return log(x)
	})
}
