package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ulplab/internal/notify"
	"ulplab/internal/parallel"
)

// An Entry is a run in a listing.
type Entry struct {
	Summary
	Dir    string `json:"dir"`
	Values []any  `json:"values,omitempty"` // one for each path of Query.Select
}

// A Query chooses runs, and what to tell of them, by gjson paths into their metadata.
type Query struct {
	Where  []string // filters such as "config.seed==42", all of which must hold
	Select []string
}

// maxDepth is how far below a root a listing looks: the runs of a notebook
// lie three levels below its folder.
const maxDepth = 4

// List returns the runs in and below the roots that match q, newest first.
// One that cannot be read is left out with a warning.
func List(ctx context.Context, roots []string, q Query) ([]Entry, error) {
	filters := make([]filter, len(q.Where))
	for i, text := range q.Where {
		var err error
		if filters[i], err = parseFilter(text); err != nil {
			return nil, err
		}
	}
	var entries []Entry
	dirs := slices.Compact(slices.Sorted(slices.Values(roots)))
	for depth := 0; depth <= maxDepth && len(dirs) > 0; depth++ {
		found := make([]*Entry, len(dirs))
		below := make([][]string, len(dirs))
		buffers := make([]bytes.Buffer, parallel.Workers(len(dirs)))
		err := parallel.For(ctx, len(dirs), func(worker, i int) (err error) {
			found[i], err = readEntry(dirs[i], filters, q.Select, &buffers[worker])
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errForeign) {
				below[i] = subfolders(dirs[i])
			} else if err != nil {
				notify.Warnf(ctx, "%s is left out: %v", dirs[i], err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, e := range found {
			if e != nil {
				entries = append(entries, *e)
			}
		}
		dirs = slices.Concat(below...)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.Dir, b.Dir)) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Dir == b.Dir }), nil
}

// readEntry returns the entry of the run in dir, or nil if a filter does not match it.
func readEntry(dir string, filters []filter, selected []string, buf *bytes.Buffer) (*Entry, error) {
	f, err := openRegular(os.DirFS(dir), metadataFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	buf.Reset()
	if _, err := buf.ReadFrom(f); err != nil {
		return nil, err
	}
	data := buf.Bytes()
	if !gjson.ValidBytes(data) {
		_, err := parse(dir, data)
		return nil, err
	}
	if err := checkSchema(data); err != nil {
		return nil, err
	}
	for _, filter := range filters {
		if !filter.match(data) {
			return nil, nil
		}
	}
	v := gjson.GetManyBytes(data, "id", "name", "kind", "status", "timestamp_utc", "headline")
	e := &Entry{Summary: Summary{v[0].Str, v[1].Str, v[2].Str, v[3].Str, v[4].Time(), v[5].Str}, Dir: dir}
	if e.ID == "" && isImported(data) {
		e.Summary = importMetadata(dir, data).Summary
	}
	for _, value := range gjson.GetManyBytes(data, selected...) {
		e.Values = append(e.Values, value.Value())
	}
	return e, nil
}

// Dirs returns the directories in and below the roots that hold a run, or what is left of one.
func Dirs(roots []string) []string {
	return Find(roots, func(dir string) bool {
		_, err := Open(dir)
		return IsRun(dir) && !errors.Is(err, errForeign)
	})
}

// Find returns the directories in and below dirs that are wanted. It looks into none of those.
func Find(dirs []string, wanted func(dir string) bool) (found []string) {
	for range maxDepth + 1 {
		var below []string
		for _, dir := range dirs {
			if wanted(dir) {
				found = append(found, dir)
			} else {
				below = append(below, subfolders(dir)...)
			}
		}
		dirs = below
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// subfolders lists the folders in dir that are not hidden.
func subfolders(dir string) (dirs []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			dirs = append(dirs, filepath.Join(dir, e.Name()))
		}
	}
	return dirs
}
