package sass

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// Data is what a cubin holds beside its code. A full nvdisasm listing has some of it.
type Data struct {
	Resources map[string]*Resources // by function
	Banks     map[int][]Symbol      // by bank: the variables of bank 3, and whose address each slot of bank 4 holds
	Sections  []Section
}

// A Symbol names some bytes of a constant bank.
type Symbol struct {
	Name         string
	Offset, Size int
}

// A Section is one section of a cubin.
type Section struct {
	Name        string       `json:"name"`
	Size        int          `json:"size"`
	Relocations []Relocation `json:"relocations"`
}

// A Relocation is a place that the loader fills in.
type Relocation struct {
	Offset int    `json:"offset"`
	Type   string `json:"type"`
	Symbol string `json:"symbol"`
	Addend int64  `json:"addend"`
}

// Resources are what a kernel asks of the GPU.
type Resources struct {
	Registers     int     `json:"registers"`    // of a thread; 0 if not known
	Shared        int     `json:"shared_bytes"` // static; from sm_90 with the 1,024 that the system takes
	Stack         int     `json:"stack_bytes"`
	NamedBarriers int     `json:"named_barriers"` // those of bar.sync, not the scoreboard's
	MaxThreads    int     `json:"max_threads"`    // from __launch_bounds__, or 0
	ParamBase     int     `json:"parameter_base"` // in bank 0
	Params        []Param `json:"parameters"`
	Complete      bool    `json:"-"` // the attributes were there to read, so a zero means none
}

// A Param is a parameter of a kernel.
type Param struct {
	Ordinal int    `json:"ordinal"`
	Offset  int    `json:"offset"` // from the first
	Size    int    `json:"size"`
	Name    string `json:"name,omitempty"` // a cubin has no names; the source does
}

func (d *Data) resources(function string) *Resources {
	if d.Resources == nil {
		d.Resources = map[string]*Resources{}
	}
	if d.Resources[function] == nil {
		d.Resources[function] = &Resources{Params: []Param{}}
	}
	return d.Resources[function]
}

func (d *Data) addConstant(bank int, s Symbol) {
	if d.Banks == nil {
		d.Banks = map[int][]Symbol{}
	}
	d.Banks[bank] = append(d.Banks[bank], s)
}

// The attributes of .nv.info sections, which NVIDIA's tools call EIATTR_ and these names.
const (
	attrMaxThreads   = 0x05
	attrParamCbank   = 0x0a
	attrFrameSize    = 0x11
	attrKparamInfo   = 0x17
	attrRegcount     = 0x2f
	attrKparamInfoV2 = 0x45
	attrNumBarriers  = 0x4c
)

// attribute takes in one record about a function: a format, an id, 16 bits, and any payload.
func (d *Data) attribute(function string, record []byte) {
	record = append(slices.Clip(record), make([]byte, 16)...) // what is missing reads as zero
	u16 := func(at int) int { return int(binary.LittleEndian.Uint16(record[at:])) }
	u32 := func(at int) int { return int(binary.LittleEndian.Uint32(record[at:])) }
	switch r := d.resources(function); record[1] {
	case attrRegcount:
		r.Registers, r.Complete = u32(8), true
	case attrFrameSize:
		r.Stack = u32(8)
	case attrNumBarriers:
		r.NamedBarriers = int(record[2])
	case attrMaxThreads:
		r.MaxThreads = min(u32(4), 1024) * min(u32(8), 1024) * min(u32(12), 1024)
	case attrParamCbank:
		r.ParamBase = u16(8)
	case attrKparamInfo:
		r.addParam(Param{Ordinal: u16(8), Offset: u16(10), Size: u32(12) >> 18})
	case attrKparamInfoV2:
		r.addParam(Param{Ordinal: u16(8), Offset: u16(10), Size: u32(12) & 0xffff})
	}
}

func (r *Resources) addParam(p Param) {
	if at, found := slices.BinarySearchFunc(r.Params, p, func(a, b Param) int { return a.Ordinal - b.Ordinal }); !found {
		r.Params = slices.Insert(r.Params, at, p)
	}
}

// A dataReader rebuilds Data from the directives with which nvdisasm prints the other sections.
type dataReader struct {
	*Data
	section string
	record  []byte
	subject string // the symbol that the record names
}

func (r *dataReader) comment(line string) {
	if strings.Contains(line, "nvinfo :") {
		r.endRecord()
	}
}

func (r *dataReader) endRecord() {
	owner, _ := strings.CutPrefix(strings.TrimPrefix(r.section, ".nv.info"), ".")
	if function := cmp.Or(owner, r.subject); len(r.record) > 1 && function != "" {
		r.attribute(function, r.record)
	}
	r.record, r.subject = nil, ""
}

func (r *dataReader) endSection() {
	r.endRecord()
	r.section = ""
}

func (r *dataReader) directive(offset int, name, values string) {
	values = strings.TrimSpace(values)
	if kernel, ok := strings.CutPrefix(r.section, ".nv.shared."); ok && name == ".zero" {
		r.resources(kernel).Shared += numberAfter(values, "")
	}
	if r.section == ".nv.constant4" && name == ".dword" {
		r.addConstant(4, Symbol{values, offset, 8})
	}
	if !strings.HasPrefix(r.section, ".nv.info") {
		return
	}
	size := map[string]int{".byte": 1, ".short": 2, ".word": 4, ".dword": 8}[name]
	for _, value := range split(values) {
		if symbol, ok := strings.CutPrefix(value, "index@("); ok {
			r.subject = strings.TrimSuffix(symbol, ")")
		}
		n, _ := strconv.ParseUint(value, 0, 64) // no attribute that is read holds an expression
		r.record = append(r.record, binary.LittleEndian.AppendUint64(nil, n)[:size]...)
	}
}
