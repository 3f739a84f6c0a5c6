package lang

import (
	"slices"

	"ulplab/internal/fault"
	"ulplab/magics/internal/syntax"
)

// A stmt is a compiled statement. It says where control goes next.
type stmt func(*frame) flow

type flow int

const (
	onward flow = iota
	breaking
	continuing
	returning
)

// cell compiles statements so that a last expression gives the frame's result.
func (c *compiler) cell(body []syntax.Node) stmt {
	if last := len(body) - 1; last >= 0 && isExpression(body[last]) {
		body[last] = &syntax.Jump{Span: body[last].Where(), Word: "return", Value: body[last]}
	}
	return c.block(body)
}

func isExpression(x syntax.Node) bool {
	switch x.(type) {
	case *syntax.Assign, *syntax.Update, *syntax.If, *syntax.Loop, *syntax.With,
		*syntax.Jump, *syntax.Assert, *syntax.Del, *syntax.Import:
		return false
	}
	return true
}

func (c *compiler) block(body []syntax.Node) stmt {
	stmts := make([]stmt, len(body))
	for i, s := range body {
		stmts[i] = c.stmt(s)
	}
	if len(stmts) == 1 {
		return stmts[0]
	}
	return func(fr *frame) flow {
		for _, s := range stmts {
			if f := s(fr); f != onward {
				return f
			}
		}
		return onward
	}
}

func (c *compiler) stmt(s syntax.Node) stmt {
	defer c.nest(s)()
	switch s := s.(type) {
	case *syntax.Assign:
		return c.assign(s)
	case *syntax.Update:
		return c.update(s)
	case *syntax.If:
		test, then, otherwise := c.test(s.Test), c.block(s.Then), c.block(s.Else)
		return func(fr *frame) flow {
			if test(fr) {
				return then(fr)
			}
			return otherwise(fr)
		}
	case *syntax.Loop:
		return c.loop(s)
	case *syntax.With:
		return c.with(s)
	case *syntax.Jump:
		return c.jump(s)
	case *syntax.Assert:
		return c.assert(s)
	case *syntax.Del:
		del := c.del(s.Target)
		return func(fr *frame) flow { del(fr); return onward }
	case *syntax.Import:
		return c.imports(s)
	}
	value := c.expr(s)
	return func(fr *frame) flow { value(fr); return onward }
}

func (c *compiler) assign(s *syntax.Assign) stmt {
	if item, ok := s.Targets[0].(*syntax.Index); ok && len(s.Targets) == 1 && hasLiteral(s.Value) {
		return c.assignLiteral(item, s.Value)
	}
	if name, ok := s.Targets[0].(*syntax.Name); ok && len(s.Targets) == 1 {
		in, v, value := c.in, c.variable(name.Name), c.calculation(s.Value)
		return func(fr *frame) flow { in.hold(fr, v, value(fr)); return onward }
	}
	value, setters := c.expr(s.Value), c.targets(s.Targets)
	return func(fr *frame) flow {
		v := value(fr)
		for _, set := range setters {
			set(fr, v)
		}
		return onward
	}
}

func (c *compiler) targets(xs []syntax.Node) []setter {
	setters := make([]setter, len(xs))
	for i, x := range xs {
		setters[i] = c.target(x)
	}
	return setters
}

func (c *compiler) target(x syntax.Node) setter {
	switch x := x.(type) {
	case *syntax.Name:
		return c.store(x.Name)
	case *syntax.Star:
		return c.target(x.X)
	case *syntax.Display:
		return c.unpack(x)
	}
	m := c.member(x)
	return func(fr *frame, v Value) {
		object, key := m.object(fr), m.key(fr)
		fr.at = x.Where()
		m.set(object, key, v)
	}
}

// A member is an item or an attribute, compiled as a target.
type member struct {
	object, key expr
	get         func(object, key Value) Value
	set         func(object, key, v Value)
}

func (c *compiler) member(x syntax.Node) member {
	in := c.in
	if item, ok := x.(*syntax.Index); ok {
		return member{c.expr(item.X), c.expr(item.Key), in.index, in.setIndex}
	}
	attr := x.(*syntax.Attr)
	return member{
		c.expr(attr.X), constant(nil),
		func(object, _ Value) Value { return in.attr(object, attr.Name) },
		func(object, _, v Value) { setAttr(object, attr.Name, v) },
	}
}

func (c *compiler) unpack(x *syntax.Display) setter {
	in, setters, n := c.in, c.targets(x.Items), len(x.Items)
	star := slices.IndexFunc(x.Items, isStar)
	return func(fr *frame, v Value) {
		fr.at = x.Span
		items, ok := v.(tuple)
		if !ok {
			items = in.collect(v)
		}
		if star >= 0 && len(items) >= n-1 {
			end := star + len(items) - (n - 1)
			items = slices.Concat(items[:star], tuple{&list{slices.Clone(items[star:end])}}, items[end:])
		}
		if len(items) != n {
			panic(failure(valueError, "cannot unpack %s into %s", count(len(items), "value"), count(n, "target")))
		}
		for i, set := range setters {
			set(fr, items[i])
		}
	}
}

func (c *compiler) update(s *syntax.Update) stmt {
	in, op, value := c.in, operatorOf(s.Op), c.term(s.Value)
	apply := func(fr *frame, x unboxed) unboxed {
		if x.kind == nil || in.fuse {
			return in.unbox(in.updated(fr, s.Span, op, x.value(), &value))
		}
		y := value.whole(fr)
		fr.at = s.Span
		return in.operate(op, x, y)
	}
	if name, ok := s.Target.(*syntax.Name); ok {
		v, read := c.variable(name.Name), c.read(name)
		return func(fr *frame) flow { in.hold(fr, v, apply(fr, read(fr))); return onward }
	}
	m := c.member(s.Target)
	return func(fr *frame) flow {
		object, key := m.object(fr), m.key(fr)
		fr.at = s.Target.Where()
		m.set(object, key, apply(fr, in.unbox(m.get(object, key))).value())
		return onward
	}
}

func (c *compiler) del(x syntax.Node) func(*frame) {
	switch x := x.(type) {
	case *syntax.Name:
		return c.unbind(x)
	case *syntax.Index:
		m := c.member(x)
		return func(fr *frame) { object, key := m.object(fr), m.key(fr); fr.at = x.Span; c.in.deleteIndex(object, key) }
	case *syntax.Display:
		var parts []func(*frame)
		for _, item := range x.Items {
			parts = append(parts, c.del(item))
		}
		return func(fr *frame) {
			for _, del := range parts {
				del(fr)
			}
		}
	}
	panic(c.reject(x, "only variables and items can be deleted"))
}

func (c *compiler) loop(s *syntax.Loop) stmt {
	in, start, body, otherwise := c.in, c.rounds(s), c.block(s.Body), c.block(s.Else)
	return func(fr *frame) flow {
		for again := start(fr); again(fr); {
			fr.at = s.Span
			in.poll()
			switch body(fr) {
			case breaking:
				return onward
			case returning:
				return returning
			}
		}
		return otherwise(fr)
	}
}

// rounds compiles the head of a loop. Once started, it says whether to go round again.
func (c *compiler) rounds(s *syntax.Loop) (start func(*frame) (again func(*frame) bool)) {
	if s.Target == nil {
		test := c.test(s.Over)
		return func(*frame) func(*frame) bool { return test }
	}
	in, over, set, at := c.in, c.expr(s.Over), c.target(s.Target), s.Over.Where()
	var counter variable
	name, named := s.Target.(*syntax.Name)
	if named {
		counter = c.variable(name.Name)
	}
	return func(fr *frame) func(*frame) bool {
		sequence := over(fr)
		if p, ok := sequence.(progression); ok && named {
			i, n := 0, p.Len()
			return func(fr *frame) bool {
				if i++; i <= n {
					in.hold(fr, counter, unboxInt(p.start+(i-1)*p.step))
				}
				return i <= n
			}
		}
		fr.at = at
		next := in.iterate(sequence)
		return func(fr *frame) bool {
			fr.at = at
			v, ok := next()
			if ok {
				set(fr, v)
			}
			return ok
		}
	}
}

func (c *compiler) with(s *syntax.With) stmt {
	in, items, body := c.in, c.exprs(s.Items), c.block(s.Body)
	return func(fr *frame) flow {
		outer := in.rounding
		for i, item := range items {
			r, ok := item(fr).(rounding)
			if !ok {
				fr.at = s.Items[i].Where()
				panic(failure(typeError, `with takes only a rounding mode, as in: with rounding("up"):`))
			}
			in.rounding = in.within(r)
		}
		f := body(fr)
		in.rounding = outer
		return f
	}
}

func (c *compiler) jump(s *syntax.Jump) stmt {
	switch s.Word {
	case "return":
		value := c.expr(s.Value)
		return func(fr *frame) flow { fr.result = value(fr); return returning }
	case "raise":
		return c.raise(s)
	}
	f := map[string]flow{"pass": onward, "break": breaking, "continue": continuing}[s.Word]
	return func(*frame) flow { return f }
}

// raise compiles "raise SomeError(message)". Nothing can catch an error, so its
// class need be no more than a name.
func (c *compiler) raise(s *syntax.Jump) stmt {
	class, message := s.Value, constant("raised")
	if call, ok := class.(*syntax.Call); ok && len(call.Args) <= 1 {
		if class = call.Fn; len(call.Args) == 1 {
			message = c.expr(call.Args[0])
		}
	}
	name, ok := class.(*syntax.Name)
	if !ok {
		panic(c.reject(s, `raise takes an error's name and a message, as in: raise ValueError("why")`))
	}
	return func(fr *frame) flow {
		text := c.in.str(message(fr))
		fr.at = s.Span
		panic(&Error{Name: name.Name, Err: fault.Execution.Errorf("%s", text)})
	}
}

func (c *compiler) assert(s *syntax.Assert) stmt {
	at := s.Test.Where()
	if d, ok := s.Test.(*syntax.Display); ok && d.Kind == syntax.Tuple && len(d.Items) > 0 {
		panic(c.reject(d, "a tuple is always true; drop the brackets: assert test, message"))
	}
	test, message := c.test(s.Test), constant(c.scope.source.text[at.Start:at.End]+" is false")
	if s.Message != nil {
		message = c.expr(s.Message)
	}
	return func(fr *frame) flow {
		if !test(fr) {
			text := c.in.str(message(fr))
			fr.at = at
			panic(failure(assertionError, "%s", text))
		}
		return onward
	}
}
