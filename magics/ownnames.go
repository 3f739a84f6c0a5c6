package magics

import (
	"regexp"
	"slices"

	"ulplab/inspector/view"
	"ulplab/numeric"
)

// withOwnNames makes a view call each custom format by the variable that holds it. Files and JSON keep the full name,
// which means the same in any notebook.
func (s *Shell) withOwnNames(doc view.Doc, line string) view.Doc {
	var notes []view.Block
	for _, own := range s.ownNames(line) {
		f := own.format
		full, found := wholeWord(f.String()), false
		doc = doc.Reworded(func(text string) string {
			found = found || full.MatchString(text)
			return full.ReplaceAllString(text, "${1}"+own.name+"${2}")
		})
		if found {
			notes = append(notes, view.Notef(view.Muted, "%s has %d exponent and %d fraction bits. Its full name is %v.", view.Code(own.name), f.ExpBits(), f.FracBits(), f))
		}
	}
	doc.Add(notes...)
	return doc
}

// An ownName is a variable that holds a custom format.
type ownName struct {
	name   string
	format numeric.Format
}

// ownNames returns one variable for each custom format. Of several, one that the line mentions is preferred.
func (s *Shell) ownNames(line string) (chosen []ownName) {
	var mentioned, others []ownName
	for _, name := range s.interp.Globals() {
		v, _ := s.interp.Get(name)
		switch f, isFormat := v.(numeric.Format); {
		case !isFormat || f.Names() != nil:
		case wholeWord(name).MatchString(line):
			mentioned = append(mentioned, ownName{name, f})
		default:
			others = append(others, ownName{name, f})
		}
	}
	for _, own := range slices.Concat(mentioned, others) {
		if !slices.ContainsFunc(chosen, func(earlier ownName) bool { return earlier.format == own.format }) {
			chosen = append(chosen, own)
		}
	}
	return chosen
}

// wholeWord matches a word and its neighbours, unless it is part of a longer name, a path or a plan's setting.
func wholeWord(word string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\pL\d_=/])` + regexp.QuoteMeta(word) + `($|[^\pL\d_./]|\.(?:$|\s))`)
}
