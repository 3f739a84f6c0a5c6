package matio

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"ulplab/internal/limit"
	"ulplab/internal/notify"
	"ulplab/internal/parallel"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// readText reads a table of numbers as people and their spreadsheets save it:
// it decodes the bytes, splits them into fields, trims what surrounds the
// numbers, settles the decimal mark, and rounds each field once.
func readText(ctx context.Context, r *io.SectionReader, o Options) (*matrix.Matrix, error) {
	const copies = 4 // that decoding may make
	if err := cmp.Or(limit.Matrix.Check("the text", r.Size()), limit.Room("the text", copies*r.Size())); err != nil {
		return nil, err
	}
	text, err := parallel.Detached(ctx, func() (string, error) {
		text, err := decode(r)
		if err != nil {
			return "", err
		}
		return unwrap(text)
	})
	if err != nil {
		return nil, err
	}
	t, err := split(ctx, text, o)
	if err != nil {
		return nil, err
	}
	if err := t.trim(ctx, o); err != nil {
		return nil, err
	}
	mark, err := t.decimalMark(ctx, o.Decimal)
	if err != nil {
		return nil, err
	}
	if o.Format == (numeric.Format{}) {
		o.Format = numeric.F64
	}
	return t.round(ctx, mark, o.Format)
}

func (t *table) round(ctx context.Context, mark byte, f numeric.Format) (*matrix.Matrix, error) {
	m, err := matrix.New(f, len(t.rows), len(t.rows[0].fields))
	if err != nil {
		return nil, err
	}
	var empty, overflowed []int // lines
	for i, row := range t.rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		notify.Progress(ctx, "loading", i, len(t.rows))
		for j, field := range row.fields {
			n, flags, err := parseField(field, mark, f)
			if err != nil {
				return nil, fmt.Errorf("line %d, column %d: %w%s", row.line, t.dropped+j+1, err, t.titleHint(i))
			}
			if field == "" {
				empty = append(empty, row.line)
			} else if flags&numeric.Overflow != 0 {
				overflowed = append(overflowed, row.line)
			}
			m.SetBits(i, j, n.Bits)
		}
	}
	if empty != nil {
		notify.Warnf(ctx, "empty fields were read as NaN: %d, from line %d", len(empty), empty[0])
	}
	if overflowed != nil {
		notify.Warnf(ctx, "some values are too large for %v: %d, from line %d", f, len(overflowed), overflowed[0])
	}
	return m, nil
}

// writeText writes digits enough for an f64, so that the values are the same
// whether they are read back in their own format or in any wider one.
func writeText(w io.Writer, m *matrix.Matrix, delimiter string) error {
	for i := range m.Rows() {
		for j := range m.Cols() {
			n, after := m.At(i, j), delimiter
			if !n.Format.IsInt() {
				n = numeric.FromFloat64(n.Float64())
			}
			if j == m.Cols()-1 {
				after = "\n"
			}
			if _, err := io.WriteString(w, n.String()+after); err != nil {
				return err
			}
		}
	}
	return nil
}
