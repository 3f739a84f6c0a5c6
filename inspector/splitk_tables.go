package inspector

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"ulplab/inspector/view"
	"ulplab/splitk"
)

// SplitTable shows a table that something was done with, such as "Imported".
func SplitTable(done string, s splitk.Summary) view.Doc {
	d := view.New(view.Good, "%s table %s: %s, of which %s split.", done, view.Code(s.ID), view.Count(s.Rows, "call"), view.Of(s.SplitRows))
	d.Add(tableDetails(s)...)
	if done == "Recorded" {
		d.Add(view.Notef(view.Info, "To use it, run %s, or give that folder as a profile. It tells how many splits there are, not how they are summed: %s checks that against an output.",
			view.Code("%splitk import "+filepath.Dir(s.Path)), view.Code("%splitk infer")))
	}
	return d
}

func tableDetails(s splitk.Summary) []view.Block {
	var f view.Fields
	f.Add("device", s.Device)
	if s.Profile == "" {
		f.Add("profile", view.Toned(view.Warn, "none: the FP8 arithmetic of this GPU is not known"))
	} else {
		f.Add("profile", view.Code(s.Profile))
	}
	f.Add("experimental", s.Experimental)
	f.Add("inference", either(s.Inference, "on: outputs above its envelope are taken as unsplit", "off: it decides only the calls that it has"))
	f.Add("verified combinations", len(s.Verified))
	f.Add("file", view.Code(s.Path))
	blocks := []view.Block{f}
	if len(s.Envelope) > 0 {
		blocks = append(blocks, envelopeTable("Envelope", map[string][]splitk.Bounds{s.ID: s.Envelope}))
	}
	blocks = append(blocks, view.Fold("Coverage of "+view.Count(len(s.Settings), "setting"), coverageTable(s.Settings)))
	if len(s.Verified) > 0 {
		blocks = append(blocks, view.Fold("Verified combinations", combinationTable(s.Verified)))
	}
	return blocks
}

func coverageTable(settings []splitk.Coverage) view.Table {
	t := view.Table{Columns: []string{"workspace", "inputs", "output", "accumulation", "calls", "split", "largest split M·N", "least split K", "S"}}
	for _, c := range settings {
		var size, k any
		if c.MaxSplitMN != nil && c.MinSplitK != nil {
			size, k = *c.MaxSplitMN, *c.MinSplitK
		}
		t.Add(workspaceText(c.Workspace), c.A+" × "+c.B, c.Out, splitk.Accumulation(c.Fast), c.Rows, c.SplitRows, size, k, commaList(c.Splits))
	}
	return t
}

// combinationTable puts the combinations that differ only in S on one row.
func combinationTable(combinations []splitk.Combination) view.Table {
	counts := map[[4]string][]int{}
	for _, c := range combinations {
		kind := [4]string{string(c.Scheme), splitk.Accumulation(c.Fast), c.Pair, c.Out}
		counts[kind] = append(counts[kind], c.S)
	}
	t := view.Table{Columns: []string{"scheme", "accumulation", "inputs", "output", "S"}}
	for _, kind := range slices.SortedFunc(maps.Keys(counts), func(x, y [4]string) int { return slices.Compare(x[:], y[:]) }) {
		t.Add(kind[0], kind[1], kind[2], kind[3], commaList(slices.Sorted(slices.Values(counts[kind]))))
	}
	return t
}

func envelopeTable(title string, envelopes map[string][]splitk.Bounds) view.Table {
	t := view.Table{Title: title, Columns: []string{"table", "workspace", "settings", "unsplit above an M·N of", "up to", "validated"}}
	for _, id := range slices.Sorted(maps.Keys(envelopes)) {
		for _, b := range envelopes[id] {
			t.Add(view.Code(id), workspaceText(b.Workspace), b.Settings, b.Least, b.Greatest, b.Validated)
		}
	}
	return t
}

// SplitListing shows what decisions can draw on.
func SplitListing(l *splitk.Listing) view.Doc {
	d := view.New(view.Plain, "There are %d profiles and %s.", len(l.Profiles), view.Bold(view.Count(len(l.Tables), "imported table")))
	if len(l.Tables) == 0 {
		d = view.New(view.Plain, "There are %d profiles and %s, so but for h100 and h200 only outputs above an envelope are decided.", len(l.Profiles), view.Bold("no imported tables"))
	}
	profiles := view.Table{Title: "Profiles", Columns: []string{"profile", "device", "caller", "workspace", "splits are"}}
	for _, p := range l.Profiles {
		splits := "validated"
		switch {
		case splitk.NamesPlans(p.Name):
			splits = "recorded, in a table that ulplab carries"
		case p.Table == "":
			splits = "only as given"
		case p.Workspace == 0:
			splits = "never chosen"
		case p.Experimental:
			splits = "experimental"
		}
		profiles.Add(view.Code(p.Name), p.Device, p.Caller, workspaceText(p.Workspace), splits)
	}
	d.Add(profiles, envelopeTable("Built-in envelopes", l.Envelopes),
		view.Notef(view.Muted, "A bound depends on the formats, the accumulation and, on the H100, on K. They were measured by Xun Ding for mmaemu 0.1.0. Imported tables are kept in %s.", view.Code(l.Dir)))
	for _, s := range l.Tables {
		d.Add(view.Section{Title: fmt.Sprintf("%s: %s, %s split", s.ID, view.Count(s.Rows, "call"), view.Of(s.SplitRows)), Blocks: tableDetails(s)})
	}
	return d
}

// SplitAudit shows the checks of a table.
func SplitAudit(a *splitk.Audit) view.Doc {
	t := view.Table{Columns: []string{"check", "cases", "failed"}}
	var examples []view.Block
	failed := 0
	for _, check := range []struct {
		name string
		splitk.Test
	}{
		{"Rows of one call agree", a.Conflicts},
		{"Alignment changes no split", a.Alignment},
		{"A D scale changes no split", a.ScaleOut},
		{"Nothing above the envelope splits", a.Envelope},
		{"The sidecar's counts match the rows", a.Settings},
	} {
		switch {
		case check.Tested == 0:
			t.Add(check.name, 0, view.Toned(view.Muted, "nothing to test"))
		case check.Failed == 0:
			t.Add(check.name, check.Tested, 0)
		default:
			failed++
			t.Add(check.name, check.Tested, view.Of(check.Failed).WithFill(view.Bad))
		}
		for _, example := range check.Examples {
			examples = append(examples, view.Notef(view.Bad, "%s.", example))
		}
	}
	d := view.New(view.Good, "Table %s %s.", view.Code(a.Table.ID), view.Bold("passes every check"))
	if !a.Pass {
		d = view.New(view.Bad, "Table %s %s.", view.Code(a.Table.ID), view.Bold("fails "+view.Count(failed, "check")))
	}
	var f view.Fields
	f.Add("digest", either(a.DigestChecked, "matches", "a raw recording has none"))
	f.Add("calls", a.Table.Rows)
	f.Add("split calls", view.Textf("%s, of which %s are not verified", view.Of(a.Table.SplitRows), view.Of(a.Unproven)))
	f.Add("failed queries", a.FailedQueries)
	d.Add(slices.Concat([]view.Block{t}, examples, []view.Block{f}, tableDetails(a.Table))...)
	return d
}
