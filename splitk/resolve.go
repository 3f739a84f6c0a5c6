package splitk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ulplab/internal/ints"
	"ulplab/internal/notify"
)

// A Source is where a decision came from.
type Source string

// The sources, in the order in which they are tried.
const (
	Explicit   Source = "explicit"
	Workspace0 Source = "workspace0"
	FromTable  Source = "table"
	LiveQuery  Source = "live-query"
	Envelope   Source = "envelope"
)

// Likeliest is the source of a plan that gave a recorded call's output, where a different plan gave it too.
const Likeliest Source = "likeliest"

// A Decision says how a call is split, and how that is known.
type Decision struct {
	Split
	Source   Source  `json:"source"`
	Verified bool    `json:"verified"` // recorded outputs confirm the arithmetic of such a call
	TableID  *string `json:"table_id"`
	Note     string  `json:"note"`
	Warning  string  `json:"warning,omitempty"` // the same for all calls that it holds for
}

// A Request is a call whose split is to be decided.
type Request struct {
	Call
	Profile Profile
	Split   Split // what the user gave; zero to leave it to the Resolver
	Strict  bool  // infer nothing from an envelope
}

// check also completes a split that the caller wrote by hand.
func (req *Request) check() (err error) {
	if req.Profile.Architecture == nil {
		return errors.New("there is no profile; get one from Resolver.Profile")
	}
	if req.Split != (Split{}) {
		req.Split, err = NewSplit(req.Split.S, string(req.Split.Scheme))
	}
	return cmp.Or(req.Call.check(), err)
}

// A Resolver decides splits with the tables in a folder. It is for one goroutine.
// The zero Resolver has no folder, and asks no GPU.
type Resolver struct {
	Store

	openLive func(context.Context, Device) (*heuristic, error) // nil where the device is not this machine's
	warned   map[string]bool
}

// NewResolver returns a Resolver for the user's tables and this machine's GPU.
func NewResolver() *Resolver {
	return &Resolver{Store: Store{Dir: defaultDir()}, openLive: openMatching}
}

// decideOnce decides a split, and gives its warning unless it has done so before.
func (r *Resolver) decideOnce(ctx context.Context, req Request) (Decision, error) {
	d, err := r.decide(ctx, req)
	if d.Warning != "" && !r.warned[d.Warning] {
		if r.warned == nil {
			r.warned = map[string]bool{}
		}
		r.warned[d.Warning] = true
		notify.Warnf(ctx, "%s", d.Warning)
	}
	return d, err
}

// decide tries each [Source] in turn, and leaves the warning to the caller.
func (r *Resolver) decide(ctx context.Context, req Request) (Decision, error) {
	if err := req.check(); err != nil {
		return Decision{}, err
	}
	q := query{Request: req, posed: req.posed()}
	q.setting = q.posed.setting(req.Profile.Workspace)
	if req.Split == noSplit { // needs no table, so no broken table stands in its way
		return q.judge(noSplit, Explicit, "the caller gave it")
	}
	var err error
	if q.tables, err = r.tablesOf(req.Profile); err != nil {
		return Decision{}, err
	}
	switch p := req.Profile; {
	case req.Split != Split{}:
		return q.judge(req.Split, Explicit, "the caller gave it")
	case p.Workspace == 0:
		return q.unsplit(Workspace0, q.noteZero()), nil
	case p.plans != "" && !p.Experimental && !req.empty():
		return q.fromPlans()
	case p.Table == "" && (p.plans == "" || !req.empty()):
		return Decision{}, fmt.Errorf("profile %s has no table, so it cannot decide a split; %s", p.Name, q.giveIt())
	case req.empty():
		return q.unsplit(Envelope, "an empty product has nothing to split"), nil
	}
	if d, err := q.lookUp(ctx); d.S > 0 || err != nil {
		return d, err
	}
	if d, err := q.ask(ctx, r.openLive); d.S > 0 || err != nil {
		return d, err
	}
	return q.infer()
}

// A query is a request on its way to a decision.
type query struct {
	Request
	posed   Call
	setting Setting
	tables  []*Table // the profile's own first
}

func (q *query) unsplit(source Source, note string) Decision {
	d := Decision{Split: noSplit, Source: source, Verified: true, Note: note}
	if q.Profile.Table != "" {
		d.TableID = new(q.Profile.Table)
	}
	return d
}

func (q *query) noteZero() string {
	if len(q.tables) > 0 && q.tables[0].noteZero != "" {
		return q.tables[0].noteZero
	}
	return "without a workspace there is no room for partial sums"
}

// lookUp asks the tables, which are recorded without a bias.
func (q *query) lookUp(ctx context.Context) (d Decision, err error) {
	if q.hasBias() {
		return d, nil
	}
	for _, t := range q.tables {
		if err := t.load(ctx); err != nil {
			return d, err
		}
		c, err := t.lookUp(q.posed, q.Profile.Workspace)
		if err != nil {
			return d, err
		}
		if c == nil {
			continue
		}
		next, err := q.judgeChoice(*c, t.schemes, FromTable, "table "+t.ID+" has this call")
		next.TableID = new(t.ID)
		switch {
		case err != nil:
			return d, err
		case d.S == 0:
			d = next
		case d.Split != next.Split:
			return Decision{}, fmt.Errorf("table %s has %s for this call, and table %s has %s; remove one of them, or %s", *d.TableID, d.Split, t.ID, next.Split, q.giveIt())
		}
	}
	return d, nil
}

// ask asks cuBLASLt itself, if this machine is the profile's device.
func (q *query) ask(ctx context.Context, open func(context.Context, Device) (*heuristic, error)) (Decision, error) {
	if open == nil {
		return Decision{}, nil
	}
	h, err := open(ctx, q.Profile.Device)
	if err != nil {
		return Decision{}, ctx.Err()
	}
	defer h.close()
	c, err := h.query(ctx, q.posed, q.Profile.Workspace, q.Profile.Alignment)
	if c == nil || err != nil {
		return Decision{}, ctx.Err()
	}
	return q.judgeChoice(*c, q.Profile.Architecture.customs, LiveQuery, "cuBLASLt on this machine's "+h.device.GPU+" chose it")
}

// infer concludes from an envelope that the call is not split, or gives up.
func (q *query) infer() (Decision, error) {
	e, id := builtInEnvelopes()[q.Profile.Table], q.Profile.Table
	if len(q.tables) > 0 && q.tables[0].ID == id {
		e = q.tables[0].envelope
	}
	size, bound := int64(q.M)*int64(q.N), e.bound(q.setting, q.K)
	switch {
	case q.hasBias():
		return Decision{}, q.unknown("a bias can change the split, and tables and envelopes are recorded without one", false)
	case e == nil:
		return Decision{}, q.unknown("inference is off for table "+id, true)
	case bound == noBound:
		return Decision{}, q.unknown("the envelope has no bound for this setting and K", true)
	case size <= bound:
		return Decision{}, q.unknown(fmt.Sprintf("M·N = %d is not above %d, the bound past which such calls are not split", size, bound), true)
	case q.Strict || strictEverywhere():
		return Decision{}, q.unknown(fmt.Sprintf("M·N = %d is above the bound of %d, but strict mode infers nothing from that", size, bound), true)
	}
	d := q.unsplit(Envelope, fmt.Sprintf("M·N = %d is above %d, the bound past which such calls are not split", size, bound))
	if e.unvalidated[q.setting.Workspace] {
		d.Verified = false
		d.Warning = fmt.Sprintf("S = 1 is inferred from an unvalidated envelope on %s (%s): a shape above the bound may still be split", q.Profile.Name, q.setting)
	}
	return d, nil
}

func strictEverywhere() bool {
	return os.Getenv("ULPLAB_SPLITK_STRICT") == "1" || os.Getenv("MMAEMU_SPLITK_STRICT") == "1"
}

func (q *query) unknown(why string, recordable bool) error {
	ways := "\n- " + q.giveIt() + "\n- find it from an output of the GPU, with %splitk infer"
	if recordable {
		ways += "\n- add a table that has the shape, with %splitk record on that GPU or %splitk import"
		ways += "\n- ask about an H100 SXM or an H200, whose tables ulplab carries, with the profile h100 or h200"
	}
	return fmt.Errorf("how %s splits M = %d, N = %d, K = %d (%s) is not known: %s; the ways out:%s", q.Profile.Name, q.posed.M, q.posed.N, q.K, q.setting, why, ways)
}

func (q *query) giveIt() string {
	return fmt.Sprintf("give splitk=1 or splitk=(S, %q), in a magic --splitk S --scheme %[1]s", q.Profile.Architecture.Schemes[0])
}

func (q *query) judgeChoice(c choice, schemes schemeMap, source Source, note string) (Decision, error) {
	split, presumed := schemes.split(c)
	if presumed {
		return q.judge(split, source, note, fmt.Sprintf("the scheme of customOption %d is presumed", c.custom))
	}
	return q.judge(split, source, note)
}

// judge makes the decision for a split: it is verified if a table vouches for
// its combination and there is no caveat.
func (q *query) judge(split Split, source Source, note string, caveats ...string) (Decision, error) {
	if err := q.Profile.Architecture.check(split); err != nil {
		return Decision{}, err
	}
	d := Decision{Split: split, Source: source, Verified: true, Note: note}
	if split == noSplit {
		return d, nil
	}
	combination := verifiedCombination(split, q.setting)
	if !slices.ContainsFunc(q.tables, func(t *Table) bool { return slices.Contains(t.combos, combination) }) {
		caveats = append(caveats, "no imported table marks this combination as verified")
	}
	if tile := q.Profile.Architecture.Tile; split.Scheme == Contiguous {
		if tiles := ints.CeilDiv(q.K, tile); (split.S-1)*ints.CeilDiv(tiles, split.S) >= tiles {
			caveats = append(caveats, "the last split is empty, which has never been observed")
		}
		if q.K%tile != 0 && !slices.ContainsFunc(q.tables, func(t *Table) bool { return t.ragged }) {
			caveats = append(caveats, fmt.Sprintf("no imported table vouches for a K that is no multiple of %d", tile))
		}
	}
	d.Verified = len(caveats) == 0
	if q.Profile.Experimental {
		caveats = append(caveats, "the profile is experimental")
	}
	if len(caveats) > 0 {
		d.Warning = fmt.Sprintf("unverified split on %s (%s): %s", q.Profile.Name, combination, strings.Join(caveats, "; "))
	}
	return d, nil
}
