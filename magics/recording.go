package magics

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ulplab/experiment"
	"ulplab/experiment/record"
	"ulplab/inspector"
	"ulplab/inspector/render"
	"ulplab/inspector/view"
	"ulplab/internal/experiment/recheck"
	"ulplab/numeric/matio"
)

// A recording gives the command that embeds it --save and --output. Nothing
// more is needed: the run is made of the result's JSON and its view. A result
// that embeds an [experiment.Outcome] can say more about what to keep.
type recording struct {
	Save   *string `placeholder:"NAME" help:"Save the run under this name, in a new directory beside the notebook."`
	Output *string `placeholder:"DIR" help:"Save the run in exactly this directory, which must not exist."`
}

func (r recording) wanted() bool { return r.Save != nil || r.Output != nil }

func (r recording) destination() recording { return r }

func (r recording) place(c *call) (record.Place, error) {
	at := record.Place{Notebook: c.cell.Notebook}
	if r.Save != nil {
		at.Name = *r.Save
	}
	if r.Output != nil {
		if at.Dir = *r.Output; at.Dir == "" {
			return at, errors.New("--output is empty; give a directory that does not exist yet")
		}
	}
	if c.rehearsal != nil && at.Dir != "" {
		at.Dir = c.toWrite(at.Dir)
	} else if c.rehearsal != nil {
		at.Root = c.rehearsal.scratch.Path(".runs")
	}
	return at, at.Check()
}

// An experimentResult embeds an [experiment.Outcome].
type experimentResult interface{ Common() *experiment.Outcome }

// shown makes a magic's result of an experiment's.
func shown[R experimentResult](r R, err error, show func(R) view.Doc) (result, error) {
	if err != nil {
		return result{}, err
	}
	return result{value: r, view: show(r), failed: r.Common().Failed()}, nil
}

// perform runs a command, and saves its result if it was asked to.
func (c *call) perform(command runner) (result, error) {
	saver, ok := command.(interface{ destination() recording })
	if !ok || !saver.destination().wanted() {
		return command.run(c)
	}
	at, err := saver.destination().place(c)
	if err != nil {
		return result{}, err
	}
	r, err := command.run(c)
	if err != nil {
		return r, err
	}
	contents, err := contentsOf(r)
	if err == nil {
		err = c.store(at, contents, &r)
	}
	if err != nil {
		c.screen.show(r.view, nil) // the work is not lost with the run
	}
	return r, err
}

// contents is what a result puts in a run.
type contents struct {
	config          json.RawMessage
	inputs, results []record.Digest
	files           []record.File
}

func contentsOf(r result) (contents, error) {
	data, err := indentedJSON(r.value)
	if err != nil {
		return contents{}, err
	}
	// The digest of the file itself would take in addresses and timings.
	outcome := &experiment.Outcome{Results: []record.Digest{record.DigestOf("result", fmt.Append(nil, resultFields(r.subject())))}}
	if e, ok := r.value.(experimentResult); ok {
		outcome = e.Common()
	} else if rows := gjson.GetBytes(data, "rows"); rows.Get("0").IsObject() {
		outcome.Sheets = []experiment.Sheet{{File: "summary.csv", Rows: json.RawMessage(rows.Raw)}}
	}
	all := contents{inputs: outcome.Inputs, results: outcome.Results, files: slices.Clone(outcome.Files)}
	if config := gjson.GetBytes(data, "config"); config.IsObject() {
		all.config = json.RawMessage(config.Raw)
	}
	all.add(experiment.ResultFile, data)
	for _, sheet := range outcome.Sheets {
		rows, err := json.Marshal(sheet.Rows)
		if err != nil {
			return all, err
		}
		all.add(sheet.File, []byte(render.CSV(inspector.Sheet(rows, sheet.Blank))))
	}
	for _, m := range outcome.Matrices {
		all.addMatrix(m)
	}
	all.add("view.html", []byte(render.HTML(r.view)))
	for _, figure := range render.Figures(r.view) {
		all.add("plots/"+figure.Name, figure.Data)
	}
	return all, nil
}

func (all *contents) add(name string, data []byte) {
	all.files = append(all.files, record.Bytes(name, data))
}

func (all *contents) addMatrix(m experiment.Output) {
	all.files = append(all.files, record.File{Name: m.File, Write: func(w io.Writer) error {
		return matio.WriteNPY(w, matio.Array{Matrix: m.Matrix})
	}})
}

func indentedJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// savedRuns lists the directories that this Shell has saved, wherever they are.
type savedRuns []string

// store writes a run with the Shell's provenance, and ties r's view to it.
func (c *call) store(at record.Place, all contents, r *result) error {
	m := record.Metadata{
		Summary: record.Summary{Kind: c.magic.name[strings.LastIndexByte(c.magic.name, '%')+1:], Headline: r.view.Headline.String()},
		Config:  all.config, Inputs: all.inputs, Results: all.results, InputFiles: c.reads.digests(c.ctx),
		Cell: record.Cell{ID: c.cell.ID, Source: c.cell.Code}, History: c.history, Ordinal: c.saves,
	}
	c.saves++
	if m.Command = append([]string{m.Kind}, c.args()...); r.failed {
		m.Status = record.ToleranceFailed
	}
	all.add("console.txt", []byte(c.screen.text()+render.Text(r.view)))
	run, err := c.saveRun(c.ctx, at, m, all.files)
	if err != nil {
		return err
	}
	saved := stateOf[savedRuns](c.Shell)
	*saved = append(*saved, run.Dir)

	reference := run.Reference()
	if e, ok := r.value.(experimentResult); ok {
		e.Common().Run = &reference
	}
	r.metadata = maps.Collect(maps.All(r.metadata))
	r.metadata[recheck.RunKey] = reference
	r.view.Add(inspector.Saved(reference))
	return nil
}
