package splitk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Device is a GPU with a version of cuBLASLt. The library's choices depend on
// all of it: a compute capability alone does not identify them.
type Device struct {
	GPU        string `json:"gpu"`
	Capability [2]int `json:"capability"`
	SMs        int    `json:"sm_count"`
	Library    string `json:"cublaslt"`
	Driver     string `json:"driver,omitempty"`
}

// UnmarshalJSON also takes versions as the numbers that the libraries report,
// and a capability such as "8.9": the format does not say which they are.
func (d *Device) UnmarshalJSON(data []byte) error {
	field := gjson.ParseBytes(data).Get
	*d = Device{GPU: field("gpu").String(), SMs: int(field("sm_count").Int()), Library: field("cublaslt").String(), Driver: field("driver").String()}
	if version := field("cublaslt").Uint(); version >= 10000 {
		d.Library = libraryVersion(version)
	}
	if c := field("capability"); c.IsArray() {
		d.Capability = [2]int{int(c.Get("0").Int()), int(c.Get("1").Int())}
	} else {
		_, _ = fmt.Sscanf(c.String(), "%d.%d", &d.Capability[0], &d.Capability[1]) // else it stays unknown
	}
	return nil
}

// libraryVersion spells cuBLASLt's 120803 as 12.8.3.
func libraryVersion(n uint64) string { return fmt.Sprintf("%d.%d.%d", n/10000, n/100%100, n%100) }

func (d Device) String() string {
	if d.GPU == "" {
		return "an unnamed GPU"
	}
	return fmt.Sprintf("%s (%d SMs), cuBLASLt %s", d.GPU, d.SMs, d.Library)
}

// release returns the library's version without a build number, which the
// library itself does not tell.
func (d Device) release() string {
	parts := strings.Split(d.Library, ".")
	return strings.Join(parts[:min(3, len(parts))], ".")
}

// same reports whether two devices make the same choices.
func (d Device) same(e Device) bool {
	return d.GPU != "" && d.GPU == e.GPU && d.SMs == e.SMs && d.release() == e.release()
}

// slug returns a name for the device such as rtx4090-128sm-lt12.8.3.
func (d Device) slug() string {
	name := strings.NewReplacer("nvidia", "", "geforce", "").Replace(strings.ToLower(d.GPU))
	return fmt.Sprintf("%s-%dsm-lt%s", plainName(name), d.SMs, plainName(d.release()))
}

// plainName drops what should not be in the name of a file.
func plainName(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._-", r) {
			return r
		}
		return -1
	}, text)
}

// A Profile is a way to call cuBLASLt on a device.
type Profile struct {
	Name         string        `json:"name"`
	Architecture *Architecture `json:"architecture"`
	Device       Device        `json:"device,omitzero"`
	Caller       string        `json:"caller,omitempty"`
	Workspace    int64         `json:"workspace"` // in bytes; negative if it is not known
	Alignment    int           `json:"alignment,omitempty"`
	Table        string        `json:"table_id,omitempty"` // of the table that it was made for
	Experimental bool          `json:"experimental"`       // its split calls have not been checked

	file  *Table // a table that was named in place of a profile
	plans string // the name of its table of plans, if it has that kind
}

const (
	mib          = 1 << 20
	h100Table    = "heur_h100pcie_lt12.8.3.14"
	rtx4060Table = "heur_rtx4060_lt12.8.3.14"

	torch             = "torch 2.7.1"
	transformerEngine = "Transformer Engine 2.3"
)

var (
	h100PCIe = Device{GPU: "NVIDIA H100 PCIe", Capability: [2]int{9, 0}, SMs: 114, Library: "12.8.3.14"}
	h100SXM  = Device{GPU: "NVIDIA H100 80GB HBM3", Capability: [2]int{9, 0}, SMs: 132, Library: "13.1.0"}
	h200     = Device{GPU: "NVIDIA H200", Capability: [2]int{9, 0}, SMs: 132, Library: "13.1.0"}
	rtx4060  = Device{GPU: "NVIDIA GeForce RTX 4060", Capability: [2]int{8, 9}, SMs: 24, Library: "12.8.3.14"}
)

var builtInProfiles = []Profile{
	{Name: "hopper", Architecture: hopper, Device: h100PCIe, Table: h100Table, Caller: torch, Workspace: mib},
	{Name: "hopper-te", Architecture: hopper, Device: h100PCIe, Table: h100Table, Caller: transformerEngine, Workspace: 32 * mib, Alignment: 256, Experimental: true},
	{Name: "hopper-ws0", Architecture: hopper, Device: h100PCIe, Table: h100Table, Caller: torch},
	{Name: "ada", Architecture: ada, Device: rtx4060, Table: rtx4060Table, Caller: torch, Workspace: mib},
	{Name: "ada-te", Architecture: ada, Device: rtx4060, Table: rtx4060Table, Caller: transformerEngine, Workspace: 4 * mib, Alignment: 256, Experimental: true},
	{Name: "ada-ws0", Architecture: ada, Device: rtx4060, Table: rtx4060Table, Caller: torch},
	{Name: "hopper-experimental", Architecture: hopper, Workspace: -1, Experimental: true},
	{Name: "h100", Architecture: hopper, Device: h100SXM, Caller: "torch 2.11.0", Workspace: mib, plans: "h100"},
	{Name: "h200", Architecture: hopper, Device: h200, Caller: "torch 2.11.0", Workspace: mib, plans: "h200"},
}

// ProfileNames lists the built-in profiles.
func ProfileNames() []string { return profileNames(builtInProfiles) }

func profileNames(profiles []Profile) []string {
	names := make([]string, len(profiles))
	for i, p := range profiles {
		names[i] = p.Name
	}
	return names
}

// WithWorkspace returns the profile with another workspace, in bytes.
func (p Profile) WithWorkspace(bytes int64) Profile {
	p.Experimental = p.Experimental || bytes != p.Workspace && bytes != 0
	p.Workspace = bytes
	return p
}

// reads reports whether a table holds the profile's choices.
func (p Profile) reads(t *Table) bool {
	return p.plans == "" && (t.ID == p.Table || p.Device.same(t.Device))
}

// profileOfPlans returns the profile of a file that holds a [PlanTable].
func profileOfPlans(file string) (Profile, error) {
	t, err := Shipped(file)
	if err != nil {
		return Profile{}, err
	}
	arch := architectureOf(t.Device)
	if arch == nil {
		return Profile{}, fmt.Errorf("the FP8 arithmetic of the %s is not known; torch_mm takes the table for other formats", t.Device.GPU)
	}
	return Profile{Name: file, Architecture: arch, Device: t.Device, Caller: t.Caller, Workspace: -1, plans: file}, nil
}

// profileOf returns the profile of torch on a table's device.
func profileOf(t *Table) (Profile, error) {
	if i := slices.IndexFunc(builtInProfiles, func(p Profile) bool { return p.reads(t) }); i >= 0 {
		return builtInProfiles[i], nil
	}
	arch := architectureOf(t.Device)
	if arch == nil {
		return Profile{}, fmt.Errorf("table %s is of compute capability %d.%d, and only the FP8 arithmetic of 8.9 and 9.0 is known; %%splitk infer tells whether an output of that GPU fits either",
			t.ID, t.Device.Capability[0], t.Device.Capability[1])
	}
	return Profile{Name: t.Device.slug(), Architecture: arch, Device: t.Device, Table: t.ID, Caller: "torch", Workspace: mib, Experimental: true}, nil
}
