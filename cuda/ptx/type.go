package ptx

import "strings"

// A Type is the name of a PTX type without its dot, such as "f32" or "bf16x2".
type Type string

// Bits returns the width of a value of the type, or 0 if there is no such type.
func (t Type) Bits() int {
	switch t {
	case "pred":
		return 1
	case "b8", "u8", "s8", "e4m3", "e5m2", "e2m1x2":
		return 8
	case "b16", "u16", "s16", "f16", "bf16", "e4m3x2", "e5m2x2", "e2m3x2", "e3m2x2", "ue8m0x2":
		return 16
	case "b32", "u32", "s32", "f32", "tf32", "f16x2", "bf16x2", "u16x2", "s16x2":
		return 32
	case "b64", "u64", "s64", "f64", "f32x2", "texref", "samplerref", "surfref":
		return 64
	case "b128":
		return 128
	}
	return 0
}

// Size returns the bytes that a value of the type takes.
func (t Type) Size() int { return (t.Bits() + 7) / 8 }

// Signed reports whether the type holds signed integers.
func (t Type) Signed() bool { return t.integer() && t[0] == 's' }

// Float reports whether the type holds floating-point numbers.
func (t Type) Float() bool {
	return t.Bits() > 1 && !t.integer() && !strings.HasSuffix(string(t), "ref")
}

func (t Type) integer() bool {
	return len(t) > 1 && (t[0] == 'b' || t[0] == 'u' || t[0] == 's') && isDigit(t[1])
}
