package magics

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ulplab/experiment/record"
	"ulplab/inspector/view"
	"ulplab/internal/atomicfile"
	"ulplab/internal/experiment/archive"
	"ulplab/internal/fault"
	"ulplab/internal/inspector/report"
)

type reportCommand struct {
	Sources   []operand `arg:"" optional:"" help:"Notebooks, runs, or folders of runs. By default this notebook."`
	Output    string    `short:"o" placeholder:"OUT.html|OUT.md|OUT.zip" help:"The file to write; by default the notebook's name with .html, or report.html. A zip archive is a bundle alone."`
	Title     string    `placeholder:"TEXT" help:"The title, where the sources are several or have no heading."`
	NoCode    bool      `help:"Leave the code out."`
	Bundle    bool      `help:"Also write OUT.zip, with the report, the notebooks, the files that they read and their runs."`
	Anonymous bool      `help:"Leave out user names, host names and home paths."`
}

// published is the result of %report.
type published struct {
	Schema string   `json:"schema"`
	Files  []string `json:"files"` // that were written
	Runs   []string `json:"runs"`  // the ids of those in the appendix
}

func (cmd reportCommand) run(c *call) (result, error) {
	sources, err := c.sources(cmd.Sources)
	if err != nil {
		return result{}, err
	}
	output := cmp.Or(cmd.Output, sources[0].stem()+".html")
	page, zipped := output, stem(output)+".zip"
	switch ext := strings.ToLower(filepath.Ext(output)); {
	case ext == ".zip":
		page, zipped, cmd.Bundle = stem(output)+".html", output, true
	case !slices.Contains([]string{".html", ".htm", ".md"}, ext):
		return result{}, fmt.Errorf("cannot tell what to write to %s; end the name in .html, .md or .zip", output)
	}
	if !isFolder(filepath.Dir(output)) {
		return result{}, fmt.Errorf("cannot write %s; make the folder %s first", output, filepath.Dir(output))
	}

	p := publication{call: c, sources: sources, folder: filepath.Dir(output), pack: archive.New(), packed: cmd.Bundle, digests: map[string]string{}}
	if cmd.Anonymous {
		p.mask = p.newMask()
	}
	r, err := p.gather()
	if err != nil {
		return result{}, err
	}
	r.Title, r.HideCode = p.mask.Text(cmp.Or(cmd.Title, stem(filepath.Base(output)))), cmd.NoCode
	files, err := encodeReport(r, page)
	if err != nil {
		return result{}, err
	}

	done := published{Schema: "ulplab.report/1", Runs: []string{}}
	for _, f := range files {
		data := []byte(p.mask.Text(string(f.text)) + string(f.image))
		if page == output {
			err = cmp.Or(err, c.publish(&done, filepath.Join(filepath.Dir(page), f.name), func(w io.Writer) error { _, err := w.Write(data); return err }))
		}
		p.pack.Add(filepath.Join(p.pack.Root(), f.name), data)
	}
	if err == nil && cmd.Bundle {
		err = c.publish(&done, zipped, func(w io.Writer) error { return p.pack.Write(c.ctx, w, p.mask) })
	}
	for _, part := range r.Parts {
		for _, run := range part.Runs {
			done.Runs = append(done.Runs, run.ID)
		}
	}
	return result{value: done, view: p.summary(done, output, zipped)}, err
}

// stem returns what a report of the source is called, unless the user says.
func (s source) stem() string {
	if s.notebook == nil {
		return "report"
	}
	return stem(filepath.Base(s.path))
}

// A reportFile is the text of a report, or one of its images. Its name starts from the report's folder.
type reportFile struct {
	name        string
	text, image []byte
}

func encodeReport(r report.Report, path string) ([]reportFile, error) {
	name := filepath.Base(path)
	if !strings.EqualFold(filepath.Ext(name), ".md") {
		page, err := r.HTML()
		return []reportFile{{name: name, text: page}}, err
	}
	folder := stem(name) + "_files"
	text, images := r.Markdown(folder)
	var files []reportFile
	for _, image := range images {
		files = append(files, reportFile{name: filepath.Join(folder, image.Name), image: image.Data})
	}
	return append(files, reportFile{name: name, text: text}), nil // last, so that it never lacks an image
}

func (c *call) publish(done *published, path string, fill func(io.Writer) error) error {
	target := c.toWrite(path)
	err := os.MkdirAll(filepath.Dir(target), 0o777)
	if err == nil {
		err = atomicfile.Write(target, fill)
	}
	if err != nil && !errors.Is(err, c.ctx.Err()) {
		return fault.Execution.Errorf("cannot write %s: %w", path, err)
	}
	done.Files = append(done.Files, path)
	return err
}

func (p *publication) summary(done published, output, zipped string) view.Doc {
	d := view.New(view.Good, "Wrote %s, with the provenance of %s.", view.Bold(output), view.Count(len(done.Runs), "run"))
	if p.packed {
		d.Add(view.Notef(view.Plain, "%s holds %s. Where it is unpacked, %s checks it.",
			view.Code(zipped), view.Count(p.pack.Len(), "file"), view.Code(p.checkAll())))
	}
	if len(p.inputs) > 0 && p.packed {
		d.Add(view.Notef(view.Plain, "The inputs in it are %s.", strings.Join(p.inputs, ", ")))
	}
	if !p.command && slices.ContainsFunc(p.sources, func(s source) bool { return s.notebook != nil }) {
		d.Add(view.Notef(view.Muted, "A notebook appears as it was last saved; save it and run this cell again to take in newer outputs."))
	}
	return d
}

// checkAll returns the command that verifies every source in an unpacked bundle.
func (p *publication) checkAll() string {
	var targets []string
	for _, s := range p.sources {
		if s.notebook != nil || len(p.sources) == 1 {
			targets = append(targets, p.called(s.path))
		} else if !slices.Contains(targets, ".") {
			targets = append(targets, ".")
		}
	}
	return report.Command("verify", targets...)
}

func madeBy() string { return "Made by ulplab " + record.Here().Version + "." }
