package mma

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"ulplab/internal/testenv"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

func codes(t *testing.T, text string) []uint64 {
	t.Helper()
	var all []uint64
	for word := range strings.FieldsSeq(text) {
		code, err := strconv.ParseUint(word, 16, 64)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, code)
	}
	return all
}

// named returns the model with a name such as h100-fp16-fp32.
func named(t testing.TB, name string) *Model {
	t.Helper()
	parts := strings.Split(strings.ReplaceAll(name, "fp", "f"), "-")
	in, _ := numeric.Lookup(parts[1])
	acc, _ := numeric.Lookup(parts[2])
	m, err := Lookup(parts[0], in, in, acc)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// check runs a case written as "a | b | c | d".
func check(t *testing.T, m *Model, line string) {
	t.Helper()
	f := strings.Split(line, "|")
	if got, want := m.Dot(codes(t, f[0]), codes(t, f[1]), codes(t, f[2])[0]), codes(t, f[3])[0]; got != want {
		t.Fatalf("%s: got %x for %s", m.Name, got, line)
	}
}

func TestRecordings(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "vectors/tensor-cores"), "*.txt"))
	if len(files) != 52 {
		t.Fatalf("found %d files of recordings, want 52", len(files))
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txt")
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			m := named(t, name)
			if m.Evidence != matrix.Recorded && m.A != numeric.TF32 {
				t.Errorf("the model's evidence is %q", m.Evidence)
			}
			for line := range strings.Lines(string(text)) {
				check(t, m, line)
			}
		})
	}
}

// The first case was measured on Hopper by dfyz, for Khattak and Mikaitis's
// project. The others follow from the published rules.
func TestCorners(t *testing.T) {
	for _, c := range []struct{ shows, model, line string }{
		{"the least exponent is -133", "h100-bf16-fp32", "9b94 19f3 9a2e 1a67 9a25 9b4e 9b29 9a33 99e0 1a14 9914 99d1 9ae9 1b1a 9a9c 1b3a |" +
			"9aaf 99f3 9acc 1b7c 19ed 1b25 9a1b 9a20 9af7 9a48 1ae1 1b32 1b12 1b0e 9a68 1735 | 0 | 0000000b"},
		{"a subnormal keeps its format's exponent", "h100-fp16-fp32", "0001 | 7800 | 2f800001 | 3b000000"},
		{"the least exponent is -21 for f16", "h100-fp16-fp16", "0c00 0001 | 0800 0002 | 0 | 0"},
		{"underflow gives +0", "h100-fp16-fp16", "8001 | 0001 | 0 | 0"},
		{"zero products take no part", "h100-bf16-fp32", "0000 | 7f00 | 30800000 | 30800000"},
		{"overflow gives Inf", "h100-bf16-fp32", "7f00 | 4000 | 0 | 7f800000"},
		{"huge products cancel, and c is lost", "h100-bf16-fp32", "7f00 ff00 | 7f00 7f00 | 3f800000 | 0"},
		{"zero times Inf", "a100-fp16-fp16", "0000 | 7c00 | 3c00 | 7fff"},
		{"opposite infinities", "v100-fp16-fp32", "3c00 | fc00 | 7f800000 | 7fffffff"},
		{"tf32 ignores its low bits, even a NaN's", "a100-tf32-fp32", "7f800001 | 3f801fff | 0 | 7f800000"},
		{"CDNA3 cuts a negative c down", "mi300-fp16-fp32", "3c00 | 3c00 | 80800000 | 3f7fffff"},
		{"and a positive one too", "mi300-fp16-fp32", "bc00 | 3c00 | 00800000 | bf800000"},
		{"CDNA3 overflows in a product", "mi300-bf16-fp32", "7f00 ff00 | 7f00 7f00 | 0 | 7fffffff"},
		{"CDNA2 flushes inputs", "mi250-fp16-fp32", "0001 | 7800 | 0 | 0"},
		{"CDNA1 loses nothing", "mi100-bf16-fp32", "7f00 ff00 | 7f00 7f00 | 00000001 | 00000001"},
	} {
		t.Run(c.shows, func(t *testing.T) { check(t, named(t, c.model), c.line) })
	}
}

func TestLookupNamesWhatThereIs(t *testing.T) {
	_, err := Lookup("a100", numeric.E4M3, numeric.E4M3, numeric.F32)
	if want := "f16 into f32 or f16; bf16 into f32; tf32 into f32; f64 into f64"; err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want a list ending %q", err, want)
	}
	if _, err := Lookup("h100", numeric.F16, numeric.BF16, numeric.F32); err == nil {
		t.Error("f16 × bf16 was accepted")
	}
	if _, err := Lookup("h1000", numeric.F16, numeric.F16, numeric.F32); err == nil || !strings.Contains(err.Error(), "did you mean h100") {
		t.Errorf("got %v, want a suggestion", err)
	}
}
