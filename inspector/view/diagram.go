package view

// A Diagram is a free drawing. Its units are pixels, from the top left corner,
// and later shapes cover earlier ones. About 860 pixels fit across a notebook.
type Diagram struct {
	Name          string // of its file in a record, without an extension; by default from Title
	Title         string
	Width, Height float64
	Shapes        []Shape
	Legend        []Class // drawn beneath, outside Height
	// Alt stands for the picture in plain text, with its spacing kept. Without
	// it, the labels are set out where they lie.
	Alt string
}

// Add appends shapes.
func (d *Diagram) Add(shapes ...Shape) { d.Shapes = append(d.Shapes, shapes...) }

// A Shape is a [Box], a [Label], a [Stroke] or a [Dot].
type Shape interface{ shape() }

func (Box) shape()    {}
func (Label) shape()  {}
func (Stroke) shape() {}
func (Dot) shape()    {}

// A Box is a tinted rectangle. Its text is centred, and shrinks to fit.
type Box struct {
	X, Y, W, H float64
	Text       string
	Tone       Tone
	Solid      bool // in the full colour, not a tint
	Code       bool
}

// An Anchor says which part of a Label lies at its X.
type Anchor uint8

// The anchors.
const (
	Middle Anchor = iota
	Start
	End
)

// CharWidth is the width of a character of code at the usual size, and a
// little more than that of an average character of prose.
const CharWidth = 7.2

// A Label is text, centred vertically on Y. It may have several lines.
type Label struct {
	X, Y       float64
	Text       string
	Anchor     Anchor
	Tone       Tone
	Size       float64 // 12 by default
	Code, Bold bool
}

// A Stroke is a line or an arc.
type Stroke struct {
	X1, Y1, X2, Y2 float64
	// Bend is how far the middle bows out to the left of the direction of
	// travel: upwards, for a stroke that runs to the right.
	Bend   float64
	Tone   Tone
	Width  float64 // 1 by default
	Dashed bool
	Arrow  bool // at the end
}

// A Dot marks a point.
type Dot struct {
	X, Y   float64
	Radius float64 // 3.5 by default
	Tone   Tone
	Hollow bool
}
