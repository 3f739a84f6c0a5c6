package splitk

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ulplab/numeric"
	"ulplab/numeric/gemm"
)

// A Layer is one call of a PyTorch product, whose output is M×N.
type Layer struct {
	// Call is linear, whose weights are N×K; mm, whose are K×N; bmm or bmm.T, by the same difference; or scaled_mm.
	Call   string         `json:"call"`
	Format numeric.Format `json:"format"` // of the factors; tf32 is f32 with allow_tf32
	Out    numeric.Format `json:"out"`
	Bias   bool           `json:"bias,omitempty"`
	Fast   bool           `json:"fast,omitempty"`  // scaled_mm's use_fast_accum
	Batch  int            `json:"batch,omitempty"` // of a bmm
	M      int            `json:"-"`
	N      int            `json:"n"`
	K      int            `json:"k"`
}

// Calls lists what a Layer can be.
func Calls() []string { return []string{"linear", "mm", "bmm", "bmm.T", "scaled_mm"} }

// setting describes all but the sizes.
func (l Layer) setting() string {
	text := fmt.Sprintf("%s in %v", l.Call, l.Format)
	if l.Call == "scaled_mm" {
		text += fmt.Sprintf(" into %v, %s", l.Out, Accumulation(l.Fast))
	}
	if l.Batch > 0 {
		text += fmt.Sprintf(", in batches of %d", l.Batch)
	}
	if l.Bias {
		text += ", with a bias"
	}
	return text
}

func (l Layer) String() string { return fmt.Sprintf("N = %d and K = %d (%s)", l.N, l.K, l.setting()) }

// A PlanTable holds the plan that each of many calls was seen to follow on one GPU. Every entry comes from a
// live call, whose output the plan reproduced on inputs that are hard to sum.
type PlanTable struct {
	Schema  string      `json:"schema"`
	Version int         `json:"version"`
	Device  Device      `json:"device"`
	Caller  string      `json:"caller"` // such as "torch 2.11.0"
	Plans   []gemm.Plan `json:"plans"`  // without scales
	Series  []Series    `json:"series,omitempty"`
}

const planSchema, planVersion = "ulplab.plans", 1

// A Series is a layer at every M that was recorded.
type Series struct {
	Layer
	Stretches []Stretch `json:"m"` // with M rising
}

// A Stretch is evenly spaced values of M that have one plan. Its JSON form is the list of its four numbers, with a
// fifth, 1, if it is open.
type Stretch struct {
	From, To, Step int
	Plan           int  // an index into the table's plans, or NoPlan
	Open           bool // a different plan gave the same outputs
}

// NoPlan stands for a call whose output no one plan gave.
const NoPlan = -1

// MarshalJSON writes a list.
func (s Stretch) MarshalJSON() ([]byte, error) {
	list := []int{s.From, s.To, s.Step, s.Plan}
	if s.Open {
		list = append(list, 1)
	}
	return json.Marshal(list)
}

// UnmarshalJSON reads one.
func (s *Stretch) UnmarshalJSON(data []byte) error {
	var list [5]int
	err := json.Unmarshal(data, &list)
	*s = Stretch{list[0], list[1], list[2], list[3], list[4] != 0}
	return err
}

// NewPlanTable returns an empty table.
func NewPlanTable(device Device, caller string) *PlanTable {
	return &PlanTable{Schema: planSchema, Version: planVersion, Device: device, Caller: caller, Plans: []gemm.Plan{}}
}

// A Finding is what the output of one call shows.
type Finding struct {
	Plan *gemm.Plan // the likeliest that gave it, or nil
	Open bool       // a different plan gave it too
}

// Add records a layer's findings, by M. Those not above all that the layer has already are left out.
func (t *PlanTable) Add(l Layer, byM map[int]Finding) {
	l.M = 0
	at, found := slices.BinarySearchFunc(t.Series, l, compareSeries)
	if !found {
		t.Series = slices.Insert(t.Series, at, Series{Layer: l})
	}
	s := &t.Series[at]
	indices := map[*gemm.Plan]int{nil: NoPlan}
	for _, m := range slices.Sorted(maps.Keys(byM)) {
		found := byM[m]
		if _, known := indices[found.Plan]; !known {
			indices[found.Plan] = t.indexOf(*found.Plan)
		}
		s.extend(m, indices[found.Plan], found.Open)
	}
}

func (t *PlanTable) indexOf(plan gemm.Plan) int {
	text := plan.String()
	if i := slices.IndexFunc(t.Plans, func(p gemm.Plan) bool { return len(p.Cuts) == len(plan.Cuts) && p.String() == text }); i >= 0 {
		return i
	}
	t.Plans = append(t.Plans, plan)
	return len(t.Plans) - 1
}

func (s *Series) extend(m, plan int, open bool) {
	if n := len(s.Stretches); n > 0 {
		last := &s.Stretches[n-1]
		if m <= last.To {
			return
		}
		if last.Plan == plan && last.Open == open && (last.From == last.To || m-last.To == last.Step) {
			last.To, last.Step = m, m-last.To
			return
		}
	}
	s.Stretches = append(s.Stretches, Stretch{m, m, 1, plan, open})
}

func compareSeries(s Series, l Layer) int {
	return cmp.Or(cmp.Compare(s.Call, l.Call), cmp.Compare(s.K, l.K), cmp.Compare(s.N, l.N), cmp.Compare(s.Batch, l.Batch),
		cmp.Compare(bit(s.Bias), bit(l.Bias)), cmp.Compare(bit(s.Fast), bit(l.Fast)),
		cmp.Compare(s.Format.String(), l.Format.String()), cmp.Compare(s.Out.String(), l.Out.String()))
}

// Find returns a layer's series, whatever its M, or an error that lists the ways out.
func (t *PlanTable) Find(l Layer) (*Series, error) {
	if at, found := slices.BinarySearchFunc(t.Series, l, compareSeries); found {
		return &t.Series[at], nil
	}
	why := "the table has no such call"
	if slices.ContainsFunc(t.Series, func(s Series) bool { return s.setting() == l.setting() }) {
		why = "the table has other sizes"
	}
	return nil, t.unknown(l.String(), why)
}

// Lookup returns a call's plan. It is from the table, or the likeliest, if that M was recorded, and from an
// envelope if the recorded ones on both sides of it agree. It never guesses further.
func (t *PlanTable) Lookup(l Layer) (gemm.Plan, Source, error) {
	s, err := t.Find(l)
	if err != nil {
		return gemm.Plan{}, "", err
	}
	call := fmt.Sprintf("M = %d, %v", l.M, l)
	at := slices.IndexFunc(s.Stretches, func(s Stretch) bool { return l.M <= s.To })
	if at < 0 || at == 0 && l.M < s.Stretches[0].From {
		return gemm.Plan{}, "", t.unknown(call, "no M so large, or so small, was recorded")
	}
	stretch, source := s.Stretches[at], FromTable
	if stretch.Open {
		source = Likeliest
	}
	if l.M < stretch.From || (l.M-stretch.From)%stretch.Step != 0 {
		source = Envelope
	}
	switch {
	case l.M < stretch.From && s.Stretches[at-1].Plan != stretch.Plan:
		return gemm.Plan{}, "", t.unknown(call, fmt.Sprintf("the plan changes between M = %d and %d", s.Stretches[at-1].To, stretch.From))
	case stretch.Plan == NoPlan:
		return gemm.Plan{}, "", t.unknown(call, "no one plan gave that call's output")
	}
	return t.Plans[stretch.Plan], source, nil
}

func (t *PlanTable) unknown(call, why string) error {
	return fmt.Errorf("how %s on the %s sums %s is not known: %s; the ways out:"+
		"\n- record it on that GPU, with %%splitk record --torch"+
		"\n- find it from an output of the GPU, with %%why"+
		"\n- give matmul a plan of your own", t.Caller, t.Device.GPU, call, why)
}

// Count returns how many calls were recorded, and how many of those have no plan.
func (t *PlanTable) Count() (calls, unknown int) {
	for _, s := range t.Series {
		for _, r := range s.Stretches {
			n := (r.To-r.From)/r.Step + 1
			calls += n
			if r.Plan == NoPlan {
				unknown += n
			}
		}
	}
	return calls, unknown
}

// Bytes returns the table's file, with a line for each plan and series. The same table always gives the same bytes.
func (t *PlanTable) Bytes() []byte {
	var file bytes.Buffer
	head, _ := json.Marshal(map[string]any{"schema": t.Schema, "version": t.Version, "device": t.Device, "caller": t.Caller})
	file.Write(bytes.TrimSuffix(head, []byte("}")))
	writeList(&file, "plans", t.Plans)
	writeList(&file, "series", t.Series)
	file.WriteString("}\n")
	return file.Bytes()
}

func writeList[T any](file *bytes.Buffer, name string, items []T) {
	lines := make([][]byte, len(items))
	for i, item := range items {
		lines[i], _ = json.Marshal(item) // it holds only what JSON can
	}
	fmt.Fprintf(file, ",\n%q:[\n%s]", name, bytes.Join(lines, []byte(",\n")))
}

// ParsePlanTable reads what [PlanTable.Bytes] wrote.
func ParsePlanTable(data []byte) (*PlanTable, error) {
	var t PlanTable
	err := json.Unmarshal(data, &t)
	switch {
	case t.Schema == planSchema && t.Version > planVersion:
		return nil, fmt.Errorf("the table is of version %d, which is newer than this ulplab reads; upgrade ulplab", t.Version)
	case err != nil:
		return nil, fmt.Errorf("the table is damaged: %w", err)
	case t.Schema != planSchema:
		return nil, errors.New("it is no table of plans; %splitk record --torch writes one")
	}
	slices.SortStableFunc(t.Series, func(a, b Series) int { return compareSeries(a, b.Layer) })
	for _, s := range t.Series {
		previous := 0
		for _, r := range s.Stretches {
			if r.From <= previous || r.To < r.From || r.Step < 1 || r.Plan < NoPlan || r.Plan >= len(t.Plans) {
				return nil, fmt.Errorf("the table is damaged at %v; record it again", s.Layer)
			}
			previous = r.To
		}
		if previous == 0 {
			return nil, fmt.Errorf("the table has no M for %v; record it again", s.Layer)
		}
	}
	return &t, nil
}
