package inspector

import (
	"fmt"
	"math"
	"strings"

	"ulplab/inspector/view"
)

// either chooses between two words, or two of anything.
func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// capitalized starts one of our own phrases with a capital.
func capitalized(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// clipped keeps a user's text to a length that suits a label.
func clipped(text string, room int) string {
	if runes := []rune(text); len(runes) > room {
		return string(runes[:room-1]) + "…"
	}
	return text
}

// codeName shows a user's name for something, or an expression, at a length that suits a sentence.
func codeName(name string) view.Text { return view.Code(clipped(name, 60)) }

// andList joins words as prose does: "a, b and c".
func andList(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// firstFew cuts a list short, with an ellipsis for the rest.
func firstFew(words []string, most int) []string {
	if len(words) > most {
		return append(words[:most:most], "…")
	}
	return words
}

// spaced makes words of a name from JSON, such as kernel_only.
func spaced[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

func commaList(xs []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(xs), "[]"), " ", ", ")
}

// someNames lists a few names, or counts many.
func someNames(names []string, noun string) view.Text {
	if len(names) > 3 {
		return view.Of(view.Count(len(names), noun))
	}
	var t view.Text
	for i, name := range names {
		t = view.Join(t, separator(i, len(names)), codeName(name))
	}
	return t
}

// separator is what comes before item i of n in prose.
func separator(i, n int) string {
	if i == 0 {
		return ""
	}
	return either(i == n-1, " and ", ", ")
}

// percentText spells a percentage, and never rounds some to none, nor most to all.
func percentText(percent float64) string {
	switch {
	case percent == 0 || percent == 100:
		return fmt.Sprintf("%.0f%%", percent)
	case percent < 0.005:
		return "<0.01%"
	}
	return fmt.Sprintf("%.2f%%", min(percent, 99.99))
}

// share spells a fraction as a percentage, with as many decimals as tell it from all or nothing.
func share(x float64) string {
	decimals := 0
	if least := min(x, 1-x); least > 0 {
		decimals = max(1, int(-math.Log10(least))-1)
	}
	return fmt.Sprintf("%.*f%%", decimals, 100*x)
}

func apartText(ulps *uint64) string {
	if ulps == nil {
		return "a NaN"
	}
	return view.Count(*ulps, "ULP") + " apart"
}

// shortDigest cuts a SHA-256 or a commit to what the eye can compare, and leaves other text alone.
func shortDigest(text string) string {
	if (len(text) == 64 || len(text) == 40) && strings.Trim(text, "0123456789abcdef") == "" {
		return text[:16] + "…"
	}
	return text
}
