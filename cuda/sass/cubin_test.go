package sass_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ulplab/cuda/sass"
)

// tinyCubin returns a cubin of under a kilobyte, with one of each part that is read.
func tinyCubin() []byte {
	pack := func(values ...any) (data []byte) {
		for _, v := range values {
			data, _ = binary.Append(data, binary.LittleEndian, v)
		}
		return data
	}
	const names = "\x00.text.k\x00.nv.info\x00.nv.info.k\x00.nv.shared.k\x00.nv.constant3\x00.nv.constant4\x00"
	at := func(name string) uint32 { return uint32(bytes.Index([]byte(names), []byte(name+"\x00"))) }
	sections := []struct {
		elf.Section64
		data []byte
	}{
		0: {},
		1: {elf.Section64{Type: uint32(elf.SHT_STRTAB)}, []byte(names)},
		2: {elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: 1}, pack(elf.Sym64{}, elf.Sym64{Name: at("k"), Shndx: 7, Size: 4})},
		3: {elf.Section64{Type: uint32(elf.SHT_PROGBITS), Name: at(".text.k")}, make([]byte, 16)},
		4: {elf.Section64{Name: at(".nv.info")}, pack([]uint16{0x2f04, 8}, []uint32{1, 24})},
		5: {elf.Section64{Name: at(".nv.info.k")}, pack([]uint16{0x1704, 12}, []uint32{0, 0, 8 << 18})},
		6: {elf.Section64{Type: uint32(elf.SHT_NOBITS), Name: at(".nv.shared.k")}, make([]byte, 8)},
		7: {elf.Section64{Name: at(".nv.constant3")}, nil},
		8: {elf.Section64{Name: at(".nv.constant4")}, nil},
		9: {elf.Section64{Type: uint32(elf.SHT_RELA), Info: 8}, pack(elf.Rela64{Info: elf.R_INFO(1, 2)})},
	}
	const headerSize = 64
	var body, table []byte
	for _, s := range sections {
		s.Off, s.Size = uint64(headerSize+len(body)), uint64(len(s.data))
		body, table = append(body, s.data...), append(table, pack(s.Section64)...)
	}
	return pack(elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(elf.EM_CUDA), Version: 1, Flags: 80,
		Shoff: uint64(headerSize + len(body)), Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: 1,
	}, body, table)
}

func TestReadTinyCubin(t *testing.T) {
	c, err := sass.ReadCubin(tinyCubin())
	if err != nil {
		t.Fatal(err)
	}
	want := &sass.Resources{Registers: 24, Shared: 8, Params: []sass.Param{{Size: 8}}, Complete: true}
	if diff := cmp.Diff(want, c.Resources["k"]); diff != "" || c.Arch != "sm_80" || len(c.Sections[8].Relocations) != 1 {
		t.Errorf("%s, %v: %s", c.Arch, c.Sections, diff)
	}
}

// An input is a list of edits to tinyCubin, each a place and a byte. With whole
// files for inputs, the fuzzer spends all its time on trying to shorten them.
func FuzzReadCubin(f *testing.F) {
	f.Add([]byte{}, uint16(0))
	f.Add([]byte{0, 8, 8, 1, 200, 255}, uint16(1))
	whole := tinyCubin()
	f.Fuzz(func(t *testing.T, edits []byte, cut uint16) {
		data := bytes.Clone(whole)
		for edit := range slices.Chunk(edits[:len(edits)/3*3], 3) {
			data[int(binary.BigEndian.Uint16(edit))%len(data)] = edit[2]
		}
		if int(cut) < len(data) {
			data = data[:len(data)-int(cut)]
		}
		if c, err := sass.ReadCubin(data); err == nil {
			if patched, err := c.Patch(map[sass.Place]sass.Word{{Section: "k"}: {}}); err == nil && len(patched) != len(data) {
				t.Error("a patch changed the size")
			}
		}
	})
}
