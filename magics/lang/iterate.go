package lang

import (
	"fmt"
	"iter"
	"math/big"
	"slices"
	"unicode/utf8"

	"ulplab/numeric/matrix"
)

// A cursor gives the next item of a loop, or false at its end.
type cursor func() (Value, bool)

// An iterator is a cursor as a value: a generator, or what zip and map give.
type iterator struct {
	name string
	next cursor
}

// A progression is a range.
type progression struct{ start, stop, step int }

func (p progression) Len() int {
	if p.start == p.stop || p.start < p.stop != (p.step > 0) {
		return 0
	}
	distance, step := uint(max(p.start, p.stop)-min(p.start, p.stop)), uint(max(p.step, -p.step))
	return int(min((distance-1)/step+1, 1<<63-1))
}

func (p progression) At(i int) any { return p.start + i*p.step }

func (p progression) has(n int) bool {
	offset := new(big.Int).Sub(bigInt(n), bigInt(p.start))
	i, rest := offset.QuoRem(offset, bigInt(p.step), new(big.Int))
	return rest.Sign() == 0 && i.Sign() >= 0 && clampInt(i) < p.Len()
}

func (p progression) String() string {
	if p.step == 1 {
		return fmt.Sprintf("range(%d, %d)", p.start, p.stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", p.start, p.stop, p.step)
}

func length(v Value) (int, bool) {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v), true
	case *list:
		return len(v.items), true
	case tuple:
		return len(v), true
	case *dict:
		return len(v.index), true
	case *set:
		return len(v.index), true
	case *matrix.Matrix:
		return axisOf(v).Len(), true
	case Sequence:
		return v.Len(), true
	}
	return 0, false
}

func (in *Interp) iterate(v Value) cursor {
	i := 0
	switch v := v.(type) {
	case *list: // it may grow meanwhile
		return func() (Value, bool) {
			if i++; i > len(v.items) {
				return nil, false
			}
			return v.items[i-1], true
		}
	case tuple:
		return in.iterate(&list{v})
	case string:
		return func() (Value, bool) {
			_, size := utf8.DecodeRuneInString(v[i:])
			i += size
			return v[i-size : i], size > 0
		}
	case progression: // a Sequence too, but the commonest of all
		n := v.Len()
		return func() (Value, bool) { i++; return v.start + (i-1)*v.step, i <= n }
	case *dict:
		return in.iterate(v.keys())
	case *set:
		return in.iterate(v.keys())
	case *iterator:
		return func() (Value, bool) {
			in.descend(1)
			item, ok := v.next()
			in.depth--
			return item, ok
		}
	case *matrix.Matrix:
		return in.iterate(axisOf(v))
	case flat:
		return func() (Value, bool) {
			if i++; i > v.Len() {
				return nil, false
			}
			return in.at(v.Matrix, (i-1)/v.Cols(), (i-1)%v.Cols()).value(), true
		}
	case Sequence:
		n := v.Len()
		return func() (Value, bool) {
			if i++; i > n {
				return nil, false
			}
			return ValueOf(v.At(i - 1)), true
		}
	}
	hint := ""
	if rankOf(v) == integer {
		hint = "; range(n) counts up to n"
	}
	panic(failure(typeError, "%s has no items to go through%s", describe(v), hint))
}

// each is iterate for a Go loop, which it lets be interrupted.
func (in *Interp) each(v Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		next := in.iterate(v)
		for item, ok := next(); ok && yield(item); item, ok = next() {
			in.poll()
		}
	}
}

// collect returns v's items in a slice of their own.
func (in *Interp) collect(v Value) []Value {
	switch v := v.(type) {
	case *list:
		return in.concat(nil, v.items)
	case tuple:
		return in.concat(nil, v)
	}
	n, _ := length(v)
	items := in.grow(nil, n)
	for item := range in.each(v) {
		items = append(in.grow(items, 1), item)
	}
	return items
}

// grow returns items with room for n more.
func (in *Interp) grow(items []Value, n int) []Value {
	if n <= cap(items)-len(items) {
		return items
	}
	size := max(len(items)+n, n) // the sum may wrap
	roomForItems(size)
	return detach(in.ctx, size > longItems, func() []Value { return slices.Grow(items, n) })
}

// concat appends the parts to items.
func (in *Interp) concat(items []Value, parts ...[]Value) []Value {
	n := 0
	for _, part := range parts {
		n += len(part)
	}
	in.poll()
	items = in.grow(items, n)
	for _, part := range parts {
		for chunk := range slices.Chunk(part, longItems) {
			if len(chunk) == longItems {
				in.pause()
			}
			items = append(items, chunk...)
		}
	}
	return items
}

func (in *Interp) repeat(items []Value, times int) []Value {
	if len(items) == 0 || times <= 0 {
		return nil
	}
	roomForItems(len(items), times)
	n := len(items) * times
	all := in.concat(in.grow(nil, n), items)
	for len(all) < n {
		all = in.concat(all, all[:min(len(all), n-len(all))])
	}
	return all
}

func iterationBuiltins() []*Builtin {
	return []*Builtin{
		class("range(start, stop=None, step=1)", "The ints from start up to, but without, stop. range(n) starts at 0.", newRange),
		Func("len(x)", "The number of items. A matrix has its rows as items, or its elements if it is one row or column.", lengthOf),
		Func("iter(x)", "An iterator over x, for next.", func(in *Interp, x Value) Value { return &iterator{"iterator", in.iterate(x)} }),
		Func("next(iterator, *default)", "The next item, or at the end the default.", (*Interp).nextItem),
		Func("enumerate(x, start=0)", "Pairs of a count and an item.", (*Interp).enumerate),
		Func("zip(*sequences, strict=False)", "Tuples of the first items, the second, and so on.", (*Interp).zip),
		Func("map(function, *sequences)", "The function's result for each item.", (*Interp).mapItems),
		Func("filter(function, x)", "The items for which the function is true.", (*Interp).filter),
		Func("reversed(x)", "The items from last to first.", (*Interp).reversed),
		Func("sorted(x, *, key=None, reverse=False)", "A list of the items in order. NaNs go last.", func(in *Interp, x, key Value, reverse bool) Value {
			return &list{in.sort(in.collect(x), key, reverse)}
		}),
	}
}

func newRange(start int, stop *int, step int) Value {
	if step == 0 {
		panic(failure(valueError, "the step of a range cannot be 0"))
	}
	if stop == nil {
		return progression{0, start, step}
	}
	return progression{start, *stop, step}
}

func lengthOf(_ *Interp, x Value) Value {
	n, ok := length(x)
	if !ok {
		panic(failure(typeError, "%s has no length", describe(x)))
	}
	return n
}

func (in *Interp) nextItem(it *iterator, fallback []Value) Value {
	if item, ok := in.iterate(it)(); ok {
		return item
	}
	if len(fallback) == 0 {
		panic(failure("StopIteration", "the %s has no more items; give next a default", it.name))
	}
	return fallback[0]
}

func (in *Interp) enumerate(x Value, i int) Value {
	next := in.iterate(x)
	return &iterator{"enumerate", func() (Value, bool) {
		item, ok := next()
		i++
		return tuple{i - 1, item}, ok
	}}
}

func (in *Interp) zip(sequences []Value, strict bool) *iterator {
	cursors := make([]cursor, len(sequences))
	for i, s := range sequences {
		cursors[i] = in.iterate(s)
	}
	return &iterator{"zip", func() (Value, bool) {
		items := make(tuple, 0, len(cursors))
		for _, next := range cursors {
			if item, ok := next(); ok {
				items = append(items, item)
			} else if !strict {
				return nil, false
			}
		}
		if 0 < len(items) && len(items) < len(cursors) {
			panic(failure(valueError, "the sequences given to zip differ in length"))
		}
		return items, len(items) > 0
	}}
}

func (in *Interp) mapItems(fn Value, sequences []Value) Value {
	zipped := in.zip(sequences, false)
	return &iterator{"map", func() (Value, bool) {
		if args, ok := zipped.next(); ok {
			return in.call(fn, args.(tuple), nil), true
		}
		return nil, false
	}}
}

func (in *Interp) filter(fn, x Value) Value {
	rest := &iterator{next: in.iterate(x)}
	return &iterator{"filter", func() (Value, bool) {
		for item := range in.each(rest) {
			if truth(in.keyOf(fn, item)) {
				return item, true
			}
		}
		return nil, false
	}}
}

// keyOf returns key(item), or the item if there is no key.
func (in *Interp) keyOf(key, item Value) Value {
	if key == nil {
		return item
	}
	return in.apply(key, item)
}

func (in *Interp) reversed(x Value) Value {
	if _, ok := x.(progression); !ok {
		x = tuple(in.collect(x))
	}
	return &iterator{"reversed", in.iterate(in.index(x, slice{step: -1}))}
}

func isNaN(v Value) bool {
	s, ok := asScalar(v)
	return ok && s.IsNaN()
}

// sort returns the items in order. Items with equal keys keep theirs.
func (in *Interp) sort(items []Value, key Value, reverse bool) []Value {
	keys, places := make([]Value, len(items)), make([]int, len(items))
	for i, item := range items {
		in.poll()
		keys[i], places[i] = in.keyOf(key, item), i
	}
	slices.SortFunc(places, func(i, j int) int {
		in.poll()
		switch order := in.order(keys[i], keys[j]); {
		case order == unordered && isNaN(keys[i]) != isNaN(keys[j]):
			if isNaN(keys[i]) {
				return 1
			}
			return -1
		case order == 0 || order == unordered:
			return i - j
		case reverse:
			return -order
		default:
			return order
		}
	})
	for i, place := range places {
		keys[i] = items[place]
	}
	return keys
}
