package lang

import (
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

func (in *Interp) matmul(x, y Value) Value {
	a, okA := x.(*matrix.Matrix)
	b, okB := y.(*matrix.Matrix)
	if !okA || !okB {
		panic(unsupported(opMatMul, x, y))
	}
	if in.host.MatMul == nil {
		panic(absent("@"))
	}
	in.lost("@")
	return returned(in.host.MatMul(in.ctx, a, b))
}

func (in *Interp) dot(x, y, method Value) Value {
	if in.host.Dot == nil {
		panic(absent("dot"))
	}
	in.lost("dot")
	a, plainA := in.vectorOf(x)
	b, plainB := in.vectorOf(y)
	if plainA && !plainB && !b.Format().IsInt() {
		a = in.matrix(a, b.Format(), 0)
	} else if plainB && !plainA && !a.Format().IsInt() {
		b = in.matrix(b, a.Format(), 0)
	}
	n, err := in.host.Dot(in.ctx, a, b, method)
	check(err)
	return scalar{Number: n, plain: plainA && plainB && n.Format == numeric.F64}.value()
}
