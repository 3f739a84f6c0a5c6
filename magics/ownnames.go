package magics

import (
	"regexp"
	"slices"

	"ulplab/inspector/view"
	"ulplab/numeric"
)

// withOwnNames makes a view call each custom format by the variable that holds it. Of several such variables, one
// that the line mentions is preferred. Files and JSON keep the full name, which means the same in any notebook.
func (s *Shell) withOwnNames(doc view.Doc, line string) view.Doc {
	var mentioned, others []string
	for _, name := range s.interp.Globals() {
		v, _ := s.interp.Get(name)
		if f, ok := v.(numeric.Format); !ok || f.Names() != nil {
			continue
		}
		if wholeWord(name).MatchString(line) {
			mentioned = append(mentioned, name)
		} else {
			others = append(others, name)
		}
	}
	var notes []view.Block
	var named []numeric.Format
	for _, name := range slices.Concat(mentioned, others) {
		v, _ := s.interp.Get(name)
		f := v.(numeric.Format)
		if slices.Contains(named, f) {
			continue
		}
		named = append(named, f)
		full, found := wholeWord(f.String()), false
		doc = doc.Reworded(func(text string) string {
			found = found || full.MatchString(text)
			return full.ReplaceAllString(text, "${1}"+name+"${2}")
		})
		if found {
			notes = append(notes, view.Notef(view.Muted, "%s has %d exponent and %d fraction bits. Its full name is %v.", view.Code(name), f.ExpBits(), f.FracBits(), f))
		}
	}
	doc.Add(notes...)
	return doc
}

// wholeWord matches a word and its neighbours, unless it is part of a longer name, a path or a plan's setting.
func wholeWord(word string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\pL\d_=/])` + regexp.QuoteMeta(word) + `($|[^\pL\d_./]|\.(?:$|\s))`)
}
