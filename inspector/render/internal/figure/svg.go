package figure

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// svgCanvas is a vg.Canvas that writes far less than vgsvg does, since
// notebooks store it: coordinates are rounded to a tenth of a pixel, and
// neighbouring paths of one style are merged. It also lets the ink follow the
// page's theme. Of the transforms it has rotated text, which is all that axes use.
type svgCanvas struct {
	out    bytes.Buffer
	height float64
	svgState
	saved []svgState
	style string // of the path element that is still open, if any
}

type svgState struct {
	color  color.NRGBA
	width  vg.Length
	dashes []vg.Length
	angle  float64
}

func newSVG(width, height float64, paper bool) *svgCanvas {
	c := &svgCanvas{height: height, svgState: svgState{color: ink, width: 1}}
	fmt.Fprintf(&c.out, `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" `+
		`width="%v" height="%v" viewBox="0 0 %[1]v %[2]v" color="#333" fill="currentColor" stroke-linejoin="round" `+
		`font-family="Arial,Liberation Sans,Helvetica,sans-serif" font-size="12" xml:space="preserve">`, width, height)
	c.out.WriteString(`<style>text{white-space:pre}</style>`) // Chromium does not hand xml:space down
	if paper {
		c.out.WriteString(`<rect width="100%" height="100%" fill="#fff"/>`)
	} else {
		// Some browsers ask the system's theme, not the page's, so either grey must do on both.
		c.out.WriteString(`<style>svg{color:#5a5a5a}@media(prefers-color-scheme:dark){svg{color:#b4b4b4}}</style>`)
	}
	return c
}

func (c *svgCanvas) finish() []byte {
	c.closePath()
	c.out.WriteString("</svg>\n")
	return c.out.Bytes()
}

func (c *svgCanvas) SetLineWidth(w vg.Length)               { c.width = w }
func (c *svgCanvas) SetLineDash(d []vg.Length, _ vg.Length) { c.dashes = d }
func (c *svgCanvas) SetColor(k color.Color)                 { c.color = color.NRGBAModel.Convert(k).(color.NRGBA) }
func (c *svgCanvas) Rotate(radians float64)                 { c.angle += radians }
func (c *svgCanvas) Translate(vg.Point)                     { panic("figure: translation is not supported") }
func (c *svgCanvas) Scale(_, _ float64)                     { panic("figure: scaling is not supported") }
func (c *svgCanvas) Push()                                  { c.saved = append(c.saved, c.svgState) }

func (c *svgCanvas) Pop() {
	last := len(c.saved) - 1
	c.svgState, c.saved = c.saved[last], c.saved[:last]
}

func (c *svgCanvas) Fill(p vg.Path) { c.path(c.paint("fill"), p) }

func (c *svgCanvas) Stroke(p vg.Path) {
	style := ` fill="none"` + c.paint("stroke")
	if c.width != 1 {
		style += ` stroke-width="` + tenths(c.width) + `"`
	}
	if len(c.dashes) == 2 {
		style += ` stroke-dasharray="` + tenths(c.dashes[0]) + " " + tenths(c.dashes[1]) + `"`
	}
	c.path(style, p)
}

func (c *svgCanvas) paint(property string) string {
	var s string
	switch k := c.color; {
	case faded(k, 1) != ink:
		s = fmt.Sprintf(` %s="#%02x%02x%02x"`, property, k.R, k.G, k.B)
	case property == "stroke":
		s = ` stroke="currentColor"`
	}
	if c.color.A != 0xff {
		s += fmt.Sprintf(` %s-opacity="%.2f"`, property, float64(c.color.A)/255)
	}
	return s
}

func (c *svgCanvas) path(style string, p vg.Path) {
	if open := "<path" + style + ` d="`; open != c.style {
		c.closePath()
		c.style = open
		c.out.WriteString(open)
	}
	for i, part := range p {
		switch part.Type {
		case vg.MoveComp:
			c.point("M", part.Pos)
		case vg.LineComp:
			if i > 0 && p[i-1].Type <= vg.LineComp {
				c.point(" ", part.Pos)
			} else {
				c.point("L", part.Pos)
			}
		case vg.CurveComp: // quadratic
			c.point("Q", part.Control[0])
			c.point(" ", part.Pos)
		case vg.ArcComp: // a whole circle, from its rightmost point
			fmt.Fprintf(&c.out, "a%s %[1]s 0 1 0 0 .1", tenths(part.Radius))
		case vg.CloseComp:
			c.out.WriteByte('z')
		}
	}
}

func (c *svgCanvas) point(command string, p vg.Point) {
	c.out.WriteString(command + tenths(p.X) + " " + tenths(vg.Length(c.height)-p.Y))
}

func (c *svgCanvas) closePath() {
	if c.style != "" {
		c.out.WriteString(`"/>`)
		c.style = ""
	}
}

func (c *svgCanvas) FillString(f font.Face, at vg.Point, text string) {
	c.closePath()
	if c.angle == 0 {
		fmt.Fprintf(&c.out, `<text x="%s" y="%s"`, tenths(at.X), tenths(vg.Length(c.height)-at.Y))
	} else {
		fmt.Fprintf(&c.out, `<text x="%s" y="%s" transform="translate(0 %v)rotate(%.0f)"`,
			tenths(at.X), tenths(-at.Y), c.height, -c.angle*180/math.Pi)
	}
	c.out.WriteString(c.paint("fill"))
	if f.Font.Size != 12 {
		fmt.Fprintf(&c.out, ` font-size="%s"`, tenths(f.Font.Size))
	}
	if f.Font.Variant == "Mono" {
		c.out.WriteString(` font-family="Liberation Mono,Menlo,monospace"`)
	} else if utf8.RuneCountInString(text) > 1 && covered(f, text) == text {
		// A reader who has neither Arial nor its like gets a wider font, which must keep to the same room.
		fmt.Fprintf(&c.out, ` textLength="%s" lengthAdjust="spacingAndGlyphs"`, tenths(f.Width(text)))
	}
	if f.Font.Weight == xfont.WeightBold {
		c.out.WriteString(` font-weight="bold"`)
	}
	c.out.WriteByte('>')
	_ = xml.EscapeText(&c.out, []byte(text)) // a Buffer does not fail
	c.out.WriteString("</text>")
}

func (c *svgCanvas) DrawImage(at vg.Rectangle, img image.Image) {
	c.closePath()
	fmt.Fprintf(&c.out, `<image x="%s" y="%s" width="%s" height="%s" preserveAspectRatio="none" `+
		`image-rendering="optimizeSpeed" style="image-rendering:pixelated" xlink:href="data:image/png;base64,%s"/>`,
		tenths(at.Min.X), tenths(vg.Length(c.height)-at.Max.Y), tenths(at.Size().X), tenths(at.Size().Y),
		base64.StdEncoding.EncodeToString(encodePNG(img)))
}

func tenths(l vg.Length) string {
	// The nudge keeps a tie from falling differently where the CPU fuses a*b+c.
	return strings.TrimSuffix(strconv.FormatFloat(float64(l)+1e-6, 'f', 1, 64), ".0")
}
