package lang

import "slices"

func listMethods() []*Builtin {
	const (
		indexDoc = "The position of the first item equal to x."
		countDoc = "How many items equal x."
	)
	return []*Builtin{
		class("list(items=())", "A new list of the items.", func(in *Interp, items Value) Value { return &list{in.collect(items)} }),
		class("tuple(items=())", "A tuple of the items.", func(in *Interp, items Value) Value { return tuple(in.collect(items)) }),
		Func("list.append(self, x)", "Adds x at the end.", func(in *Interp, self, x Value) Value {
			l := to[*list](self)
			l.items = append(in.grow(l.items, 1), x)
			return nil
		}),
		Func("list.extend(self, items)", "Adds the items at the end.", func(in *Interp, l *list, items Value) {
			more := in.collect(items)
			l.items = in.concat(l.items, more)
		}),
		Func("list.insert(self, index, x)", "Puts x before the item at index.", func(in *Interp, l *list, i int, x Value) {
			l.items = slices.Insert(in.grow(l.items, 1), slice{start: i}.among(len(l.items)).Start, x)
		}),
		Func("list.pop(self, index=-1)", "Removes an item and returns it.", func(in *Interp, l *list, i int) Value {
			item := in.index(l, i)
			in.deleteIndex(l, i)
			return item
		}),
		Func("list.remove(self, x)", "Removes the first item equal to x.", func(in *Interp, l *list, x Value) { in.deleteIndex(l, in.find(l, x)) }),
		Func("list.clear(self)", "Removes all items.", func(l *list) { l.items = nil }),
		Func("list.copy(self)", "A new list of the same items.", func(in *Interp, l *list) Value { return &list{in.collect(l)} }),
		Func("list.reverse(self)", "Reverses the list in place.", func(l *list) { slices.Reverse(l.items) }),
		Func("list.sort(self, *, key=None, reverse=False)", "Sorts the list in place. NaNs go last.", func(in *Interp, l *list, key Value, reverse bool) {
			l.items = in.sort(in.collect(l), key, reverse)
		}),
		Func("list.index(self, x)", indexDoc, (*Interp).find),
		Func("list.count(self, x)", countDoc, (*Interp).occurrences),
		Func("tuple.index(self, x)", indexDoc, (*Interp).find),
		Func("tuple.count(self, x)", countDoc, (*Interp).occurrences),
	}
}

func (in *Interp) find(items, x Value) (i int) {
	for item := range in.each(items) {
		if in.equal(item, x) {
			return i
		}
		i++
	}
	panic(failure(valueError, "%.80s is not in the %s", Repr(x), TypeName(items)))
}

func (in *Interp) occurrences(items, x Value) (n int) {
	for item := range in.each(items) {
		if in.equal(item, x) {
			n++
		}
	}
	return n
}
