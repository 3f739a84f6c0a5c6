// Package ints has the divisions of counts and sizes that Go lacks. They take
// n ≥ 0 and unit > 0.
package ints

// An Int is a count, a size or an address.
type Int interface{ ~int | ~int64 | ~uint64 }

// CeilDiv returns how many units it takes to hold n.
func CeilDiv[T Int](n, unit T) T { return (n + unit - 1) / unit }

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp[T Int](n, unit T) T { return CeilDiv(n, unit) * unit }
