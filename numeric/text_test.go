package numeric_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"ulplab/numeric"
)

func TestEveryNarrowCode(t *testing.T) {
	for _, s := range specs {
		if s.exp+s.frac > 15 {
			continue
		}
		previous := s.number(false, 0).Prev()
		for rank := range s.last() + 1 {
			n, value := s.signed(false, rank)
			if want, _ := value.Float64(); n.Float64() != want || n.Neg().Float64() != -want {
				t.Fatalf("%v %s = %v, want %v", s.format, n.Hex(), n.Float64(), want)
			}
			for _, text := range []string{n.String(), n.Exact(), value.Text('x', -1)} {
				if back, _, err := (numeric.Rounder{To: s.format}).Parse(text); back != n {
					t.Fatalf("%v %s prints as %s, which reads as %s (%v)", s.format, n.Hex(), text, back.Hex(), err)
				}
			}
			if steps, _ := numeric.ULPs(n, n.Neg()); steps != 2*rank || n.Prev() != previous || rank > 0 && previous.Next() != n {
				t.Fatalf("%v %s has the wrong neighbours", s.format, n.Hex())
			}
			if gap := new(big.Float).Sub(s.value(rank+1), value); gap.Cmp(big.NewFloat(n.ULP().Float64())) != 0 {
				t.Fatalf("%v %s has a ULP of %v, want %v", s.format, n.Hex(), n.ULP(), gap)
			}
			previous = n
		}
		if previous != s.format.Max() {
			t.Errorf("%v ends at %v, want %v", s.format, s.format.Max(), previous)
		}
	}
}

func TestShortestAsStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		n, _ := specs[1].awkward(r)
		x := n.Float64()
		if x == math.Trunc(x) && math.Abs(x) < 1e16 {
			continue
		}
		got, want := must(strconv.ParseFloat(n.String(), 64)), strconv.FormatFloat(x, 'e', -1, 32)
		if text := strconv.FormatFloat(got, 'e', -1, 64); len(text) != len(want) || float32(got) != float32(x) {
			t.Fatalf("f32 %s prints as %s, want %s", n.Hex(), n, want)
		}
	}
}

func TestLayout(t *testing.T) {
	for want, n := range map[string]numeric.Number{
		"0.1": numeric.F32.Of(0.1), "-0.0": numeric.F16.FromBits(0x8000), "448.0": numeric.E4M3.Max(), "65504.0": numeric.F16.Max(),
		"1e-07": numeric.F32.Of(1e-7), "0.0001": numeric.F32.Of(1e-4), "1e+16": numeric.F64.Of(1e16), "5e-324": numeric.F64.Smallest(),
		"-inf": numeric.E5M2.FromBits(0xfc), "nan": numeric.E4M3.FromBits(0xff), "-128": numeric.I8.FromBits(0x80), "18446744073709551615": numeric.U64.Max(),
	} {
		if n.String() != want {
			t.Errorf("%v %s prints as %s, want %s", n.Format, n.Hex(), n, want)
		}
		var back numeric.Number
		if err := json.Unmarshal(must(json.Marshal(n)), &back); err != nil || back != n {
			t.Errorf("%v comes back from JSON as %v (%v)", n, back, err)
		}
	}
}

// Decimals on a tie, and a hair to either side, are where a parser goes wrong.
func TestParseNearTies(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 4000 {
		s, mode := specs[r.IntN(len(specs))], modes[r.IntN(len(modes))]
		n, _ := s.awkward(r)
		tie := new(big.Rat).Add(n.Rat(), new(big.Rat).Quo(n.ULP().Rat(), big.NewRat(2, 1)))
		places, _ := tie.FloatPrec()
		text := []string{
			tie.FloatString(places), tie.FloatString(places+r.IntN(900)+1) + "1", new(big.Float).SetPrec(80).SetRat(tie).Text('e', r.IntN(25)),
		}[r.IntN(3)]
		value, _ := new(big.Rat).SetString(text)
		want := both(s.roundQuotient(new(big.Float).SetInt(value.Num()), new(big.Float).SetInt(value.Denom()), mode))
		rounder := numeric.Rounder{To: s.format, Mode: mode, Saturate: true}
		got, flags, err := rounder.Parse(text)
		if err != nil || both(got, flags) != want || both(rounder.Rat(value)) != want {
			t.Fatalf("%s to %v, %v: got %v (%v, %v), want %v", text, s.format, mode, got, flags, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"0.1", "-.5E+3", "0x1.8p-1074", "1e99999999999", "0e999", "-1e-999", "Infinity", "1e", "--1", ".", "0x", "1.2.3", "1e+-2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := numeric.Rounder{To: numeric.F64}.Parse(text)
		want, wantErr := strconv.ParseFloat(text, 64)
		if lower := strings.ToLower(text); strings.ContainsAny(lower, "_n") || strings.Contains(lower, "x") && !strings.Contains(lower, "p") {
			return // here we follow Python, and Go does not
		}
		if bad := wantErr != nil && !math.IsInf(want, 0); bad != (err != nil) || !bad && got != numeric.FromFloat64(want) {
			t.Errorf("%q = %v (%v), want %v (%v)", text, got, err, want, wantErr)
		}
	})
}

func TestNames(t *testing.T) {
	for _, f := range append(numeric.Formats(), specs[len(specs)-1].format, specs[len(specs)-2].format) {
		for _, name := range append(f.Names(), f.String()) {
			if got, err := numeric.Lookup(name); got != f {
				t.Errorf("Lookup(%q) = %v (%v), want %v", name, got, err, f)
			}
		}
	}
	for name, want := range map[string]string{"bf61": "did you mean bf16?", "e12m3": "give 2 to 11", "e11m52fn": "outside f64's range", "": "choose from"} {
		if _, err := numeric.Lookup(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Lookup(%q) fails with %v, want %q", name, err, want)
		}
	}
}

func TestHolds(t *testing.T) {
	for _, narrow := range numeric.Formats() {
		for _, f := range numeric.Formats() {
			if narrow.Width() > 8 {
				continue
			}
			want := true
			for code := range uint64(1) << narrow.Width() {
				n := narrow.FromBits(code)
				converted, _ := numeric.Rounder{To: f}.Convert(n)
				want = want && converted.Exact() == n.Exact()
			}
			if f.Holds(narrow) != want {
				t.Errorf("%v.Holds(%v) is not %v", f, narrow, want)
			}
		}
	}
}

func ExampleRounder_FMA() {
	r := numeric.Rounder{To: numeric.F32}
	a, c := numeric.F32.Of(1+0x1p-12), numeric.F32.Of(-(1 + 0x1p-11))
	fused, _ := r.FMA(a, a, c)
	product, flags := r.Mul(a, a)
	unfused, _ := r.Add(product, c)
	fmt.Println(fused, unfused, flags)
	// Output: 5.9604645e-08 0.0 inexact
}

func ExampleRounder_Parse() {
	n, _, _ := numeric.Rounder{To: numeric.BF16}.Parse("0.1")
	fmt.Println(n.Hex(), n.Exact())
	// Output: 0x3dcd 0.10009765625
}

func ExampleSum() {
	var s numeric.Sum
	for _, x := range []float64{1, 0x1p60, 1, -0x1p60} {
		s.Add(x)
	}
	total, _ := numeric.Rounder{To: numeric.F64}.Sum(&s)
	fmt.Println(total)
	// Output: 2.0
}
