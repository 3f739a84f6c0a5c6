package magics

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"ulplab/inspector"
	"ulplab/inspector/render"
	"ulplab/inspector/view"
	"ulplab/internal/limit"
	"ulplab/kernel"
	"ulplab/magics/lang"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
	"ulplab/numeric/tensor"
)

// glance bounds the work done for a tooltip or a menu, which nobody can interrupt.
const glance = 300 * time.Millisecond

// Inspect explains the flag, variable, function or file under the cursor, or
// else the call or the magic that the cursor is in.
func (s *Shell) Inspect(code string, cursor int) kernel.Data {
	inWord := func(r rune) bool { return isNameRune(r) && r != '.' || r == '%' }
	end := len(code) - len(strings.TrimLeftFunc(code[cursor:], inWord))
	p := positionAt(code, end)
	if p.magic != nil && p.args != "" {
		if flag := p.flagAt(code[end:]); flag != nil {
			return render.Forms(view.New(view.Plain, "%s: %s", view.Code(flagUsage(flag)), meaning(flag.Value)), nil)
		}
	}
	if p.magic == nil || p.args != "" {
		if doc, ok := describeFile(code, cursor); ok {
			return render.Forms(doc, nil)
		}
		call, _ := openCall(p.line)
		for _, name := range []string{p.line[len(strings.TrimRightFunc(p.line, isNameRune)):], call} {
			if doc, ok := s.describe(name); ok {
				return render.Forms(doc, nil)
			}
		}
	}
	if p.magic != nil {
		return render.Forms(p.magic.help(false), nil)
	}
	return nil
}

// flagAt returns the flag that the cursor is on. The code after the cursor may hold the rest of it.
func (p position) flagAt(after string) *kong.Flag {
	rest := after[:len(after)-len(strings.TrimLeftFunc(after, func(r rune) bool { return isNameRune(r) || r == '-' }))]
	words, _ := splitWords(p.args + rest)
	if len(words) == 0 || strings.HasSuffix(p.args+rest, " ") {
		return nil
	}
	node, _ := p.magic.locate(words)
	flag, _, _ := findFlag(node, words[len(words)-1])
	return flag
}

func describeFile(code string, cursor int) (view.Doc, bool) {
	const bounds = " \t\n\"'(),=:"
	path := code[strings.LastIndexAny(code[:cursor], bounds)+1 : cursor+strings.IndexAny(code[cursor:]+" ", bounds)]
	info, err := os.Stat(path)
	if err != nil || info.IsDir() || filepath.Ext(path) == "" {
		return view.Doc{}, false
	}
	return view.New(view.Plain, "%s is a file of %s.", view.Code(path), limit.Bytes(float64(info.Size()))), true
}

// lookup finds the value of a name or a chain of attributes. It calls nothing of the user's.
func (s *Shell) lookup(dotted string) (lang.Value, bool) {
	if strings.TrimFunc(dotted, isNameRune) != "" || strings.IndexAny(dotted, "0123456789.") == 0 {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), glance)
	defer cancel()
	v, err := s.interp.Eval(ctx, dotted)
	return v, err == nil
}

// describe says what a variable, a builtin or an attribute is.
func (s *Shell) describe(dotted string) (view.Doc, bool) {
	v, ok := s.lookup(dotted)
	if !ok {
		return view.Doc{}, false
	}
	switch v := v.(type) {
	case numeric.Format:
		return inspector.Format(v), true
	case numeric.Number:
		return inspector.Number(v), true
	}
	if signature, text := s.interp.Doc(v); signature != "" {
		return view.Doc{Headline: view.Code(signature), Blocks: paragraphs(text)}, true
	}
	return view.New(view.Plain, "%s is the %s %s", view.Code(dotted), lang.TypeName(v), view.Code(brief(v))), true
}

// brief gives a value in part of a line.
func brief(v lang.Value) string {
	const width = 72
	switch array := v.(type) {
	case *matrix.Matrix:
		return array.String()
	case *tensor.Tensor:
		return array.String()
	}
	text := strings.ReplaceAll(lang.Repr(v), "\n", " ")
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}
