package magics

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ulplab/experiment/record"
	"ulplab/inspector"
	"ulplab/inspector/render"
	"ulplab/inspector/view"
	"ulplab/internal/experiment/archive"
	"ulplab/internal/experiment/audit"
	"ulplab/internal/experiment/recheck"
	"ulplab/internal/inspector/report"
	"ulplab/internal/ipynb"
	"ulplab/internal/notify"
)

// A source is a notebook or a run that is to be published.
type source struct {
	path     string
	notebook *ipynb.Notebook // nil for a run
	runs     []linkedRun
}

// A linkedRun is a run that a source names. Run is nil where it is absent or damaged.
type linkedRun struct {
	record.Reference
	run   *record.Run
	state string
}

// sources opens what the operands name.
func (c *call) sources(operands []operand) (all []source, err error) {
	if operands == nil && c.cell.Notebook == "" {
		return nil, errors.New("there is no telling which notebook is meant; name a notebook or a run")
	} else if operands == nil {
		operands = []operand{{c.cell.Notebook, true}}
	}
	for _, o := range operands {
		path, dirs := o.path(c), []string(nil)
		switch {
		case ipynb.IsNotebook(path):
			s, err := c.notebookSource(path)
			if err != nil {
				return nil, err
			}
			all = append(all, s)
			continue
		case isFile(path):
			return nil, fmt.Errorf("%s holds no outputs; give a notebook, or make a page of it with ulplab run %[1]s -o OUT.html", path)
		case isFolder(path):
			dirs = record.Dirs([]string{path})
		}
		if dirs == nil {
			dir, err := o.runDir(c)
			if err != nil {
				return nil, err
			}
			dirs = []string{dir}
		}
		for _, dir := range dirs {
			run, err := c.openIntact(dir)
			if err != nil {
				return nil, err
			}
			all = append(all, source{path: dir, runs: []linkedRun{{Reference: run.Reference(), run: run}}})
		}
	}
	return all, nil
}

func (c *call) openIntact(dir string) (*record.Run, error) {
	run, err := record.Open(dir)
	if err != nil {
		return nil, err
	}
	return run, audit.Intact(c.ctx, run)
}

func (c *call) notebookSource(path string) (s source, err error) {
	if s.notebook, err = ipynb.Read(path); err != nil {
		return s, err
	}
	s.path = path
	for _, link := range recheck.Links(c.ctx, s.notebook, filepath.Dir(path)) {
		if slices.ContainsFunc(s.runs, func(r linkedRun) bool { return r.ID == link.ID }) {
			continue
		}
		linked := linkedRun{Reference: link.Reference}
		if link.Found == "" {
			linked.state = "was not there"
		} else if run, err := c.openIntact(link.Found); err != nil || run.Seal() != link.Seal {
			linked.state = "had been changed"
		} else {
			linked.run = run
		}
		if s.runs = append(s.runs, linked); linked.run == nil {
			notify.Warnf(c.ctx, "the run in %s %s, so the report has only the notebook's word for it; run its cell again and save", link.Dir, linked.state)
		}
	}
	return s, c.ctx.Err()
}

// A publication turns sources into a report, and into a bundle.
type publication struct {
	*call
	sources []source
	folder  string // that the report goes to
	mask    *archive.Mask
	pack    *archive.Bundle
	packed  bool              // the bundle will be written
	inputs  []string          // the files in it that cells read
	digests map[string]string // of files as they are now, by path
}

func (p *publication) newMask() *archive.Mask {
	var texts [][]byte
	for _, s := range p.sources {
		if s.notebook != nil {
			text, _ := s.notebook.Marshal() // it came from JSON
			texts = append(texts, text)
		}
		for _, r := range s.runs {
			if r.run != nil {
				texts = append(texts, r.run.JSON)
			}
		}
	}
	return archive.NewMask(func(name string) bool { return p.interp.Builtin(name) != nil }, texts...)
}

// gather fills the bundle, and lays out the report.
func (p *publication) gather() (r report.Report, err error) {
	for i, s := range p.sources {
		for _, linked := range s.runs {
			if linked.run == nil {
				continue
			}
			if err := p.pack.AddRun(linked.run, p.mask); err != nil {
				return r, err
			}
			p.warnOfChangedInputs(linked.run)
			if s.notebook == nil {
				p.addInputs(folderOf(linked.run), namesOf(linked.run.InputFiles))
			}
		}
		if s.notebook == nil {
			continue
		}
		p.addInputs(filepath.Dir(s.path), filesRead(s))
		if p.sources[i].notebook, err = p.mask.Notebook(s.notebook, p.pack.Seals()); err != nil {
			return r, err
		}
		text, err := p.sources[i].notebook.Marshal()
		if err != nil {
			return r, err
		}
		p.pack.Add(s.path, text)
	}
	r = report.Report{Appendix: true, Footer: madeBy()}
	for _, s := range p.sources {
		r.Parts = append(r.Parts, p.part(s))
	}
	return r, nil
}

// warnOfChangedInputs speaks up if a file to be packed is no longer what a run read.
func (p *publication) warnOfChangedInputs(run *record.Run) {
	folder := folderOf(run)
	for _, then := range run.InputFiles {
		path := within(folder, then.Name)
		if !p.packed || !isFile(path) || then.SHA256 == record.Unknown {
			continue
		}
		if p.digests[path] == "" {
			p.digests[path] = record.HashFile(p.ctx, path)
		}
		if !slices.Contains(run.InputFiles, record.Digest{Name: then.Name, SHA256: p.digests[path]}) {
			notify.Warnf(p.ctx, "%s has changed since a cell read it, so the bundle will not verify unless a cell writes it; "+
				"put it back, or run the cells again and save", then.Name)
		}
	}
}

func namesOf(files []record.Digest) (names []string) {
	for _, f := range files {
		names = append(names, f.Name)
	}
	return names
}

// filesRead lists what a notebook may read: the files that its outputs and runs
// say it did, its images, and each word of its code, which may name a file or a run.
func filesRead(s source) []string {
	names := report.Images(s.notebook)
	for _, linked := range s.runs {
		if linked.run != nil {
			names = append(names, namesOf(linked.run.InputFiles)...)
		}
	}
	quotedOrMagic := regexp.MustCompile(`"([^"\n]+)"|'([^'\n]+)'|(?m:^.*%\w.*$)`)
	for _, cell := range s.notebook.Cells {
		for _, out := range cell.Outputs {
			evidence, _ := recheck.EvidenceOf(out)
			names = append(names, evidence.Reads...)
		}
		if !cell.Runs() || strings.Contains(cell.Source, "%report") {
			continue
		}
		for _, match := range quotedOrMagic.FindAllStringSubmatch(cell.Source, -1) {
			words, _ := splitWords(match[0])
			for _, w := range append(words, word{text: match[1] + match[2]}) {
				path, _ := parseFileSpec(w.text)
				if hasDataExtension(path) && isFile(within(filepath.Dir(s.path), path)) || record.IsRun(within(filepath.Dir(s.path), path)) {
					names = append(names, path)
				}
			}
		}
	}
	return names
}

// addInputs packs the files and the runs that cells in a folder named.
func (p *publication) addInputs(folder string, names []string) {
	for _, name := range names {
		path := within(folder, name)
		if !p.packed || slices.Contains(p.inputs, name) {
			continue
		}
		switch run, err := record.Open(path); {
		case filepath.IsAbs(filepath.FromSlash(name)):
			notify.Warnf(p.ctx, "%s is not packed, since a cell names it by an absolute path; name it from the notebook's folder", name)
			continue
		case err == nil && p.pack.HasRun(run):
			continue
		case err == nil && p.pack.AddRun(run, p.mask) == nil:
		case isFile(path):
			p.pack.Add(path, nil)
		default:
			notify.Warnf(p.ctx, "%s is not packed, since it is gone; put it back, unless a cell writes it", name)
			continue
		}
		p.inputs = append(p.inputs, name)
	}
}

// called returns what a reader of the report calls a path: its name in the
// bundle, or else the way to it from the report.
func (p *publication) called(path string) string {
	from := p.folder
	if p.packed {
		from = p.pack.Root()
	}
	from, _ = filepath.Abs(from)
	path, _ = filepath.Abs(path)
	if near, err := filepath.Rel(from, path); err == nil {
		path = near
	}
	return p.mask.Text(filepath.ToSlash(path))
}

func (p *publication) part(s source) report.Part {
	part := report.Part{Notebook: s.notebook, Dir: filepath.Dir(s.path), Name: p.called(s.path)}
	if s.notebook == nil {
		part.Notebook, part.Name = p.asNotebook(s.runs[0].run), ""
	}
	for _, linked := range s.runs {
		var doc view.Doc
		if linked.run == nil {
			doc = inspector.LostRun(linked.Reference, linked.state)
		} else {
			dir := p.called(linked.run.Dir)
			doc = inspector.Provenance(linked.run, dir, p.pack.Seals().Replace(linked.Seal), report.Command("verify", dir), report.Command("replay", dir))
		}
		part.Runs = append(part.Runs, report.Run{ID: linked.ID, Provenance: doc})
	}
	return part
}

// asNotebook lays a run out as a heading, its cell and what that showed.
func (p *publication) asNotebook(run *record.Run) *ipynb.Notebook {
	doc := view.New(view.Plain, "%s", run.Headline)
	if summary, err := audit.Summarize(run); err == nil {
		doc = inspector.Imported(run, summary)
	}
	data := bundle(doc)
	if markup, err := run.ReadFile("view.html"); err == nil && !run.Imported() {
		data["text/html"] = p.mask.Text(string(markup))
	} else if console, err := run.ReadFile("console.txt"); err == nil && !run.Imported() {
		data = bundle(view.Doc{Blocks: []view.Block{view.Source("", string(console))}})
	}
	out := &ipynb.Output{Type: ipynb.Display, Data: data, Metadata: map[string]any{recheck.RunKey: run.Reference()}}
	return &ipynb.Notebook{Cells: []*ipynb.Cell{
		{Type: ipynb.Markdown, Source: "# " + render.Markdown(view.New(view.Plain, "%s", strings.ReplaceAll(run.Name, "\n", " ")), "")},
		{Type: ipynb.Code, Source: run.Cell.Source, Outputs: []*ipynb.Output{out}},
	}}
}
