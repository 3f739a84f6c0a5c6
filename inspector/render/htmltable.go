package render

import (
	"html"
	"strings"

	"ulplab/inspector/view"
)

// JupyterLab centres tables, stripes their rows, and pads, wraps and
// right-aligns their cells, so each of those is set here.
const (
	tableStart = `<div style="overflow:auto;margin:6px 0 10px"><table style="border-collapse:collapse;margin:0;table-layout:auto;`
	clearRow   = `<tr style="background:rgba(0,0,0,0)`
)

// longWord is the length past which a word may be broken to fit a column.
const longWord = 72

func (w *htmlWriter) fields(fields view.Fields) {
	if len(fields) == 0 {
		return
	}
	w.WriteString(tableStart + `font-size:.95em">`)
	for _, f := range fields {
		w.printf(clearRow+`"><td style="text-align:left;vertical-align:top;padding:2px 16px 2px 0;opacity:.7;white-space:pre">%s</td>`+
			`<td style="text-align:left;padding:2px 0;overflow-wrap:anywhere">`, html.EscapeString(f.Name))
		w.text(f.Value)
		w.WriteString("</td></tr>\n")
	}
	w.WriteString("</table></div>")
}

func (w *htmlWriter) table(t view.Table) {
	w.title(t.Title)
	if t.Grid {
		w.grid(t)
		return
	}
	right := rightAligned(t)
	align := map[bool]string{false: "left", true: "right"}
	w.WriteString(tableStart + `font-size:.95em">`)
	if len(t.Columns) > 0 {
		w.WriteString(clearRow + `;border-bottom:2px solid rgba(128,128,128,.45)">`)
		for j, name := range t.Columns {
			w.printf(`<th style="text-align:%s;padding:4px 9px;vertical-align:bottom">%s</th>`, align[right[j]], html.EscapeString(name))
		}
		w.WriteString("</tr>\n")
	}
	for _, row := range t.Rows {
		w.WriteString(clearRow + ";border-bottom:" + hairline + `">`)
		for j, cell := range row {
			w.cell(cell, "text-align:"+align[right[j]]+";padding:4px 9px"+wrapping(cell), false)
		}
		w.WriteString("</tr>\n")
	}
	w.WriteString("</table></div>")
}

// wrapping keeps a short cell on one line, and lets a very long word break.
func wrapping(cell view.Text) string {
	text := cell.String()
	for word := range strings.FieldsSeq(text) {
		if len(word) > longWord {
			return ";word-break:break-all"
		}
	}
	if len(text) <= 28 && strings.ContainsAny(text, " -") {
		return ";white-space:nowrap"
	}
	return ""
}

func (w *htmlWriter) grid(t view.Table) {
	const label = `<th style="padding:2px 7px;font-weight:400;opacity:.6;white-space:pre;text-align:right"%s>`
	w.WriteString(tableStart + mono + `;font-size:.87em;text-align:right">`)
	if len(t.Columns) > 0 {
		w.WriteString(clearRow + `">`)
		for _, name := range t.Columns {
			w.printf(label+"%s</th>", "", html.EscapeString(name))
		}
		w.WriteString("</tr>\n")
	}
	for _, row := range t.Rows {
		w.WriteString(clearRow + `">`)
		for j, cell := range row {
			if j == 0 {
				w.printf(label, hover(cell))
				w.spans(cell.Spans, true)
				w.WriteString("</th>")
			} else {
				w.cell(cell, "padding:3px 7px;white-space:pre;border:"+hairline, true)
			}
		}
		w.WriteString("</tr>\n")
	}
	w.WriteString("</table></div>")
}

func (w *htmlWriter) cell(t view.Text, style string, inCode bool) {
	if t.Fill != view.Plain {
		style += ";background:" + cssTint(t.Fill, 20)
	}
	w.printf(`<td%s style="%s">`, hover(t), style)
	w.spans(t.Spans, inCode)
	w.WriteString("</td>")
}
