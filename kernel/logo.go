package kernel

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
)

// A tile is a rounded rectangle on the logo's grid of 32 by 32.
type tile struct {
	x, y, w, h, radius float64
	color.NRGBA
}

// logo shows a float's three fields above a number line whose gaps double, with
// one gap lit: a unit in the last place.
func logo() []tile {
	night, chalk := color.NRGBA{0x1b, 0x24, 0x3b, 0xff}, color.NRGBA{0xf2, 0xf5, 0xfa, 0xff}
	sign, exponent := color.NRGBA{0xff, 0x6b, 0x6b, 0xff}, color.NRGBA{0x4c, 0xd1, 0x8b, 0xff}
	fraction, amber := color.NRGBA{0x5a, 0xa9, 0xff, 0xff}, color.NRGBA{0xff, 0xc1, 0x45, 0xff}
	tiles := []tile{
		{0, 0, 32, 32, 6, night},
		{4, 7, 3, 6, 1, sign}, {8, 7, 7, 6, 1, exponent}, {16, 7, 12, 6, 1, fraction},
		{4, 22, 24, 1, 0, chalk}, {16, 20.5, 12, 4, 0, amber},
	}
	for _, x := range []float64{3.5, 6.5, 9.5, 15.5, 27.5} {
		tiles = append(tiles, tile{x, 18, 1, 9, 0.5, chalk})
	}
	return tiles
}

func logoSVG() []byte {
	svg := []byte(`<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64" viewBox="0 0 32 32">` + "\n")
	for _, t := range logo() {
		svg = fmt.Appendf(svg, `<rect x="%g" y="%g" width="%g" height="%g" rx="%g" fill="#%02x%02x%02x"/>`+"\n",
			t.x, t.y, t.w, t.h, t.radius, t.R, t.G, t.B)
	}
	return append(svg, "</svg>\n"...)
}

func logoPNG(size int) []byte {
	img, scale := image.NewRGBA(image.Rect(0, 0, size, size)), float64(size)/32
	for _, t := range logo() {
		for y := range size {
			for x := range size {
				outside := t.distance((float64(x)+0.5)/scale, (float64(y)+0.5)/scale) * scale
				cover, under := min(max(0.5-outside, 0), 1), img.RGBAAt(x, y)
				mix := func(top, bottom uint8) uint8 { return uint8(cover*float64(top) + (1-cover)*float64(bottom) + 0.5) }
				img.SetRGBA(x, y, color.RGBA{mix(t.R, under.R), mix(t.G, under.G), mix(t.B, under.B), mix(t.A, under.A)})
			}
		}
	}
	var b bytes.Buffer
	_ = png.Encode(&b, img) // a buffer takes every write
	return b.Bytes()
}

// distance is how far a point lies outside the tile; it is negative inside.
func (t tile) distance(x, y float64) float64 {
	dx := math.Abs(x-t.x-t.w/2) - t.w/2 + t.radius
	dy := math.Abs(y-t.y-t.h/2) - t.h/2 + t.radius
	return math.Hypot(max(dx, 0), max(dy, 0)) + min(max(dx, dy), 0) - t.radius
}
