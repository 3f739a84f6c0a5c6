package figure

import (
	"image"
	"image/color"
	"math"
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"ulplab/inspector/view"
)

// A pen draws on a canvas in pixels from its top left corner.
type pen struct {
	vg.Canvas
	height float64
}

type point struct{ x, y float64 }

type rect struct{ x, y, w, h float64 }

func (r rect) corners() []point {
	return []point{{r.x, r.y}, {r.x + r.w, r.y}, {r.x + r.w, r.y + r.h}, {r.x, r.y + r.h}}
}

func (p pen) at(q point) vg.Point { return vg.Point{X: vg.Length(q.x), Y: vg.Length(p.height - q.y)} }

func (p pen) through(points []point) vg.Path {
	path := make(vg.Path, 0, len(points)+1)
	for i, q := range points {
		if i == 0 {
			path.Move(p.at(q))
		} else {
			path.Line(p.at(q))
		}
	}
	return path
}

func (p pen) polygon(points []point) vg.Path {
	path := p.through(points)
	path.Close()
	return path
}

func (p pen) circle(centre point, radius float64) vg.Path {
	path := p.through([]point{{centre.x + radius, centre.y}})
	path.Arc(p.at(centre), vg.Length(radius), 0, 2*math.Pi)
	path.Close()
	return path
}

type line struct {
	color  color.NRGBA
	width  float64
	dashed bool
}

func (p pen) stroke(l line, path vg.Path) {
	p.SetColor(l.color)
	p.SetLineWidth(vg.Length(l.width))
	if l.dashed {
		p.SetLineDash([]vg.Length{5, 4}, 0)
		defer p.SetLineDash(nil, 0)
	}
	p.Stroke(path)
}

func (p pen) line(l line, points ...point) { p.stroke(l, p.through(points)) }

func (p pen) fill(c color.NRGBA, path vg.Path) {
	p.SetColor(c)
	p.Fill(path)
}

func (p pen) box(c color.NRGBA, r rect) { p.fill(c, p.polygon(r.corners())) }

func (p pen) image(r rect, img image.Image) {
	p.DrawImage(vg.Rectangle{Min: p.at(point{r.x, r.y + r.h}), Max: p.at(point{r.x + r.w, r.y})}, img)
}

// Series differ by the shape of their markers as well as by colour. The first is round.
var markers = [...][]point{
	nil,
	{{-.9, -.9}, {.9, -.9}, {.9, .9}, {-.9, .9}},
	{{0, -1.3}, {1.2, .9}, {-1.2, .9}},
	{{0, -1.3}, {1.3, 0}, {0, 1.3}, {-1.3, 0}},
	{{0, 1.3}, {-1.2, -.9}, {1.2, -.9}},
	{{1.3, 0}, {-.9, 1.2}, {-.9, -1.2}},
	{{-1.3, 0}, {.9, -1.2}, {.9, 1.2}},
}

func (p pen) marker(c color.NRGBA, shape int, at point, radius float64) {
	var outline []point
	for _, q := range markers[shape%len(markers)] {
		outline = append(outline, point{at.x + q.x*radius, at.y + q.y*radius})
	}
	if outline == nil {
		p.fill(c, p.circle(at, radius))
	} else {
		p.fill(c, p.polygon(outline))
	}
}

func face(l view.Label) font.Face {
	f := font.Font{Typeface: "Liberation", Variant: "Sans"}
	if l.Code {
		f.Variant = "Mono"
	}
	if l.Bold {
		f.Weight = xfont.WeightBold
	}
	if !(l.Size > 0) {
		l.Size = 12
	}
	return font.DefaultCache.Lookup(f, vg.Length(min(l.Size, 200)))
}

// measure is the width of a label's longest line.
func measure(l view.Label) (width float64) {
	f := face(l)
	for text := range strings.SplitSeq(l.Text, "\n") {
		width = max(width, textWidth(f, text))
	}
	return width
}

func (p pen) label(l view.Label) { p.write(Color(l.Tone), l) }

func (p pen) write(c color.NRGBA, l view.Label) {
	if l.Text == "" {
		return
	}
	f := face(l)
	size := float64(f.Font.Size)
	lines := strings.Split(l.Text, "\n")
	p.SetColor(c)
	for i, text := range lines {
		at := point{l.X, l.Y + size*(0.35+1.25*(float64(i)-float64(len(lines)-1)/2))}
		switch l.Anchor {
		case view.Middle:
			at.x -= textWidth(f, text) / 2
		case view.End:
			at.x -= textWidth(f, text)
		}
		p.FillString(f, p.at(at), text)
	}
}

// titleHeight is the room that title takes.
const titleHeight = 26

func (p pen) title(text string, width float64) {
	l := view.Label{X: 2, Y: 11, Text: shorten(text, 160), Anchor: view.Start, Bold: true, Size: 13}
	l.Size *= min(1, (width-4)/measure(l))
	p.label(l)
}

// shorten puts text on one line of at most n characters.
func shorten(text string, n int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return string(runes)
}
