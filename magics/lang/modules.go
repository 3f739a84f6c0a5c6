package lang

import (
	"maps"
	"slices"
	"strings"

	"ulplab/magics/internal/syntax"
)

// A module is what import binds.
type module struct {
	name    string
	members map[string]Value
}

func (m *module) TypeName() string    { return "module" }
func (m *module) String() string      { return "<module '" + m.name + "'>" }
func (m *module) AttrNames() []string { return slices.Sorted(maps.Keys(m.members)) }

func (m *module) Attr(name string) (any, error) { return m.members[name], nil }

func (c *compiler) imports(s *syntax.Import) stmt {
	in := c.in
	return func(fr *frame) flow {
		fr.at = s.Span
		for i, name := range s.Names {
			switch {
			case s.From == "":
				c.store(s.As[i])(fr, in.module(name))
			case name == "*":
				for name, v := range in.module(s.From).members {
					c.store(name)(fr, v)
				}
			default:
				c.store(s.As[i])(fr, in.attr(in.module(s.From), name))
			}
		}
		return onward
	}
}

func (in *Interp) module(name string) *module {
	switch name {
	case "math":
		return in.math
	case "fractions":
		return &module{name, map[string]Value{"Fraction": in.builtins["Fraction"]}}
	}
	top, _, _ := strings.Cut(name, ".")
	remedy := leftOut(top)
	if remedy == "" {
		remedy = "only math and fractions can be imported; %help lists what is built in"
	}
	panic(failure(importError, "cannot import %s, since the cell language is not Python; %s", name, remedy))
}
