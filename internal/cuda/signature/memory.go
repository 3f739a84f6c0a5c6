package signature

import (
	"cmp"
	"slices"
	"unsafe"

	"ulplab/numeric/matrix"
)

// A Region is a stretch of memory that a call can reach, to become one buffer where the call runs.
type Region struct {
	Name  string
	Bytes []byte
	start uintptr
}

// Memory is the regions of some arguments, in their order.
type Memory []Region

// MemoryOf returns the memory of the matrices among the arguments. Those that overlap share a
// region, so that they alias wherever it is copied to.
func MemoryOf(args []Bound) Memory {
	var all Memory
	for _, arg := range args {
		if m := arg.Matrix; m != nil && m.Len() > 0 {
			all = append(all, Region{cmp.Or(arg.Name, "a buffer"), m.Bytes(), m.Addr(0, 0)})
		}
	}
	for i := 0; i < len(all); i++ {
		for j := i + 1; j < len(all); j++ {
			first, second := all[i], all[j]
			if second.start < first.start {
				first, second = second, first
			}
			if offset := int(second.start - first.start); offset < len(first.Bytes) { // so both lie in one allocation
				first.Bytes = unsafe.Slice(&first.Bytes[0], max(len(first.Bytes), offset+len(second.Bytes)))
				all[i], all, j = first, slices.Delete(all, j, j+1), i
			}
		}
	}
	return all
}

// Find returns the region that holds element (i, j) of m, and the element's offset in it.
func (all Memory) Find(m *matrix.Matrix, i, j int) (region, offset int, ok bool) {
	if m.Len() == 0 {
		return 0, 0, false
	}
	address := m.Addr(i, j)
	for region, r := range all {
		if address >= r.start && address-r.start < uintptr(len(r.Bytes)) {
			return region, int(address - r.start), true
		}
	}
	return 0, 0, false
}
