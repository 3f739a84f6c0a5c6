package kernel

import (
	"encoding/json"
	"unicode/utf8"
)

func (s *server) info() object {
	return object{
		"protocol_version":       protocolVersion,
		"implementation":         s.Name,
		"implementation_version": s.Version,
		"language_info":          s.Language,
		"banner":                 s.Banner,
		"help_links":             []any{},
		"debugger":               false,
		"supported_features":     []string{},
	}
}

// A cursorQuery asks about a place in code.
type cursorQuery struct {
	Code   string
	Cursor *int `json:"cursor_pos"` // in code points; the end if absent
}

// offset returns the cursor in bytes.
func (q cursorQuery) offset() int {
	points := 0
	for offset := range q.Code {
		if q.Cursor != nil && points >= *q.Cursor {
			return offset
		}
		points++
	}
	return len(q.Code)
}

// points converts an offset in bytes to code points.
func (q cursorQuery) points(offset int) int {
	return utf8.RuneCountInString(q.Code[:runeStart(q.Code, offset)])
}

// runeStart returns the last boundary between runes that is not after offset.
func runeStart(text string, offset int) int {
	offset = min(max(offset, 0), len(text))
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

func (s *server) complete(q cursorQuery) object {
	c := s.engine.Complete(q.Code, q.offset())
	if len(c.Matches) == 0 {
		c.Start, c.End = q.offset(), q.offset()
	}
	start, end := q.points(c.Start), q.points(c.End)
	matches, types := []string{}, []object{}
	for _, m := range c.Matches {
		matches = append(matches, m.Text)
		types = append(types, object{"start": start, "end": end, "text": m.Text, "type": m.Kind, "signature": m.Detail})
	}
	return object{
		"matches": matches, "cursor_start": start, "cursor_end": end,
		"metadata": object{"_jupyter_types_experimental": types},
	}
}

func (s *server) inspect(q cursorQuery) object {
	help := s.engine.Inspect(q.Code, q.offset())
	reply := Display{Data: help}.content()
	reply["data"] = json.RawMessage(marshal(reply["data"])) // here, where a panic is caught
	reply["found"] = len(help) > 0
	return reply
}

func (s *server) isComplete(q struct{ Code string }) object {
	status, indent := s.engine.IsComplete(q.Code)
	if status == "incomplete" {
		return object{"status": status, "indent": indent}
	}
	return object{"status": status}
}

// refuseComm closes a comm at once, as the protocol asks when its target is unknown.
func (s *server) refuseComm(r *request) {
	var comm struct {
		ID string `json:"comm_id"`
	}
	if json.Unmarshal(r.content, &comm) == nil {
		s.iopub.publish(r.message, "comm_close", marshal(object{"comm_id": comm.ID, "data": object{}}))
	}
}
