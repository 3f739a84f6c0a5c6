package report

import (
	"html/template"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// cellLanguage names the lexer for a code cell.
func cellLanguage(source string) string {
	if !strings.HasPrefix(source, "%%") {
		return "python"
	}
	if magic := strings.Fields(source)[0]; magic == "%%cuda" || magic == "%%c" || magic == "%%ptx" {
		return "c++"
	}
	return ""
}

// highlight marks up code. No lexer knows magics, so they are cut out first.
func highlight(source, language string) template.HTML {
	var b, code strings.Builder
	for line := range strings.Lines(source) {
		before, magic, ok := cutMagic(line)
		if !ok || language != "python" && b.Len()+code.Len() > 0 {
			code.WriteString(line)
			continue
		}
		tokens(&b, code.String()+before, language)
		code.Reset()
		span(&b, "magic", magic)
		span(&b, "", line[len(before)+len(magic):])
	}
	tokens(&b, code.String(), language)
	return template.HTML(b.String())
}

// cutMagic finds the name of the magic in a line such as "r = %compare a b".
func cutMagic(line string) (before, magic string, ok bool) {
	before, _, ok = strings.Cut(line, "%")
	if lead := strings.TrimSpace(before); !ok || lead != "" && !strings.HasSuffix(lead, "=") || strings.ContainsAny(lead, `#"'`) {
		return "", "", false
	}
	return before, strings.Fields(line[len(before):])[0], true
}

func tokens(b *strings.Builder, code, language string) {
	if lexer := lexers.Get(language); lexer != nil && code != "" {
		if list, err := chroma.Tokenise(chroma.Coalesce(lexer), &chroma.TokeniseOptions{State: "root"}, code); err == nil {
			for _, token := range list {
				text := token.Value[:min(len(token.Value), len(code))] // a lexer may add a line ending
				span(b, class(token.Type), text)
				code = code[len(text):]
			}
		}
	}
	span(b, "", code)
}

func class(t chroma.TokenType) string {
	switch {
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.CommentPreproc:
		return "keyword"
	case t.InCategory(chroma.Comment):
		return "comment"
	case t.InSubCategory(chroma.LiteralString):
		return "string"
	case t.InSubCategory(chroma.LiteralNumber):
		return "number"
	case t == chroma.NameFunction:
		return "name"
	}
	return ""
}

func span(b *strings.Builder, class, text string) {
	if class == "" {
		b.WriteString(template.HTMLEscapeString(text))
		return
	}
	b.WriteString(`<span class="` + class + `">` + template.HTMLEscapeString(text) + "</span>")
}
