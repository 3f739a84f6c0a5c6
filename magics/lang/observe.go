package lang

import (
	"context"

	"ulplab/experiment/explain"
	"ulplab/magics/lang/syntax"
	"ulplab/numeric"
)

// An Observer hears of every floating-point operation, and may change how they
// are all done.
type Observer struct {
	// Step is told of an operation. What it returns travels with the result,
	// and comes back when that is an operand.
	Step func(explain.Op) *explain.History

	// Lost is told when a result goes where its history cannot follow, or
	// when arithmetic is done out of sight. What names the place.
	Lost func(what string)

	Format numeric.Format // if set, it stands in for every floating-point format
	Fuse   bool           // a*b + c and its like round once, as compilers make them
}

// Observe is [Interp.Exec] under an observer. If the code's value is a float,
// it returns that and its history; if not, the zero Number.
func (in *Interp) Observe(ctx context.Context, name, code string, o Observer) (numeric.Number, *explain.History, error) {
	var result scalar
	_, err := in.guard(ctx, func() Value {
		outer := in.arithmetic
		defer func() { in.observer, in.fuse = outer.observer, outer.fuse }()
		in.lost("an inner %explain")
		in.observer, in.fuse = &observer{o, map[site]explain.Site{}}, o.Fuse
		result, _ = asScalar(in.execute(&source{name, code}, syntax.Parse))
		return nil
	})
	return result.Number, result.history, err
}

type observer struct {
	Observer
	sites map[site]explain.Site
}

type site struct {
	*scope
	syntax.Span
}

// report tells the observer of an operation, and returns its result.
func (in *Interp) report(kind explain.Kind, r numeric.Rounder, n numeric.Number, flags numeric.Flags, args ...explain.Operand) scalar {
	fr, o := in.frame, in.observer
	at, ok := o.sites[site{fr.scope, fr.at}]
	if !ok {
		p := fr.place()
		at = explain.Site{Code: fr.scope.source.text[fr.at.Start:fr.at.End], Function: p.Function, Line: p.Line, Column: p.Column}
		o.sites[site{fr.scope, fr.at}] = at
	}
	return scalar{Number: n, history: o.Step(explain.Op{Kind: kind, Args: args, Rounder: r, Result: n, Flags: flags, Site: at})}
}

func (in *Interp) lost(what string) {
	if in.observer != nil {
		in.observer.Lost(what)
	}
}

// operand describes a number to the observer.
func operand(v Value) explain.Operand {
	if l, ok := v.(*literal); ok {
		return explain.Operand{Text: l.text}
	}
	if s, ok := asScalar(v); ok {
		return s.operand()
	}
	return explain.Operand{Exact: exact(v)}
}

func (s scalar) operand() explain.Operand {
	return explain.Operand{Number: s.Number, History: s.history}
}

// A term is one side of a sum. A product is kept as its factors, since an
// observer may ask for it to be fused with the addition.
type term struct {
	x, y expr // y is nil unless it is a product
	at   syntax.Span
}

func isProduct(x syntax.Node) bool {
	b, ok := x.(*syntax.Binary)
	return ok && b.Op == "*"
}

func (c *compiler) term(x syntax.Node) term {
	if isProduct(x) {
		return term{c.expr(x.(*syntax.Binary).X), c.expr(x.(*syntax.Binary).Y), x.Where()}
	}
	return term{x: c.expr(x)}
}

func (t *term) value(in *Interp, fr *frame) Value {
	if t.y == nil {
		return t.x(fr)
	}
	a, b := t.x(fr), t.y(fr)
	fr.at = t.at
	return in.binary(opMul, a, b)
}

// fusable compiles a sum or difference with a product on either side. Where
// both have one, the left is fused, as LLVM does.
func (c *compiler) fusable(op operator, left, right term, at syntax.Span) expr {
	in := c.in
	return func(fr *frame) Value {
		if in.fuse && left.y != nil {
			a, b, addend := left.x(fr), left.y(fr), right.value(in, fr)
			fr.at = at
			return in.fused(op, a, b, addend, true)
		}
		return in.combine(fr, at, op, left.value(in, fr), &right)
	}
}

// combine returns x op t.
func (in *Interp) combine(fr *frame, at syntax.Span, op operator, x Value, t *term) Value {
	if in.fuse && t.y != nil && (op == opAdd || op == opSub) {
		a, b := t.x(fr), t.y(fr)
		fr.at = at
		return in.fused(op, a, b, x, false)
	}
	y := t.value(in, fr)
	fr.at = at
	return in.binary(op, x, y)
}

// fused returns a*b op c, or c op a*b, with one rounding if they are floats.
func (in *Interp) fused(op operator, a, b, c Value, productFirst bool) Value {
	switch {
	case max(rankOf(a), rankOf(b)) != floating || max(rankOf(c), floating) > floating && rankOf(c) != matrices:
		if productFirst {
			return in.binary(op, in.binary(opMul, a, b), c)
		}
		return in.binary(op, c, in.binary(opMul, a, b))
	case op == opSub && productFirst:
		c = in.unary("-", c)
	case op == opSub:
		a = in.unary("-", a)
	}
	return in.fma(a, b, c)
}
