package magics

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ulplab/experiment/record"
	"ulplab/inspector"
	"ulplab/inspector/view"
	"ulplab/internal/experiment/audit"
	"ulplab/internal/experiment/recheck"
	"ulplab/internal/suggest"
)

type resultsCommand struct {
	List listRunsCommand `cmd:"" default:"withargs" help:"List the runs, newest first."`
	Show showRunCommand  `cmd:"" help:"Show one run and its provenance."`
}

type listRunsCommand struct {
	Places []operand `arg:"" optional:"" help:"Folders or notebooks to look in, or names of runs."`
	Where  []string  `sep:"none" aliases:"filter" placeholder:"FILTER" help:"List only the runs whose metadata meets this. May be repeated."`
	Select []string  `sep:"none" placeholder:"PATHS" help:"Show what these gjson paths give, in columns."`
	Limit  uint      `default:"50" help:"How many runs to show; the result holds them all."`
}

// runList is the result of %results.
type runList struct {
	Schema string         `json:"schema"`
	Rows   []record.Entry `json:"rows"`
}

func (cmd listRunsCommand) run(c *call) (result, error) {
	q := record.Query{Where: cmd.Where, Select: splitCommas(cmd.Select)}
	var roots, names []string
	for _, o := range cmd.Places {
		switch path := o.path(c); {
		case isFile(path):
			roots = append(roots, record.Root(path))
		case isFolder(path):
			roots = append(roots, path)
		case strings.ContainsAny(path, `/\`):
			return result{}, fmt.Errorf("there is no folder %s; give one that holds runs, or a run's name", path)
		default:
			names = append(names, path)
		}
	}
	if roots == nil {
		roots = c.runRoots()
	}
	entries, err := record.List(c.ctx, roots, q)
	entries = slices.DeleteFunc(entries, func(e record.Entry) bool { return names != nil && !slices.Contains(names, e.Name) })
	return result{
		value: runList{"ulplab.results/1", append([]record.Entry{}, entries...)},
		view:  inspector.Runs(entries, q.Select, int(min(cmd.Limit, 1<<30))),
	}, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// splitCommas cuts each of the lists at the commas that are outside brackets.
func splitCommas(lists []string) (items []string) {
	for _, list := range lists {
		depth, start := 0, 0
		for i, r := range list + "," {
			switch {
			case strings.ContainsRune("([{", r):
				depth++
			case strings.ContainsRune(")]}", r):
				depth--
			case r == ',' && (depth <= 0 || i == len(list)):
				items, start = append(items, strings.TrimSpace(list[start:i])), i+1
			}
		}
	}
	return items
}

// runRoots lists where runs are looked for unless the user says: the
// notebook's own folder of runs, or without one those of every notebook here,
// and whatever --output made here or in this Shell.
func (s *Shell) runRoots() []string {
	roots := append([]string{record.Root(s.cell.Notebook), record.Root("")}, *stateOf[savedRuns](s)...)
	entries, _ := os.ReadDir(".")
	for _, e := range entries {
		if s.cell.Notebook == "" && strings.HasSuffix(e.Name(), ".results") || !strings.HasPrefix(e.Name(), ".") && record.IsRun(e.Name()) {
			roots = append(roots, e.Name())
		}
	}
	return roots
}

// run opens the run that the operand names.
func (o operand) run(c *call) (*record.Run, error) {
	dir, err := o.runDir(c)
	if err != nil {
		return nil, err
	}
	return record.Open(dir)
}

// runDir finds the run that the operand names: by its directory, by either end
// of its id, or by its name, which means the newest of that name.
func (o operand) runDir(c *call) (string, error) {
	text, roots := o.path(c), c.runRoots()
	if v, _ := c.interp.Get(o.text); !o.quoted && savedIn(v) != "" {
		text = savedIn(v)
	}
	if record.IsRun(text) {
		return text, nil
	}
	if isFolder(text) {
		roots = []string{text}
	}
	entries, err := record.List(c.ctx, roots, record.Query{})
	if err != nil {
		return "", err
	}
	var names, byID []string
	for _, e := range entries {
		if e.Name == text || isFolder(text) && e.Name == filepath.Base(text) {
			return e.Dir, nil
		}
		if names = append(names, e.Name); len(text) >= 4 && (strings.HasPrefix(e.ID, text) || strings.HasSuffix(e.ID, text)) {
			byID = append(byID, e.Dir)
		}
	}
	switch {
	case len(byID) == 1:
		return byID[0], nil
	case len(byID) > 1:
		return "", fmt.Errorf("%d runs have %s in their ids; give more of the id, or the directory", len(byID), text)
	case isFolder(text):
		return text, nil // opening it gives an account of what is missing
	case suggest.Hint(text, names) != "":
		return "", fmt.Errorf("there is no run %s%s", text, suggest.Hint(text, names))
	}
	return "", fmt.Errorf("there is no run %s; %%results lists them", text)
}

// savedIn returns the directory that a kept result was saved in, or "".
func savedIn(v any) string {
	if kept, ok := v.(*keptResult); ok {
		reference, _ := kept.result.metadata[recheck.RunKey].(record.Reference)
		return reference.Dir
	}
	return ""
}

type showRunCommand struct {
	Run  operand `arg:"" help:"The run's directory, id or name."`
	Path string  `arg:"" optional:"" help:"A gjson path, to show only that part of the metadata."`
}

func (cmd showRunCommand) run(c *call) (result, error) {
	run, err := cmd.Run.run(c)
	if err != nil {
		return result{}, err
	}
	if cmd.Path != "" {
		part := gjson.GetBytes(run.JSON, cmd.Path)
		if !part.Exists() {
			return result{}, fmt.Errorf("the metadata has nothing at %s; the path @keys lists what it has", cmd.Path)
		}
		text, err := indentedJSON(json.RawMessage(part.Raw))
		return result{value: part.Value(), view: view.Doc{Blocks: []view.Block{view.Source("json", string(text))}}}, err
	}
	console, _ := run.ReadFile("console.txt") // a run without it can still be shown
	value := struct {
		record.Metadata
		Config any `json:"config"` // a cell would see raw JSON as a list of bytes
	}{run.Metadata, gjson.ParseBytes(run.Config).Value()}
	doc := inspector.Run(run, string(console))
	if rows, err := audit.Summarize(run); err == nil {
		doc.Add(inspector.Imported(run, rows).Blocks...)
	}
	return result{value: value, view: doc}, nil
}
