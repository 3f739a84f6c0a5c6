package splitk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"ulplab/internal/limit"
	"ulplab/internal/parallel"
	"ulplab/numeric"
	"ulplab/numeric/matio"
	"ulplab/numeric/matrix"
)

// A column is a member of a table's npz file, and a field of its rows.
type column struct {
	name     string
	format   numeric.Format // as written; any integer format is read
	min, max int64
	get      func(*row) int64
	set      func(*row, int64)
}

func newColumn[T uint8 | int16 | int32](name string, f numeric.Format, least, most int64, field func(*row) *T) column {
	return column{name, f, least, most, func(r *row) int64 { return int64(*field(r)) }, func(r *row, x int64) { *field(r) = T(x) }}
}

func tableColumns() []column {
	size := func(name string, field func(*row) *int32) column {
		return newColumn(name, numeric.I32, 0, math.MaxInt32, field)
	}
	code := func(name string, most int, field func(*row) *uint8) column {
		return newColumn(name, numeric.U8, 0, int64(most), field)
	}
	enum := func(name string, field func(*row) *int16) column {
		return newColumn(name, numeric.I16, math.MinInt16, math.MaxInt16, field)
	}
	return []column{ // in ASCII order
		size("K", func(r *row) *int32 { return &r.k }),
		size("M", func(r *row) *int32 { return &r.m }),
		size("N", func(r *row) *int32 { return &r.n }),
		enum("algo", func(r *row) *int16 { return &r.algo }),
		code("custom", math.MaxUint8, func(r *row) *uint8 { return &r.custom }),
		code("fa", len(inputs)-1, func(r *row) *uint8 { return &r.a }),
		code("fast", 1, func(r *row) *uint8 { return &r.fast }),
		code("fb", len(inputs)-1, func(r *row) *uint8 { return &r.b }),
		code("out", len(outputs)-1, func(r *row) *uint8 { return &r.out }),
		code("reduction", math.MaxUint8, func(r *row) *uint8 { return &r.reduction }),
		newColumn("splitK", numeric.U8, 1, maxSplits, func(r *row) *uint8 { return &r.splits }),
		enum("stages", func(r *row) *int16 { return &r.stages }),
		code("swizzle", math.MaxUint8, func(r *row) *uint8 { return &r.swizzle }),
		enum("tile", func(r *row) *int16 { return &r.tile }),
		code("ws", math.MaxUint8, func(r *row) *uint8 { return &r.workspace }),
	}
}

// An unpacker fills a table's rows from the members of its npz file.
type unpacker struct {
	*matio.NPZ
	rows   []row
	failed []bool // of a raw recording: the queries that found no kernel
}

func (t *Table) unpack(ctx context.Context, data []byte, raw bool) (err error) {
	var u unpacker
	if u.NPZ, err = matio.OpenNPZ(bytes.NewReader(data), int64(len(data))); err != nil {
		return err
	}
	first, err := u.Read(ctx, "fast", numeric.Format{})
	if err != nil {
		return err
	}
	if err := limit.Matrix.Check("the table", int64(first.Len()), rowBytes); err != nil {
		return err
	}
	u.rows, u.failed = make([]row, first.Len()), make([]bool, first.Len())
	columns := tableColumns()
	workspace := &columns[len(columns)-1]
	workspace.max = int64(len(t.workspaces)) - 1
	if raw {
		if columns, err = u.rawColumns(ctx, t, columns[:len(columns)-1]); err != nil {
			return err
		}
	}
	if err := parallel.For(ctx, len(columns), func(_, i int) error { return u.fill(ctx, columns[i]) }); err != nil {
		return err
	}
	t.rows = u.rows
	if raw { // a failed query's row was left zero
		t.rows = slices.DeleteFunc(u.rows, func(r row) bool { return r.splits == 0 })
		t.failed = len(u.failed) - len(t.rows)
	}
	return nil
}

// rawColumns reads what only a raw recording has, and returns the columns left to read.
func (u *unpacker) rawColumns(ctx context.Context, t *Table, columns []column) ([]column, error) {
	var library int64
	err := u.each(ctx, "status", func(i int, status int64) error {
		u.failed[i] = status != 0
		return nil
	})
	if err == nil {
		err = u.each(ctx, "lib", func(_ int, version int64) error {
			if library != 0 && library != version {
				return fmt.Errorf("it mixes cuBLASLt %d and %d; record each version on its own", library, version)
			}
			library = version
			return nil
		})
	}
	if err == nil {
		err = u.each(ctx, "ws", func(i int, size int64) (err error) {
			u.rows[i].workspace, err = t.workspaceCode(size)
			return err
		})
	}
	return append(columns,
		newColumn("align", numeric.I32, 0, math.MaxInt32, func(r *row) *int32 { return &r.alignment }),
		newColumn("dscale", numeric.U8, 0, 1, func(r *row) *uint8 { return &r.scaleOut })), err
}

// workspaceCode returns the index of a workspace, which it lists if it is new.
func (t *Table) workspaceCode(size int64) (uint8, error) {
	if i := slices.Index(t.workspaces, size); i >= 0 {
		return uint8(i), nil
	}
	if size < 0 || len(t.workspaces) == math.MaxUint8 {
		return 0, errors.New("it has a negative workspace, or over 255 different ones")
	}
	t.workspaces = append(t.workspaces, size)
	return uint8(len(t.workspaces) - 1), nil
}

func (u *unpacker) fill(ctx context.Context, c column) error {
	return u.each(ctx, c.name, func(i int, x int64) error {
		if x < c.min || x > c.max {
			return fmt.Errorf("row %d has %d for %s, which runs from %d to %d", i, x, c.name, c.min, c.max)
		}
		c.set(&u.rows[i], x)
		return nil
	})
}

// each visits the values of a member, but for those of failed queries.
func (u *unpacker) each(ctx context.Context, name string, visit func(i int, x int64) error) error {
	m, err := u.Read(ctx, name, numeric.Format{})
	switch {
	case err != nil:
		return err
	case !m.Format().IsInt() || m.Len() != len(u.rows) || m.Rows() > 1:
		return fmt.Errorf("its array %s is %s; it must be %d integers, like the others", name, m, len(u.rows))
	case m.Len() == 0:
		return nil
	}
	switch m.Format() {
	case numeric.U8:
		return visitAll(matrix.Data[uint8](m), u.failed, visit)
	case numeric.I16:
		return visitAll(matrix.Data[int16](m), u.failed, visit)
	case numeric.I32:
		return visitAll(matrix.Data[int32](m), u.failed, visit)
	}
	if m.Format() != numeric.I64 {
		if m, err = m.Convert(ctx, numeric.Rounder{To: numeric.I64}); err != nil {
			return err
		}
	}
	return visitAll(matrix.Data[int64](m), u.failed, visit)
}

func visitAll[T uint8 | int16 | int32 | int64](values []T, skip []bool, visit func(int, int64) error) error {
	for i, x := range values {
		if !skip[i] {
			if err := visit(i, int64(x)); err != nil {
				return err
			}
		}
	}
	return nil
}

// pack returns the npz file of some rows.
func pack(ctx context.Context, rows []row) ([]byte, error) {
	var arrays []matio.Array
	for _, c := range tableColumns() {
		m, err := matrix.New(c.format, 1, len(rows))
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		for i := range rows {
			m.SetBits(0, i, c.format.FromBits(uint64(c.get(&rows[i]))).Bits)
		}
		arrays = append(arrays, matio.Array{Name: c.name, Matrix: m, Flat: true})
	}
	var file bytes.Buffer
	err := matio.WriteNPZ(&file, arrays)
	return file.Bytes(), err
}
