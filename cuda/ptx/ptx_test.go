package ptx

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const header = ".version 8.0\n.target sm_80, debug\n.address_size 64\n"

const sample = header + `
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.func helper();
.global .attribute(.managed) .align 4 .f32 table[][3] = {{1.5}, {0f3F800000, -2.0}};
.global .u8 where[2] = {0xFF(generic(table)+4), 0xFF00(table)};
.extern .shared .align 16 .b8 dynamic[];
.visible .entry k(.param .u8 a, .param .u64 .ptr.global .align 1 p, .param .align 16 .b8 s[20], .param .f32 x)
.maxntid 256, 1, 1
{
	.reg .b32 %r<4>, t; /* two
	lines */ .reg .pred p;
	.loc 1 7 3
	.loc 2 40 1, function_name $L__name, inlined_at 1 7 3
	.loc 2 90 5, function_name $L__name+2, inlined_at 2 40 1
	@!p ld.shared::cta.v2.b32 {%r1, _}, [dynamic+-8]; // a comment
	{ .reg .b32 t; again: mov.b32 t, (1<<4)|WARP_SZ*2; bra again; }
	{ bra again; again: shfl.sync.up.b32 t|p, %tid.x, 1, 0x1fU, -1; }
	call.uni (t), vprintf, (%r3, %r4);
}
.func helper() { ret; }
.file 1 "cell.cu"
.file 2 "C:\inc\lib.h", 0, 0
.section .debug_str { $L__name: .b8 102,0,103,0 }
` + "\x00"

func parseSample(t *testing.T) (*Module, *Function) {
	t.Helper()
	m, err := Parse(sample)
	if err != nil {
		t.Fatal(err)
	}
	return m, m.Function("k")
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDeclarations(t *testing.T) {
	m, k := parseSample(t)
	same(t, fmt.Sprint(m.Version, m.Target, m.AddressSize, len(m.Functions), len(m.Kernels())), "8.0[sm_80 debug] 64 3 1")
	same(t, []bool{m.Function("helper").Defined, m.Function("vprintf").Defined}, []bool{true, false})
	var offsets []int
	for _, p := range k.Params {
		offsets = append(offsets, p.Offset)
	}
	same(t, append(offsets, k.ParamBytes), []int{0, 8, 16, 36, 40})
	same(t, k.Directives["maxntid"], []int64{256, 1, 1})

	table, where, dynamic := m.Variables[0], m.Variables[1], m.Variables[2]
	same(t, fmt.Sprint(table.Managed, table.Size(), table.Init),
		"true 24 [{0 0d3FF8000000000000 false 0} {3 0f3F800000 false 0} {4 0dC000000000000000 false 0}]")
	same(t, fmt.Sprint(where.Init, where.Init[0].Value.Var == table), "[{0 table+4 true 255} {1 table false 65280}] true")
	same(t, fmt.Sprint(dynamic.Extern, dynamic.Size(), dynamic.Align), "true 0 16")
}

func TestInstructions(t *testing.T) {
	_, k := parseSample(t)
	var got []string
	for _, in := range k.Body {
		got = append(got, fmt.Sprintln(in.Line, in.Guard, in.Opcode, in.Modifiers, in.Operands))
	}
	same(t, strings.Join(got, ""), `18 !p ld [shared::cta v2 b32] [{%r1, _} [dynamic+-8]]
19 <nil> mov [b32] [t 80]
19 <nil> bra [] [again]
20 <nil> bra [] [again]
20 <nil> shfl [sync up b32] [t|p %tid.x 1 31 -1]
21 <nil> call [uni] [(t) vprintf (%r3, %r4)]
`)
	same(t, k.Body[0].Text, "@!p ld.shared::cta.v2.b32 {%r1, _}, [dynamic+-8]")
	same(t, k.Body[0].Source, &Location{"C:\\inc\\lib.h", 90, 5, "g", &Location{"C:\\inc\\lib.h", 40, 1, "f", &Location{File: "cell.cu", Line: 7, Column: 3}}})
}

func TestScopes(t *testing.T) {
	_, k := parseSample(t)
	same(t, []int{k.Body[2].Operands[0].Label.Index, k.Body[3].Operands[0].Label.Index}, []int{1, 4})
	inner, outer, args := k.Body[1].Operands[0], k.Body[4].Operands[0].Parts[0], k.Body[5].Operands[2].Parts
	same(t, []int{inner.Var.Line, outer.Var.Line, int(args[0].Index)}, []int{19, 13, 3})
	same(t, []bool{k.Body[0].Guard.IsRegister(), args[1].IsRegister()}, []bool{true, false})
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\x7fELF":                                        "line 1, column 1: this is not PTX",
		header + ".entry k() {\n ret;":                   "line 5, column 6: expected an instruction or \"}\", but the text ends",
		header + ".entry k() { mov.b32 a b; }":           `line 4, column 24: expected ";", found "b"`,
		header + ".entry k() { a: a: }":                  "the label a is already on line 4",
		header + ".entry k() {} .entry k() {}":           "k is already defined",
		header + ".global .f33 x;":                       ".f33 is not a type",
		header + ".global .b8 x[1] = {1, 2};":            "more initial values",
		header + ".global .b8 x[99999999][99999999];":    "x is too large",
		header + ".global .b8 x = 1/0;":                  "division by zero",
		header + ".entry k()" + strings.Repeat("{", 999): "ULPLAB_MAX_NESTING",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse(text)
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 {
				t.Fatalf("an error without a position: %v", err)
			}
			return
		}
		for _, v := range m.Variables {
			for _, in := range v.Init {
				if (in.Index+1)*v.Type.Size() > v.Size() {
					t.Fatalf("%s is initialised past its end", v.Name)
				}
			}
		}
	})
}

// BenchmarkParse shows a rate that does not fall as the text grows.
func BenchmarkParse(b *testing.B) {
	for _, lines := range []int{1e4, 1e6} {
		text := header + ".entry k() { .reg .b32 %r<9>;\n" + strings.Repeat("\t.loc 1 2 3\n\tmad.lo.s32 \t%r1, %r2, %r3, 17;\n", lines) + "}"
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
