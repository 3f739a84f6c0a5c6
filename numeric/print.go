package numeric

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// String returns the shortest decimal that reads back as n, laid out as Python
// does a float: 0.1, -0.0, 448.0, 1e-07, inf, nan. A whole number that needs no
// exponent shows its own digits, which are no longer than rounded ones.
func (n Number) String() string {
	if n.Format.IsInt() || !n.IsFinite() {
		return n.Exact()
	}
	x := n.Float64()
	if x != math.Trunc(x) || math.Abs(x) >= 1e16 {
		x = n.shortest()
		if size := math.Abs(x); size < 1e-4 || size >= 1e16 {
			return strconv.FormatFloat(x, 'e', -1, 64)
		}
	}
	if x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// shortest returns the float64 nearest to the shortest decimal that reads back as n.
func (n Number) shortest() float64 {
	x, size := n.Float64(), n.Abs()
	if n.Format == F64 {
		return x
	}
	for places := range 17 {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', places, 64), "e")
		nearest, _ := strconv.ParseUint(strings.Replace(mantissa, ".", "", 1), 10, 64)
		exp, _ := strconv.Atoi(exponent)
		// Above a power of two the gap is wider, so the next decimal up may do where the nearest does not.
		for _, digits := range []uint64{nearest, nearest + 1} {
			decimal := fromDecimal(false, strconv.FormatUint(digits, 10), exp-places)
			if back, flags := (&Rounder{To: n.Format}).round(decimal); back == size && flags&Overflow == 0 {
				wide, _ := (&Rounder{To: F64}).round(decimal)
				return math.Copysign(wide.Float64(), x)
			}
		}
	}
	return x
}

// Exact returns every decimal digit of n's value, without an exponent.
func (n Number) Exact() string {
	sign := ""
	if n.Signbit() {
		sign = "-"
	}
	switch n.Class() {
	case NaN:
		return "nan"
	case Infinite:
		return sign + "inf"
	case Zero:
		return sign + "0"
	}
	x := n.Rat()
	places, _ := x.FloatPrec()
	return x.FloatString(places)
}

// Hex returns n's code in hexadecimal, at the format's width: 0x3dcccccd.
func (n Number) Hex() string { return fmt.Sprintf("0x%0*x", (n.Format.Width()+3)/4, n.Bits) }

// Binary returns n's code in binary digits, at the format's width.
func (n Number) Binary() string { return fmt.Sprintf("%0*b", n.Format.Width(), n.Bits) }

type numberJSON struct {
	Value  Float  `json:"value"`
	Bits   string `json:"bits"`
	Format Format `json:"format"`
}

// MarshalJSON gives n's value, its bits in hexadecimal, and its format. The zero Number is null.
func (n Number) MarshalJSON() ([]byte, error) {
	if n == (Number{}) {
		return []byte("null"), nil
	}
	return json.Marshal(numberJSON{Float(n.Float64()), n.Hex(), n.Format})
}

// UnmarshalJSON reads what MarshalJSON writes, from the bits and the format.
func (n *Number) UnmarshalJSON(data []byte) error {
	var j *numberJSON
	if err := json.Unmarshal(data, &j); err != nil || j == nil {
		return err
	}
	code, err := strconv.ParseUint(j.Bits, 0, 64)
	if err != nil || j.Format == (Format{}) {
		return fmt.Errorf("%.60s is not a number's bits and format", data)
	}
	*n = j.Format.FromBits(code)
	return nil
}

// A Float is a float64 that JSON can always hold: its special values are the
// strings "nan", "inf" and "-inf".
type Float float64

func (x Float) String() string { return FromFloat64(float64(x)).String() }

// MarshalJSON gives a number, or the name of a special value.
func (x Float) MarshalJSON() ([]byte, error) {
	if FromFloat64(float64(x)).IsFinite() {
		return json.Marshal(float64(x))
	}
	return json.Marshal(x.String())
}

// UnmarshalJSON reads what MarshalJSON writes.
func (x *Float) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	n, _, err := Rounder{To: F64}.Parse(strings.Trim(string(data), `"`))
	if err == nil {
		*x = Float(n.Float64())
	}
	return err
}
