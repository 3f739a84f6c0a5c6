package signature

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"

	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// An Argument is a value for a parameter.
type Argument struct {
	// Value is a *matrix.Matrix, a numeric.Number, a plain number (*big.Int or float64),
	// which takes the parameter's format, or nil for a null pointer.
	Value any
	Name  string // the user's name for it, if it has one
}

// Int returns a plain integer as an argument.
func Int(n int) Argument { return Argument{Value: big.NewInt(int64(n))} }

// A Bound argument has passed its parameter's checks. It is either memory or a value.
type Bound struct {
	Param  Param
	Name   string         // the user's name for it, else the parameter's
	Matrix *matrix.Matrix // passed by address
	Bytes  []byte         // passed by value
}

// Bind checks the arguments of a call against the function's parameters.
func Bind(function string, params []Param, args []Argument) ([]Bound, error) {
	if len(args) != len(params) {
		return nil, fmt.Errorf("%s%s takes %d arguments, not %d", function, List(params), len(params), len(args))
	}
	bound := make([]Bound, len(args))
	for i, p := range params {
		b := Bound{Param: p, Name: args[i].Name}
		if b.Name == "" {
			b.Name = p.Name
		}
		if err := b.take(args[i].Value); err != nil {
			return nil, fmt.Errorf("argument %d of %s is %s, %w", i+1, function, p, err)
		}
		bound[i] = b
	}
	return bound, nil
}

// MayPoint reports whether the parameter is a pointer, or is 64 bits of which nothing is known.
func (p Param) MayPoint() bool {
	return p.Pointer || p.Format == numeric.Format{} && p.Size == 8
}

// IsVector reports whether the parameter is several numbers of one format, passed by value.
func (p Param) IsVector() bool {
	return !p.Pointer && p.Format != numeric.Format{} && p.Size > p.Format.Size()
}

func (b *Bound) take(value any) (err error) {
	p := b.Param
	m, isMatrix := value.(*matrix.Matrix)
	switch {
	case value == nil && p.MayPoint():
		b.Bytes = make([]byte, 8)
	case isMatrix && p.MayPoint():
		b.Matrix, err = m, p.checkElements(m)
	case p.Pointer:
		err = errors.New("which takes a matrix; for one number, pass a 1×1 matrix")
	case isMatrix && p.Size != p.Format.Size() && p.Size == m.Len()*m.Format().Size(): // a struct or a vector
		b.Bytes = m.Clone().Bytes()
	case isMatrix && p.Size == p.Format.Size() || value == nil:
		err = errors.New("which takes a number")
	case isMatrix:
		err = fmt.Errorf("which takes %d bytes by value, not a %v matrix", p.Size, m)
	default:
		b.Bytes, err = p.encode(value)
	}
	return err
}

func (p Param) checkElements(m *matrix.Matrix) error {
	if row, col := m.Strides(); m.Cols() > 1 && col != 1 || m.Rows() > 1 && row < 0 {
		return errors.New("but the matrix is a transposed, stepped or reversed view, and a pointer would see its memory in another order; pass a .copy()")
	}
	want, have := p.Format, m.Format()
	switch {
	case want == numeric.Format{}, want == have:
	case want == numeric.F32 && have == numeric.TF32:
	case want.IsInt() && want.Size() == 1: // char may look at any memory
	case want.IsInt() && have.IsInt() && want.Size() == have.Size():
	default:
		return fmt.Errorf("but the matrix holds %v; convert it with .to(%v)", have, want)
	}
	return nil
}

// encode returns the bytes of a number. A plain float is rounded as C would round it; nothing
// else may change its value on the way.
func (p Param) encode(value any) ([]byte, error) {
	format := p.formatFor(value)
	if p.Size != 0 && format.Size() != p.Size {
		return nil, fmt.Errorf("which takes %d bytes; pass a number of a format that wide, or a matrix that holds them", p.Size)
	}
	to := numeric.Rounder{To: format}
	var (
		n     numeric.Number
		flags numeric.Flags
	)
	switch v := value.(type) {
	case *big.Int:
		if n, flags = to.Int(v); format.IsInt() && flags != 0 {
			return nil, fmt.Errorf("which cannot hold %v", v)
		}
	case float64:
		if n, _ = to.Float64(v); format.IsInt() {
			return nil, fmt.Errorf("but %v is a float; use // to divide integers, or int()", v)
		}
	case numeric.Number:
		if n, flags = to.Convert(v); v.Format == format {
			n = v // a NaN keeps its payload
		} else if flags != 0 || format.IsInt() && !v.Format.IsInt() {
			return nil, fmt.Errorf("but the number is the %v %v; convert it with %v(...)", v.Format, v, format)
		}
	default:
		return nil, errors.New("which takes a number")
	}
	return binary.LittleEndian.AppendUint64(nil, n.Bits)[:format.Size()], nil
}

// formatFor returns the parameter's format, or where only its size is known, the value's own.
func (p Param) formatFor(value any) numeric.Format {
	if p.Format != (numeric.Format{}) {
		return p.Format
	}
	switch v := value.(type) {
	case numeric.Number:
		return v.Format
	case *big.Int:
		name := fmt.Sprint("u", 8*p.Size)
		if v.Sign() < 0 {
			name = fmt.Sprint("i", 8*p.Size)
		}
		if format, err := numeric.Lookup(name); err == nil {
			return format
		}
	}
	if format, err := numeric.Lookup(fmt.Sprint("i", 8*p.Size)); err == nil && p.Integer {
		return format
	}
	if p.Size == 4 {
		return numeric.F32
	}
	return numeric.F64
}
