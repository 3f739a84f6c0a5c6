package splitk

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"ulplab/internal/suggest"
)

// PlanSuffix ends the name of a file that holds a [PlanTable].
const PlanSuffix = ".plans.json"

var (
	//go:embed h100.plans.json
	h100File []byte
	//go:embed h200.plans.json
	h200File []byte
)

// shipped holds the tables that ulplab carries. Each is parsed when it is first asked for.
var shipped = map[string]func() (*PlanTable, error){
	"h100": sync.OnceValues(func() (*PlanTable, error) { return ParsePlanTable(h100File) }),
	"h200": sync.OnceValues(func() (*PlanTable, error) { return ParsePlanTable(h200File) }),
}

// NamesPlans reports whether a name is of the kind that [Shipped] takes.
func NamesPlans(name string) bool { return shipped[name] != nil || strings.HasSuffix(name, PlanSuffix) }

// Shipped returns the table that ulplab carries for a GPU, or else the one in a file.
func Shipped(name string) (*PlanTable, error) {
	if load, ok := shipped[name]; ok {
		return load()
	}
	if !NamesPlans(name) {
		unknown := suggest.Unknown("recorded GPU", name, slices.Sorted(maps.Keys(shipped)))
		return nil, fmt.Errorf("%w; for another GPU, give the file that %%splitk record --torch writes on it", unknown)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	t, err := ParsePlanTable(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return t, nil
}
