// Package explain says why floating-point operations gave what they gave.
package explain

import (
	"math/big"

	"ulplab/numeric"
)

// A Kind is a kind of operation: one of the constants, or the name of a
// function, such as "exp", whose exact result is not worked out.
type Kind string

// The operations whose exact results are known.
const (
	Convert  Kind = "convert"
	Add      Kind = "+"
	Sub      Kind = "-"
	Mul      Kind = "*"
	Div      Kind = "/"
	FloorDiv Kind = "//"
	Mod      Kind = "%"
	Pow      Kind = "**"
	FMA      Kind = "fma"
	Sqrt     Kind = "sqrt"
	Neg      Kind = "neg"
	Abs      Kind = "abs"
)

// An Op is an operation as it was carried out.
type Op struct {
	Kind    Kind
	Args    []Operand
	Rounder numeric.Rounder
	Result  numeric.Number
	Flags   numeric.Flags
	Site    Site
}

// An Operand is a Number, or else an Exact value, or else the Text of a number.
type Operand struct {
	Number  numeric.Number
	Exact   *big.Rat
	Text    string
	History *History // nil for an input, which is taken as exact
}

// A Site is the place of an operation in a program.
type Site struct {
	Code     string `json:"code"`
	Function string `json:"function,omitempty"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
}

// A History is what is known of how a value came to be.
type History struct{}
