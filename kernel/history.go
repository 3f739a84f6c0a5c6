package kernel

import (
	"regexp"
	"slices"
	"strings"
)

// The history serves a console's up arrow. It covers this session only, and is
// bounded so that a long session's memory stays flat.
const (
	thisSession     = 1
	maxHistory      = 1000
	maxHistoryEntry = 16 << 10
)

type entry struct {
	count         int
	input, output string
}

func (s *server) remember(e entry) {
	if len(e.input) > maxHistoryEntry {
		return
	}
	if len(e.output) > maxHistoryEntry {
		e.output = ""
	}
	s.history = append(s.history[max(len(s.history)+1-maxHistory, 0):], e)
}

type historyQuery struct {
	Access      string `json:"hist_access_type"`
	Output      bool
	Session     int
	Start, Stop int
	N           *int
	Pattern     string
	Unique      bool
}

func (s *server) recall(q historyQuery) object {
	wanted, seen := q.filter(), map[string]bool{}
	rows := []any{}
	for _, e := range slices.Backward(s.history) {
		if q.N != nil && q.Access != "range" && len(rows) >= *q.N {
			break
		}
		if !wanted(e) || q.Unique && seen[e.input] {
			continue
		}
		seen[e.input] = true
		var text any = e.input
		if q.Output {
			text = []string{e.input, e.output}
		}
		rows = append(rows, []any{thisSession, e.count, text})
	}
	slices.Reverse(rows)
	return object{"history": rows}
}

func (q historyQuery) filter() func(entry) bool {
	switch {
	case q.Access == "range":
		return func(e entry) bool {
			return (q.Session == 0 || q.Session == thisSession) && e.count >= q.Start && (q.Stop <= 0 || e.count < q.Stop)
		}
	case q.Access == "search" && q.Pattern != "":
		glob := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(q.Pattern))
		pattern, err := regexp.Compile("(?s)^" + glob + "$")
		return func(e entry) bool { return err == nil && pattern.MatchString(e.input) }
	}
	return func(entry) bool { return true }
}
