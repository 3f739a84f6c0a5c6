package figure

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"

	"ulplab/inspector/view"
)

// A heat is a view.Heat with its colours chosen.
type heat struct {
	view.Heat
	scale     scale
	diverging bool
	palette   color.Palette
	present   [firstShade]bool
	shrunk    *image.Paletted
}

// The entries of a heat map's palette, in rising order of their claim to a block.
const (
	blank = iota
	infinite
	notANumber
	firstShade

	shades    = 25 // few enough to keep a noisy map small; odd, to have a middle
	mostCells = 160 * 160
)

func newHeat(v *view.Heat) *heat {
	if v == nil || v.Rows <= 0 || v.Cols <= 0 || len(v.Values)/v.Cols < v.Rows {
		return nil
	}
	h := &heat{Heat: *v, scale: scale{Axis: view.Axis{Log: v.Log, Min: v.Min, Max: v.Max}}}
	h.Values, h.Classes = h.Values[:h.Rows*h.Cols], h.Classes[:min(len(h.Classes), 256-firstShade)]
	h.SpanRows, h.SpanCols = max(h.SpanRows, h.Rows), max(h.SpanCols, h.Cols)
	for _, x := range h.Values {
		h.scale.include(x)
	}
	if s := &h.scale; s.lo < 0 && s.hi > 0 {
		s.include(-s.lo)
		s.include(-s.hi)
	}
	if h.scale.seen && h.scale.lo == h.scale.hi {
		h.scale.include(0)
	}
	h.scale.decimal = true
	h.scale.settle()
	h.diverging = h.scale.lo == -h.scale.hi
	h.palette = h.colors()
	rows, cols := min(h.Rows, 400), min(h.Cols, 400)
	excess := math.Sqrt(float64(rows*cols) / mostCells)
	if n := len(h.Classes); n > 0 && n <= 4 {
		excess /= 1.7 // so few colours compress well
	}
	if excess > 1 {
		rows, cols = int(float64(rows)/excess), int(float64(cols)/excess)
	}
	h.shrunk = h.shrink(rows, cols)
	for _, k := range h.shrunk.Pix {
		if k < firstShade {
			h.present[k] = true
		}
	}
	return h
}

// viridis holds five stops of the colour map of that name, by van der Walt and Smith.
var viridis = [...]uint32{0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725}

func (h *heat) colors() color.Palette {
	p := color.Palette{faded(Color(view.Muted), 0.1), rgb(0xffa31a), rgb(0xf012be)}
	for _, c := range h.Classes {
		switch c.Tone {
		case view.Plain, view.Muted:
			p = append(p, faded(Color(view.Muted), 0.08+0.08*float64(c.Tone)))
		case view.Info: // a tint, on which single cells of a warning's colour stand out
			p = append(p, faded(Color(c.Tone), 0.48))
		default:
			p = append(p, Color(c.Tone))
		}
	}
	for i := 0; len(h.Classes) == 0 && i < shades; i++ {
		u := float64(i) / (shades - 1)
		switch {
		case !h.diverging:
			stop := min(int(u*4), 3)
			p = append(p, blend(rgb(viridis[stop]), rgb(viridis[stop+1]), u*4-float64(stop)))
		case u < 0.5: // zero is the colour of the page, whatever that is
			p = append(p, faded(Color(view.Info), 1-2*u))
		default:
			p = append(p, faded(Color(view.Bad), 2*u-1))
		}
	}
	return p
}

func blend(a, b color.NRGBA, t float64) color.NRGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a)*(1-t) + float64(b)*t + 0.501) }
	return color.NRGBA{mix(a.R, b.R), mix(a.G, b.G), mix(a.B, b.B), 0xff}
}

// entry is the index in the palette for a value.
func (h *heat) entry(v float64) uint8 {
	switch {
	case math.IsNaN(v):
		return notANumber
	case math.IsInf(v, 0):
		return infinite
	case len(h.Classes) > 0 && v >= 0 && v < float64(len(h.Classes)):
		return firstShade + uint8(v)
	case len(h.Classes) > 0 || !h.scale.admits(v):
		return blank
	}
	return firstShade + uint8(min(max(h.scale.unit(v)*shades, 0), shades-1))
}

// shrink gives each cell of a smaller map the value of its block that most
// needs to be seen: a NaN, or else the largest in magnitude.
func (h *heat) shrink(rows, cols int) *image.Paletted {
	img := image.NewPaletted(image.Rect(0, 0, cols, rows), h.palette)
	for r := range rows {
		for c := range cols {
			var worst float64
			for i := r * h.Rows / rows; i < (r+1)*h.Rows/rows; i++ {
				for _, v := range h.Values[i*h.Cols:][c*h.Cols/cols : (c+1)*h.Cols/cols] {
					if math.IsNaN(v) || math.Abs(v) > math.Abs(worst) {
						worst = v
					}
				}
			}
			img.SetColorIndex(c, r, h.entry(worst))
		}
	}
	return img
}

func (h *heat) notes() []string {
	size := h.shrunk.Rect.Size()
	whole, winner := image.Pt(h.Cols, h.Rows), "the largest magnitude wins"
	if len(h.Classes) > 0 { // with no colour bar, whose label would say what a value sums up
		whole, winner = image.Pt(h.SpanCols, h.SpanRows), "the legend's later entries win"
	}
	if size == whole {
		return nil
	}
	return []string{fmt.Sprintf("A dot is about %d×%d; %s.", (h.SpanRows+size.Y/2)/size.Y, (h.SpanCols+size.X/2)/size.X, winner)}
}

func (h *heat) axes(x, y view.Axis) (across, up scale) {
	x.Log, y.Log = false, false
	return scale{Axis: x, lo: -0.5, hi: float64(h.SpanCols) - 0.5, seen: true},
		scale{Axis: y, lo: -0.5, hi: float64(h.SpanRows) - 0.5, seen: true, flipped: true}
}

// size gives the map about the shape of what it stands for.
func (h *heat) size(p view.Plot) (width, height float64) {
	rows, cols := float64(h.SpanRows), float64(h.SpanCols)
	cell := min(520/cols, 270/rows, 56)
	width, height = max(cols*cell, 200)+56+h.barWidth(), max(rows*cell, 60)+48
	if p.Title != "" {
		height += titleHeight
	}
	var widest float64
	for _, name := range p.Y.Names {
		widest = max(widest, measure(view.Label{Text: shorten(name, 28)}))
	}
	return max(width+widest, 330), height
}

// specials name the first entries of the palette.
var specials = [firstShade]string{blank: "zero", infinite: "infinite", notANumber: "NaN"}

func (h *heat) keys() []key {
	var keys []key
	for i, c := range h.Classes {
		keys = append(keys, swatch(c.Name, h.palette[firstShade+i].(color.NRGBA)))
	}
	for i := range specials {
		if name := h.special(i); name != "" {
			keys = append(keys, swatch(name, h.palette[i].(color.NRGBA)))
		}
	}
	return keys
}

// special is the name of an entry before firstShade, if the legend needs it.
func (h *heat) special(entry int) string {
	switch {
	case !h.present[entry] || (entry == blank && len(h.Classes) > 0):
		return ""
	case entry == blank:
		for _, v := range h.Values {
			if v < 0 {
				return "zero or negative"
			}
		}
	}
	return specials[entry]
}

// barWidth is the room that the colour bar takes.
func (h *heat) barWidth() float64 {
	if len(h.Classes) > 0 || !h.scale.seen {
		return 0
	}
	return 92
}

func (h *heat) draw(p pen, r rect) {
	p.image(r, h.shrunk)
	w, tall := r.w/float64(h.Cols), r.h/float64(h.Rows)
	if w >= 40 && tall >= 16 && len(h.Classes) == 0 {
		for i, v := range h.Values {
			at := view.Label{X: r.x + w*(float64(i%h.Cols)+0.5), Y: r.y + tall*(float64(i/h.Cols)+0.5), Text: brief(v, 3), Size: 11}
			p.write(h.contrast(h.entry(v)), at)
		}
	}
	if h.barWidth() > 0 {
		h.drawBar(p, rect{r.x + r.w + 12, r.y, 11, r.h})
	}
}

// contrast is a colour in which to write on an entry of the palette.
func (h *heat) contrast(entry uint8) color.NRGBA {
	switch c := h.palette[entry].(color.NRGBA); {
	case c.A < 0xa0:
		return ink
	case c.G > 0x98:
		return rgb(0x111111)
	}
	return rgb(0xffffff)
}

func (h *heat) drawBar(p pen, r rect) {
	bar := image.NewPaletted(image.Rect(0, 0, 1, shades), h.palette)
	for i := range bar.Pix {
		bar.Pix[i] = uint8(firstShade + shades - 1 - i)
	}
	p.image(r, bar)
	s := h.scale
	s.Label = h.Label
	ticks, label := s.ticks(max(2, int(r.h/55)))
	var widest float64
	for _, t := range ticks {
		l := view.Label{X: r.x + r.w + 5, Y: r.y + r.h*(1-t.Value), Text: t.Label, Anchor: view.Start, Size: 11}
		p.label(l)
		widest = max(widest, measure(l))
	}
	// Once turned a quarter to the left, the canvas's x runs up the page and its y to the left.
	l := view.Label{X: p.height - r.y - r.h/2, Y: r.x + r.w + min(widest+17, 68), Text: label}
	l.Size = cmp.Or(min(12, 12*(r.h+30)/measure(l)), 12)
	p.Push()
	p.Rotate(math.Pi / 2)
	pen{p.Canvas, 0}.label(l)
	p.Pop()
}
