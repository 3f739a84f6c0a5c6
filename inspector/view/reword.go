package view

import "slices"

// Reworded returns a copy of d with change applied to its prose. Code, links, listings and the plain-text forms of
// diagrams are left alone, since a reader may type the first two and the spacing of the others matters.
func (d Doc) Reworded(change func(string) string) Doc { return rewording(change).block(d).(Doc) }

type rewording func(string) string

func (change rewording) block(b Block) Block {
	switch b := b.(type) {
	case Doc:
		return Doc{change.text(b.Headline), b.Tone, mapped(b.Blocks, change.block)}
	case Section:
		return Section{change(b.Title), b.Folded, mapped(b.Blocks, change.block)}
	case Row:
		return mapped(b, change.block)
	case Note:
		return Note{change.text(b.Text), b.Tone}
	case Fields:
		return mapped(b, func(f Field) Field { return Field{change(f.Name), change.text(f.Value)} })
	case Table:
		rows := mapped(b.Rows, func(row []Text) []Text { return mapped(row, change.text) })
		return Table{change(b.Title), mapped(b.Columns, change), rows, b.Grid}
	case Diagram:
		b.Title = change(b.Title)
		b.Shapes = mapped(b.Shapes, change.shape)
		return b
	case Plot:
		b.Title = change(b.Title)
		b.X.Label = change(b.X.Label)
		b.Y.Label = change(b.Y.Label)
		return b
	}
	return b
}

func (change rewording) text(t Text) Text {
	t.Spans = mapped(t.Spans, func(s Span) Span {
		if !s.Code && s.Link == "" {
			s.Text = change(s.Text)
		}
		return s
	})
	return t
}

func (change rewording) shape(s Shape) Shape {
	if label, ok := s.(Label); ok && !label.Code {
		label.Text = change(label.Text)
		return label
	}
	return s
}

func mapped[S ~[]E, E any](items S, f func(E) E) S {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = f(item)
	}
	return items
}
