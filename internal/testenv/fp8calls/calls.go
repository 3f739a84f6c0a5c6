// Package fp8calls gives tests the FP8 products in ../shared/vectors/split-k.
package fp8calls

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"ulplab/internal/testenv"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// All returns the recorded calls.
func All(t testing.TB) []Call {
	t.Helper()
	var file struct{ Cases []Call }
	var tables normalTables
	for name, into := range map[string]any{"cases.json": &file, "randn40.json": &tables} {
		if err := json.Unmarshal(must(os.ReadFile(testenv.Shared(t, "vectors/split-k/"+name))), into); err != nil {
			t.Fatal(err)
		}
	}
	if len(file.Cases) != 102 {
		t.Fatalf("found %d cases, want 102", len(file.Cases))
	}
	for i := range file.Cases {
		file.Cases[i].tables = tables
	}
	return file.Cases
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// Operands returns A, B as K×N, and the bias or nil. The rows and columns
// past those of [Call.Shape] are zero.
func (c *Call) Operands() (a, b, bias *matrix.Matrix) {
	if c.Bias != (numeric.Format{}) {
		bias = must(matrix.New(c.Bias, 1, c.N))
		for n := range c.N {
			bias.SetBits(0, n, c.Bias.Of(float64(n)/8-1).Bits)
		}
	}
	return c.operand(c.A, 1, c.M, c.Rows), c.operand(c.B, 2, c.N, c.Cols).T(), bias
}

// Shape returns that of the part of the output that was recorded.
func (c *Call) Shape() (rows, cols int) { return cmp.Or(len(c.Rows), c.M), cmp.Or(len(c.Cols), c.N) }

// A Call is one whose output Xun Ding recorded, with the rule that makes its inputs.
type Call struct {
	ID, GPU, SHA256, Scheme string
	M, N, K, S              int
	Fast                    bool
	Rows, Cols              []int
	A                       numeric.Format `json:"a_fmt"`
	B                       numeric.Format `json:"b_fmt"`
	Out                     numeric.Format `json:"out_fmt"`
	Bias                    numeric.Format `json:"bias_fmt"`
	ScaleA                  string         `json:"scale_a"`
	ScaleB                  string         `json:"scale_b"`
	ScaleOut                string         `json:"scale_out"`
	Inputs                  struct {
		Kind    string
		Seed, S uint32
	}

	tables normalTables
}

type normalTables map[string]struct {
	Cuts  []uint32
	Codes []uint64
}

func mix(x uint32) uint32 {
	x = (x ^ x>>16) * 0x7FEB352D
	x = (x ^ x>>15) * 0x2C1B3C6D
	return x ^ x>>16
}

// operand makes the rows wanted of A (side 1) or of B transposed (side 2), padded
// with zeros to a number that torch accepts.
func (c *Call) operand(f numeric.Format, side uint32, count int, wanted []int) *matrix.Matrix {
	count = cmp.Or(len(wanted), count)
	m, table := must(matrix.New(f, (count+15)/16*16, c.K)), c.tables[f.String()]
	var first [1 << 12]int // how many cuts lie below each value of a draw's top bits
	for top := range first {
		first[top], _ = slices.BinarySearch(table.Cuts, uint32(top)<<20)
	}
	for i := range count {
		r := uint32(i)
		if wanted != nil {
			r = uint32(wanted[i])
		}
		var starts [5]uint32
		for j := range uint32(len(starts)) {
			starts[j] = mix(r^mix(mix(0x01000193*c.Inputs.Seed+0x9E37*side+0x3C6EF*j+0x3C6EF372))) + 0x632BE5AB*j
		}
		u := func(j, k uint32) uint32 { return mix(starts[j] + 0x297A2D39*k) }
		for k := range uint32(c.K) {
			if c.Inputs.Kind == "randn40" {
				x := u(0, k)
				at := first[x>>20]
				for at < len(table.Cuts) && table.Cuts[at] <= x {
					at++
				}
				m.SetBits(i, int(k), table.Codes[at])
			} else {
				m.SetBits(i, int(k), f.Of(c.adversarial(u, side, k)).Bits)
			}
		}
	}
	return m
}

func (c *Call) adversarial(u func(j, k uint32) uint32, side, k uint32) float64 {
	value := func(u uint32, exp int) float64 {
		return math.Ldexp(float64(1-2*int(u>>31))*(1+float64(u%4)/4), exp)
	}
	if c.Inputs.Kind == "adv" {
		return value(u(2, k), int(u(1, k/64)%12)-6)
	}
	s, tile := c.Inputs.S, k/64
	paired := tile/s < max(1, uint32(c.K+63)/64/s/2) && 64*s*(tile/s+1) <= uint32(c.K)
	switch {
	case paired && tile%s == 0:
		return value(u(4, k), 2+int(u(3, k)%3))
	case paired && tile%s == s-1:
		return c.adversarial(u, side, k-64*(s-1)) * float64(2*int(side)-3)
	}
	return value(u(4, k), int(u(3, k)%4)-6)
}

// Scale reads a scale from its bits.
func Scale(bits string) float32 {
	return math.Float32frombits(uint32(must(strconv.ParseUint(bits, 0, 32))))
}
