package render

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"ulplab/inspector/view"
)

// These few patterns stand in for chroma's lexers, whose package adds 5 ms and
// 3 MB to every start of the kernel. Each matches, within a line, a comment, a
// string, a keyword or a number.
var grammars = sync.OnceValue(func() map[string]*regexp.Regexp {
	grammar := func(comment, keyword string) *regexp.Regexp {
		return regexp.MustCompile(`(` + comment + `)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(` + keyword + `)|(\b\d[\w.]*(?:[eEpP][-+]\d+)?)`)
	}
	words := func(list string) string { return `\b(?:` + strings.ReplaceAll(list, " ", "|") + `)\b` }
	const slashes = `//.*|/\*.*?(?:\*/|$)`
	c := grammar(slashes, `^\s*#\s*\w+|\b__\w+__\b|`+words("auto bool break case char const constexpr continue default do double else enum extern "+
		"float for half if inline int long namespace return short signed size_t sizeof static struct switch template typedef typename "+
		"unsigned using void volatile while"))
	assembly := grammar(slashes, `^\s*(?:@!?%?\w+\s+)?[A-Za-z.][\w.:]*`)
	python := grammar(`#.*`, `%%?[a-z]{2,}\b|`+words("and assert break continue def elif else False for if in is lambda None not or pass return True while with"))
	return map[string]*regexp.Regexp{"python": python, "c": c, "cpp": c, "cuda": c, "ptx": assembly, "sass": assembly}
})

var tokenTones = [...]view.Tone{view.Muted, view.Category(2), view.Category(4), view.Category(1)}

// highlight colours the text of a listing that has no style of its own.
func highlight(l view.Listing) view.Listing {
	l.Lines = slices.Clone(l.Lines)
	grammar := grammars()[l.Language]
	for i := range l.Lines {
		line := &l.Lines[i]
		if l.Language == "diff" && line.Tone == view.Plain {
			first, _, _ := strings.Cut(line.Text.String(), " ")
			line.Tone = map[string]view.Tone{"+": view.Good, "-": view.Bad, "@": view.Info}[first[:min(len(first), 1)]]
		}
		if grammar == nil {
			continue
		}
		var spans []view.Span
		for _, s := range line.Text.Spans {
			if s.Tone == view.Plain && !s.Bold && !s.Mark {
				spans = append(spans, tokens(grammar, s.Text)...)
			} else {
				spans = append(spans, s)
			}
		}
		line.Text.Spans = spans
	}
	return l
}

func tokens(grammar *regexp.Regexp, text string) (spans []view.Span) {
	done := 0
	for _, m := range grammar.FindAllStringSubmatchIndex(text, -1) {
		for group, tone := range tokenTones {
			if m[2*group+2] >= 0 {
				spans = append(spans, view.Span{Text: text[done:m[0]]}, view.Span{Text: text[m[0]:m[1]], Tone: tone})
			}
		}
		done = m[1]
	}
	return append(spans, view.Span{Text: text[done:]})
}
