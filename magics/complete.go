package magics

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/alecthomas/kong"

	"ulplab/kernel"
	"ulplab/numeric"
	"ulplab/numeric/gen"
	"ulplab/splitk"
)

// vocabulary returns the words for an argument with the tag complete:"name".
func (s *Shell) vocabulary(name string) []string {
	switch name {
	case "formats":
		return stringsOf(numeric.Formats())
	case "modes":
		return stringsOf(numeric.Modes())
	case "kernels":
		return kernelNames()
	case "devices":
		return []string{"auto", "gpu", "emulator"}
	case "profiles":
		return splitk.ProfileNames()
	case "fixtures":
		return slices.Concat(gen.PairNames(), gen.VectorNames())
	case "variables":
		return s.interp.Globals()
	case "formats and variables":
		return slices.Concat(s.vocabulary("formats"), s.interp.Globals())
	case "topics":
		return slices.Concat(topics(), s.interp.Builtins())
	}
	return nil
}

func stringsOf[T interface{ String() string }](values []T) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return texts
}

var magicLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:%time\s+)?(?:[\pL\w, ]+=\s*)?(%%?\w*)(\s.*)?$`)
})

// A position is what stands on a line before the cursor.
type position struct {
	line  string
	name  string // of the magic that the line calls, if any
	args  string // what follows that name
	magic *grammar
}

func positionAt(code string, cursor int) position {
	p := position{line: code[strings.LastIndexByte(code[:cursor], '\n')+1 : cursor]}
	if m := magicLine().FindStringSubmatch(p.line); m != nil {
		p.name, p.args = m[1], m[2]
		if found, err := findMagic(p.name); err == nil {
			p.magic = newGrammar(found)
		}
	}
	return p
}

// Complete proposes magics, flags and their values, variables, attributes and file names.
func (s *Shell) Complete(code string, cursor int) kernel.Completion {
	var typed string
	var matches []kernel.Match
	switch p := positionAt(code, cursor); {
	case p.name != "" && p.args == "":
		typed = p.name
		for _, m := range allMagics() {
			matches = append(matches, kernel.Match{Text: m.name, Kind: "magic", Detail: m.summary})
		}
	case p.magic != nil:
		typed, matches = s.completeArgument(p)
	default:
		typed, matches = s.completeCode(p.line)
	}
	matches = slices.DeleteFunc(matches, func(m kernel.Match) bool { return !strings.HasPrefix(m.Text, typed) })
	slices.SortStableFunc(matches, func(a, b kernel.Match) int { return strings.Compare(a.Text, b.Text) })
	matches = slices.CompactFunc(matches, func(a, b kernel.Match) bool { return a.Text == b.Text })
	return kernel.Completion{Matches: matches, Start: cursor - len(typed), End: cursor}
}

// locate follows the finished words of a magic's line. It returns the
// subcommand that they reach, and what the next word will be read as.
func (g *grammar) locate(words []word) (node *kong.Node, next *kong.Value) {
	node, operands := g.root, 0
	for i := 0; i < len(words); i++ {
		switch flag, _, hasValue := findFlag(node, words[i]); {
		case flag != nil && (hasValue || flag.IsBool()):
		case flag != nil && i+1 == len(words):
			return node, flag.Value
		case flag != nil:
			i++
		case operands == 0 && findChild(node, words[i].text) != nil:
			node = findChild(node, words[i].text)
		default:
			operands++
		}
	}
	return node, positional(node, operands)
}

func (s *Shell) completeArgument(p position) (typed string, matches []kernel.Match) {
	words, err := splitWords(p.args)
	if last := len(words) - 1; last >= 0 && (err != nil || !strings.HasSuffix(p.args, " ")) {
		typed, words = p.args[words[last].start:], words[:last]
	}
	node, target := p.magic.locate(words)
	if flag, value, hasValue := findFlag(node, word{text: typed}); hasValue && flag != nil {
		typed, target = value, flag.Value
	} else if strings.HasPrefix(typed, "--") || typed == "-" || typed == "" && target == nil && len(node.Children) == 0 {
		for _, f := range flagsOf(node) {
			if !f.Hidden {
				matches = append(matches, kernel.Match{Text: "--" + f.Name, Kind: "param", Detail: f.Help})
			}
		}
		return typed, matches
	}
	if target == nil || target.Flag == nil {
		matches = matchAll("keyword", childNames(node))
	}
	if target == nil {
		return typed, matches
	}
	if choices := s.choices(target); choices != nil {
		return typed[strings.LastIndexByte(typed, ',')+1:], append(matches, matchAll("keyword", choices)...)
	}
	if typed == "" || !isQuote(typed[0]) {
		matches = append(matches, completePath(typed)...)
	}
	name, names := s.completeCode(typed)
	if name != typed && (len(names) > 0 || strings.ContainsAny(typed, `("'[ `)) {
		return name, names
	}
	if elementType(target) == reflect.TypeFor[operand]() || p.magic.verbatim {
		matches = append(matches, names...)
	}
	return typed, matches
}

// choices returns the words that an argument can be, if they are known.
func (s *Shell) choices(v *kong.Value) []string {
	switch t := elementType(v); {
	case v.Enum != "":
		return choicesOf(v)
	case isFormat(t):
		return s.vocabulary("formats")
	case t == reflect.TypeFor[numeric.Mode]():
		return s.vocabulary("modes")
	case v.Tag.Get("complete") == "kernels":
		return slices.Concat(s.vocabulary("kernels"), s.interp.Globals())
	}
	return s.vocabulary(v.Tag.Get("complete"))
}

// completeCode completes the name, the attribute or the string that line ends in.
func (s *Shell) completeCode(line string) (typed string, matches []kernel.Match) {
	if text, ok := openString(line); ok {
		if choices := s.stringChoices(line[:len(line)-len(text)-1]); choices != nil {
			return text, matchAll("keyword", choices)
		}
		return text, completePath(text)
	}
	dotted := line[len(strings.TrimRightFunc(line, isNameRune)):]
	if dot := strings.LastIndexByte(dotted, '.'); dot >= 0 {
		if v, ok := s.lookup(dotted[:dot]); ok {
			matches = matchAll("instance", s.interp.AttrNames(v))
		}
		return dotted[dot+1:], matches
	}
	matches = matchAll("instance", s.interp.Globals())
	if dotted != "" {
		matches = slices.Concat(matches, matchAll("function", s.interp.Builtins()), matchAll("keyword", keywords()))
	}
	return dotted, matches
}

func keywords() []string {
	return strings.Fields("False None True and assert break continue def del elif else for from global if import in is lambda nonlocal not or pass return while with")
}

// stringChoices returns the names that a string can be, from the parameter or the call that it is for.
func (s *Shell) stringChoices(before string) []string {
	keywords := map[string]string{"format": "formats", "out": "formats", "rounding": "modes", "device": "devices", "profile": "profiles"}
	call, args := openCall(before)
	if kind := keywords[s.nextParameter(call, args)]; kind != "" {
		return s.vocabulary(kind)
	}
	call = call[strings.LastIndexByte(call, '.')+1:]
	if _, err := numeric.Lookup(call); err == nil && strings.HasSuffix(strings.TrimSpace(before), ",") {
		return s.vocabulary("modes")
	}
	calls := map[string]string{
		"matmul": "kernels", "sum": "kernels", "dot": "kernels", "fixture": "fixtures", "rounding": "modes",
		"Format": "formats", "to": "formats", "astype": "formats",
	}
	return s.vocabulary(calls[call])
}

// nextParameter returns the name of the parameter that follows some arguments of a call, or "" if it is not known.
func (s *Shell) nextParameter(call, args string) string {
	if name, isKeyword := strings.CutSuffix(args, "="); isKeyword {
		return name[len(strings.TrimRightFunc(name, isNameRune)):]
	}
	signature, _ := s.interp.Doc(s.interp.Builtin(call))
	_, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	parameters, place := splitCommas([]string{list}), len(splitCommas([]string{args}))-1
	if place >= len(parameters) {
		return ""
	}
	name, _, _ := strings.Cut(parameters[place], "=")
	return name
}

// openString returns the text of the string that line ends inside, if it does.
func openString(line string) (string, bool) {
	for {
		open := strings.IndexAny(line, `"'`)
		if open < 0 {
			return "", false
		}
		text, rest, closed := strings.Cut(line[open+1:], line[open:open+1])
		if !closed {
			return text, true
		}
		line = rest
	}
}

// openCall returns the name before the innermost parenthesis that line leaves open, and the text after it.
// If none is open, that text is the whole line.
func openCall(line string) (name, args string) {
	for i, depth := len(line)-1, 0; i >= 0; i-- {
		switch line[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth < 0 {
				return line[len(strings.TrimRightFunc(line[:i], isNameRune)):i], line[i+1:]
			}
		}
	}
	return "", line
}

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '.'
}

func completePath(typed string) (matches []kernel.Match) {
	dir, base := filepath.Split(typed)
	entries, _ := os.ReadDir(filepath.Join(dir, "."))
	for _, e := range entries {
		name := e.Name()
		if e.IsDir() {
			name += "/"
		}
		if strings.HasPrefix(name, base) && (name[0] != '.' || base != "") {
			matches = append(matches, kernel.Match{Text: dir + name, Kind: "path"})
		}
	}
	return matches
}

func matchAll(kind string, texts []string) []kernel.Match {
	matches := make([]kernel.Match, len(texts))
	for i, text := range texts {
		matches[i] = kernel.Match{Text: text, Kind: kind}
	}
	return matches
}
