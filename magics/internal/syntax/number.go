package syntax

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
)

// maxDigits keeps the quadratic reading of an integer quick.
const maxDigits = 100_000

func number(t token) Node {
	text := strings.ToLower(t.text)
	hex := strings.HasPrefix(text, "0x")
	switch {
	case len(text) > maxDigits:
		panic(errorf(t.Span, "a number is written with over %d digits; compute it instead", maxDigits))
	case strings.HasSuffix(text, "j"):
		panic(errorf(t.Span, "complex numbers are not part of the cell language; keep the two parts in a tuple"))
	case !hex && strings.HasSuffix(text, "f"):
		panic(errorf(t.Span, "a number takes no suffix; write f32(%.40s)", strings.TrimSuffix(text, "f")))
	case strings.Contains(text, ".") || hex && strings.Contains(text, "p") || !hex && strings.Contains(text, "e"):
		if hex && !strings.Contains(text, "p") {
			text += "p0"
		}
		if _, err := strconv.ParseFloat(text, 64); !errors.Is(err, strconv.ErrSyntax) {
			return &Float{t.Span, strings.ReplaceAll(text, "_", "")}
		}
	case len(text) > 1 && text[0] == '0' && (isDigit(rune(text[1])) || text[1] == '_') && strings.Trim(text, "0_") != "":
		panic(errorf(t.Span, "an integer cannot start with 0; drop it, or write 0o for octal"))
	default:
		if n, ok := new(big.Int).SetString(text, 0); ok {
			return &Const{t.Span, n}
		}
	}
	panic(errorf(t.Span, "%.40s is not a number; write one such as 12, 0x1f, 1.5e-3 or 0x1.8p3, and * to multiply", t.text))
}
