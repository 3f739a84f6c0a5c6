package magics

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"ulplab/inspector"
	"ulplab/inspector/render"
	"ulplab/inspector/view"
	"ulplab/internal/atomicfile"
	"ulplab/internal/numeric/anatomy"
	"ulplab/internal/parallel"
	"ulplab/numeric/matrix"
)

func plotMagic() magic {
	return magic{
		name:    "%plot",
		summary: "draw lines, points, bars, a histogram or a heat map",
		help: "`%plot y` plots a list or a vector against its index, and `%plot x y1 y2` plots several against x, which may be a list of names. " +
			"A dict gives a named series for each key, and a function is called on each x. " +
			"A matrix alone is drawn as a heat map; with another kind of plot, each row is a series. " +
			"For a histogram, every operand is a set of samples.\n\n" +
			"A NaN, an infinity, and zero on a log axis cannot be drawn; the plot says how many it left out.",
		examples: []string{
			`%plot [2**k for k in range(20)] (lambda x: ulp(f32(x))) --logx --logy --xlabel x --ylabel ULP`,
			`%plot ["f16", "bf16"] {"ULP of 1": [ulp(f16(1)), ulp(bf16(1))]} --bar`,
			`%plot [f16(k / 10) - k / 10 for k in range(1000)] --hist --title "Rounding errors" -o errors.svg`,
		},
		command: plotCommand{},
	}
}

type plotCommand struct {
	Data    []operand `arg:"" help:"y; or x and then one y or more."`
	Kind    *string   `enum:"line,scatter,step,bar,hist,heat" xor:"kind" help:"The kind of plot; each is also a flag."`
	Line    bool      `xor:"kind" aliases:"lines" help:"Join the points."`
	Scatter bool      `xor:"kind" help:"Mark the points."`
	Step    bool      `xor:"kind" help:"Keep each y until the next x."`
	Bar     bool      `xor:"kind" help:"Draw bars."`
	Hist    bool      `xor:"kind" aliases:"histogram" help:"Count the values in bins."`
	Heat    bool      `xor:"kind" aliases:"heatmap" help:"Colour each element of a matrix."`
	Bins    int       `help:"How many bins a histogram has, up to 400."`
	Logx    bool      `help:"A logarithmic x axis."`
	Logy    bool      `aliases:"log" help:"A logarithmic y axis, or logarithmic colours in a heat map."`
	Title   string    `placeholder:"TEXT" help:"The title."`
	Xlabel  string    `placeholder:"TEXT" help:"The label of the x axis."`
	Ylabel  string    `placeholder:"TEXT" help:"The label of the y axis."`
	Labels  []string  `placeholder:"NAME" help:"A name for each series."`
	Xlim    []float64 `placeholder:"LO,HI" help:"The range of x."`
	Ylim    []float64 `placeholder:"LO,HI" help:"The range of y, or of a heat map's colours."`
	Hline   []float64 `placeholder:"Y" help:"Reference lines across the plot."`
	Vline   []float64 `placeholder:"X" help:"Reference lines up the plot."`
	Width   int       `help:"In pixels, from 200 to 4000."`
	Height  int       `help:"In pixels, from 120 to 4000."`
	Output  []string  `short:"o" aliases:"save" sep:"none" placeholder:"FILE" help:"Also write the plot to a .png or .svg file. May be repeated."`
}

// imageEncoder returns the encoder that a file's extension names, or nil.
func imageEncoder(path string) func(view.Block) []byte {
	return map[string]func(view.Block) []byte{".png": render.PNG, ".svg": render.SVG}[strings.ToLower(filepath.Ext(path))]
}

// plotted is the result of %plot.
type plotted struct {
	Schema string   `json:"schema"`
	Kind   string   `json:"kind"`
	Series []string `json:"series"`
	Files  []string `json:"files"`
}

func (p *plotCommand) run(c *call) (result, error) {
	plot, err := p.frame()
	if err != nil {
		return result{}, err
	}
	data, err := c.plotData(p.Data)
	if err != nil {
		return result{}, err
	}
	r := plotted{"ulplab.plot/1", p.kind(data), []string{}, append([]string{}, p.Output...)}
	if r.Kind == "heat" {
		err = addHeat(c, &plot, data)
	} else {
		err = p.addSeries(c, &plot, r.Kind, data)
	}
	if err != nil {
		return result{}, err
	}
	for _, s := range plot.Series {
		r.Series = append(r.Series, s.Name)
	}
	var images [][]byte
	drawn, err := parallel.Detached(c.ctx, func() (result, error) { // millions of points take seconds
		doc, named := inspector.Plot(plot, data[len(data)-1].name)
		for _, path := range p.Output {
			images = append(images, imageEncoder(path)(named))
		}
		return result{value: r, view: doc, bits: plotDigest(plot)}, nil
	})
	if err != nil {
		return result{}, err
	}
	for i, path := range p.Output {
		if err := atomicfile.WriteBytes(c.toWrite(path), images[i]); err != nil {
			return result{}, err
		}
		drawn.view.Add(view.Notef(view.Muted, "Saved as %s.", view.Code(path)))
	}
	return drawn, nil
}

func (p *plotCommand) kind(data []column) string {
	for name, set := range map[string]bool{"line": p.Line, "scatter": p.Scatter, "step": p.Step, "bar": p.Bar, "hist": p.Hist, "heat": p.Heat} {
		if set { // at most one is
			return name
		}
	}
	switch {
	case p.Kind != nil:
		return *p.Kind
	case p.Bins > 0:
		return "hist"
	case len(data) == 1 && data[0].isTable():
		return "heat"
	}
	return "line"
}

// frame checks the flags, and gives the plot without its data.
func (p *plotCommand) frame() (view.Plot, error) {
	plot := view.Plot{Title: p.Title, Width: p.Width, Height: p.Height}
	for _, path := range p.Output {
		if imageEncoder(path) == nil {
			return plot, fmt.Errorf("cannot tell what kind of image %q is; end its name in .png or .svg, or make a record of p = %%plot ... with %%save", path)
		}
	}
	if p.Width != 0 && p.Width < 200 || p.Height != 0 && p.Height < 120 || max(p.Width, p.Height) > 4000 {
		return plot, errors.New("a plot cannot have that size; give --width from 200 to 4000, and --height from 120 to 4000")
	}
	if p.Bins < 0 || p.Bins > 400 {
		return plot, fmt.Errorf("a histogram cannot have %d bins; give --bins from 1 to 400", p.Bins)
	}
	for _, y := range p.Hline {
		plot.Rules = append(plot.Rules, view.Rule{At: y})
	}
	for _, x := range p.Vline {
		plot.Rules = append(plot.Rules, view.Rule{At: x, Vertical: true})
	}
	var errX, errY error
	plot.X, errX = plotAxis("--xlim", p.Xlabel, p.Logx, p.Xlim)
	plot.Y, errY = plotAxis("--ylim", p.Ylabel, p.Logy, p.Ylim)
	return plot, cmp.Or(errX, errY)
}

func plotAxis(flag, label string, log bool, limits []float64) (view.Axis, error) {
	a := view.Axis{Label: label, Log: log}
	switch {
	case len(limits) == 0:
	case len(limits) != 2 || !(limits[0] < limits[1]) || math.IsInf(limits[0], 0) || math.IsInf(limits[1], 0):
		return a, fmt.Errorf("%s is not a range; give two finite numbers, the lesser first, as in %[1]s 0,1", flag)
	case log && limits[0] <= 0:
		return a, fmt.Errorf("a log axis cannot start at %v; start %s above zero", limits[0], flag)
	default:
		a.Min, a.Max = limits[0], limits[1]
	}
	return a, nil
}

// heatSide is the most rows and columns of a matrix that get a colour each.
const heatSide = 160

func addHeat(c *call, plot *view.Plot, data []column) error {
	if len(data) != 1 || data[0].numbers == nil || data[0].numbers.Len() == 0 {
		return errors.New("a heat map shows one matrix that has elements; give one, or choose another kind of plot")
	}
	m := data[0].numbers
	overview, _, err := anatomy.Shrink(c.ctx, m, heatSide)
	if err != nil {
		return err
	}
	heat := inspector.HeatMap(overview, m.Rows(), m.Cols())
	plot.Heat = heat.Heat
	plot.Heat.Log, plot.Heat.Min, plot.Heat.Max = plot.Y.Log, plot.Y.Min, plot.Y.Max
	plot.X, plot.Y = view.Axis{Label: cmp.Or(plot.X.Label, heat.X.Label)}, view.Axis{Label: cmp.Or(plot.Y.Label, heat.Y.Label)}
	return nil
}

var seriesKinds = map[string]view.Kind{"line": view.Lines, "scatter": view.Scatter, "step": view.Steps, "bar": view.Bars, "hist": view.Histogram}

// mostSeries is how many series a reader can tell apart, and then some.
const mostSeries = 32

func (p *plotCommand) addSeries(c *call, plot *view.Plot, kind string, data []column) (err error) {
	var x *column
	var xs []float64
	if len(p.Data) > 1 && kind != "hist" && !data[0].named {
		x, data = &data[0], data[1:]
		if plot.X.Names = x.names; x.names == nil {
			if x.numbers == nil {
				return fmt.Errorf("%s is not a list of numbers or names; put x first, as in %%plot x f", x.name)
			}
			if xs, err = c.floats(x.numbers); err != nil {
				return err
			}
			plot.X.Label = cmp.Or(plot.X.Label, x.label())
		}
	}
	for _, y := range data {
		rows, err := y.series(c, x, kind == "hist")
		if err != nil {
			return err
		}
		for i, row := range rows {
			s := view.Series{Name: y.name, Kind: seriesKinds[kind], X: xs, Bins: p.Bins}
			if s.Y, err = c.floats(row); err != nil {
				return err
			}
			if len(rows) > 1 {
				s.Name = fmt.Sprintf("%s[%d, :]", y.name, i)
			}
			if x != nil && len(s.Y) != x.len() {
				return fmt.Errorf("%s has %s but %s has %d; give one y for each x", s.Name, view.Count(len(s.Y), "value"), x.name, x.len())
			}
			plot.Series = append(plot.Series, s)
		}
	}
	if len(p.Labels) > 0 && len(p.Labels) != len(plot.Series) {
		return fmt.Errorf("--labels has %s for %s; give one each, and note that the first of several operands is x",
			view.Count(len(p.Labels), "name"), view.Count(len(plot.Series), "series", "series"))
	}
	for i, name := range p.Labels {
		plot.Series[i].Name = name
	}
	return nil
}

// rowsOf cuts a matrix into series: its rows, or all of it if it is a vector or whole is set.
func rowsOf(name string, m *matrix.Matrix, whole bool) ([]*matrix.Matrix, error) {
	if whole || m.Rows() <= 1 || m.Cols() <= 1 {
		return []*matrix.Matrix{m}, nil
	}
	if m.Rows() > mostSeries {
		return nil, fmt.Errorf("%s has %d rows, and a plot has room for %d series; slice it, transpose it, or use --heat or --hist", name, m.Rows(), mostSeries)
	}
	rows := make([]*matrix.Matrix, m.Rows())
	for i := range rows {
		rows[i] = m.Row(i)
	}
	return rows, nil
}
