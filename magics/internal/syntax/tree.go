// Package syntax parses the cell language, a subset of Python, into a tree.
//
// A scanner makes all the tokens first, and a recursive-descent parser reads
// them. Both stop by panicking with an *[Error], which the entry points return.
package syntax

import (
	"strings"
	"unicode/utf8"
)

// A Span is a range of bytes in the source.
type Span struct{ Start, End int }

// Where returns the span itself, which makes a Node of all that embeds one.
func (s Span) Where() Span { return s }

// Locate returns the line and column of a span's start, counted from 1, and
// the text of that line.
func (s Span) Locate(source string) (line, column int, text string) {
	before := source[:min(s.Start, len(source))]
	start := strings.LastIndexByte(before, '\n') + 1
	text, _, _ = strings.Cut(source[start:], "\n")
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[start:]) + 1, strings.TrimSuffix(text, "\r")
}

// An Error is a fault in the source.
type Error struct {
	Span
	Message    string
	Incomplete bool // more lines could mend it
}

func (e *Error) Error() string { return e.Message }

// A Node is an expression or a statement. An expression may stand as a statement.
type Node interface{ Where() Span }

// The expressions.
type (
	// Name is a variable.
	Name struct {
		Span
		Name string
	}
	// Const is None (nil), a bool, a *big.Int, a string or an Ellipsis.
	Const struct {
		Span
		Value any
	}
	// Float keeps its text, so that a format can round it once.
	Float struct {
		Span
		Text string
	}
	// FString joins Consts and Fields.
	FString struct {
		Span
		Parts []Node
	}
	// Field is {X!Conversion:Spec} in an f-string.
	Field struct {
		Span
		X          Node
		Conversion string
		Spec       Node // may be nil
	}
	// Display is a list, tuple, set or dict written out. A dict's items are
	// Pairs and Stars.
	Display struct {
		Span
		Kind  Collection
		Items []Node
	}
	// Pair is Key: Value.
	Pair struct {
		Span
		Key, Value Node
	}
	// Comprehension builds a collection; of kind Tuple it is a generator.
	Comprehension struct {
		Span
		Kind    Collection
		Item    Node
		Clauses []Clause
	}
	// Unary is -X, +X, ~X or not X.
	Unary struct {
		Span
		Op string
		X  Node
	}
	// Binary is X Op Y, "and" and "or" included.
	Binary struct {
		Span
		Op   string
		X, Y Node
	}
	// Compare is a chain of comparisons, with one more operand than Ops.
	Compare struct {
		Span
		Ops      []string
		Operands []Node
	}
	// Cond is Then if Test else Else.
	Cond struct {
		Span
		Test, Then, Else Node
	}
	// Call is Fn(Args). An argument may be a Star or a Keyword.
	Call struct {
		Span
		Fn   Node
		Args []Node
	}
	// Keyword is Name=Value in a call.
	Keyword struct {
		Span
		Name  string
		Value Node
	}
	// Star is *X, or **X if Double.
	Star struct {
		Span
		X      Node
		Double bool
	}
	// Attr is X.Name.
	Attr struct {
		Span
		X    Node
		Name string
	}
	// Index is X[Key].
	Index struct {
		Span
		X, Key Node
	}
	// Slice is start:stop:step; an absent part is None.
	Slice struct {
		Span
		Parts [3]Node
	}
	// Walrus is Target := Value.
	Walrus struct {
		Span
		Target *Name
		Value  Node
	}
	// Func is a lambda, or what a def assigns to its name.
	Func struct {
		Span
		Name, Doc string
		Header    Span // the parameters, with their brackets in a def
		Params    []Param
		Body      []Node
		Bound     []string          // the names that the body assigns
		Outer     map[string]string // names declared "global" or "nonlocal"
	}
	// Magic is %Name Args, to the end of the line.
	Magic struct {
		Span
		Name, Args string
		Kept       bool // its result is assigned or returned
	}
)

// Ellipsis is the value of "...", which stands for a part that is left out.
type Ellipsis struct{}

// TypeName returns what a user calls its type.
func (Ellipsis) TypeName() string { return "ellipsis" }
func (Ellipsis) String() string   { return "Ellipsis" }

// A Collection is the kind of value that brackets build.
type Collection int

// The collections.
const (
	Tuple Collection = iota
	List
	Set
	Dict
)

// A Clause is "for Target in Over", and the conditions after it.
type Clause struct {
	Target, Over Node
	Ifs          []Node
}

// A Param is a parameter of a function.
type Param struct {
	Name    string
	Kind    ParamKind
	Default Node // may be nil
}

// A ParamKind says how a parameter takes its argument.
type ParamKind int

// The kinds of parameter, in the order in which they are declared.
const (
	Positional  ParamKind = iota // by position or by name
	Rest                         // *args
	KeywordOnly                  // after a *
	Keywords                     // **kwargs
)

// The statements.
type (
	// Assign gives Value to each of Targets.
	Assign struct {
		Span
		Targets []Node
		Value   Node
	}
	// Update is Target Op= Value.
	Update struct {
		Span
		Op            string
		Target, Value Node
	}
	// If holds an elif as an If in Else.
	If struct {
		Span
		Test       Node
		Then, Else []Node
	}
	// Loop is a for loop, or without a Target a while loop that tests Over.
	Loop struct {
		Span
		Target, Over Node
		Body, Else   []Node
	}
	// With runs Body under each of Items.
	With struct {
		Span
		Items, Body []Node
	}
	// Jump is pass, break, continue, return or raise.
	Jump struct {
		Span
		Word  string
		Value Node // may be nil
	}
	// Assert fails with Message, which may be nil, unless Test holds.
	Assert struct {
		Span
		Test, Message Node
	}
	// Del removes variables and items.
	Del struct {
		Span
		Target Node
	}
	// Import binds modules, or the members of the module From.
	Import struct {
		Span
		From      string
		Names, As []string
	}
)
