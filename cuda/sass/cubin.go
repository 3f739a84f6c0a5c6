package sass

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ulplab/cuda"
)

// A Cubin is an ELF file of GPU code.
type Cubin struct {
	Bytes []byte
	Arch  cuda.Arch
	Data
	// PTX is the text that the code was compiled from, where line information has kept it.
	PTX  string
	code map[string]*elf.Section // by primary function
}

// IsELF reports whether data starts as a cubin, or any other ELF file, does.
func IsELF(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// IsCubin reports whether data starts as an ELF file for a GPU does.
func IsCubin(data []byte) bool {
	return len(data) >= 20 && IsELF(data) && elf.Machine(binary.LittleEndian.Uint16(data[18:])) == elf.EM_CUDA
}

// ReadCubin reads all of a cubin but its instructions, which only nvdisasm can decode.
func ReadCubin(data []byte) (*Cubin, error) {
	if len(data) >= 20 && IsELF(data) && !IsCubin(data) {
		return nil, errors.New("it is an ELF file for a CPU, not a cubin; take its cubins out with cuobjdump -xelf all, or give what cuobjdump -sass prints")
	}
	c := &Cubin{Bytes: data, code: map[string]*elf.Section{}}
	if err := c.read(); err != nil {
		return nil, fmt.Errorf("the cubin is truncated or damaged (%w); copy or compile it again", err)
	}
	return c, nil
}

func (c *Cubin) read() error {
	file, err := elf.NewFile(bytes.NewReader(c.Bytes))
	if err != nil {
		return err
	}
	if file.Class != elf.ELFCLASS64 || file.Data != elf.ELFDATA2LSB {
		return errors.New("it is not 64-bit and little-endian")
	}
	sm := c.Bytes[49] // in e_flags, which debug/elf does not give
	if file.ABIVersion < 8 {
		sm = c.Bytes[48]
	}
	c.Arch = cuda.Arch("sm_" + strconv.Itoa(int(sm)))
	for _, s := range file.Sections {
		if size := uint64(len(c.Bytes)); s.Flags&elf.SHF_COMPRESSED != 0 || c.stored(s) && (s.Offset > size || s.FileSize > size-s.Offset) {
			return fmt.Errorf("section %s lies outside the file", s.Name)
		}
		c.Sections = append(c.Sections, Section{s.Name, int(s.Size), []Relocation{}})
	}
	symbols, err := file.Symbols()
	if err != nil {
		return err
	}
	symbol := func(index uint32) string {
		if index < 1 || int(index) > len(symbols) {
			return ""
		}
		return symbols[index-1].Name
	}
	for _, s := range file.Sections {
		if err := c.readSection(s, symbol); err != nil {
			return fmt.Errorf("section %s: %w", s.Name, err)
		}
	}
	for _, s := range symbols {
		if int(s.Section) < len(c.Sections) && c.Sections[s.Section].Name == ".nv.constant3" && elf.ST_TYPE(s.Info) != elf.STT_SECTION {
			c.addConstant(3, Symbol{s.Name, int(s.Value), int(s.Size)})
		}
	}
	for _, s := range c.Sections {
		slices.SortStableFunc(s.Relocations, func(a, b Relocation) int { return cmp.Compare(a.Offset, b.Offset) })
		for _, r := range s.Relocations {
			if s.Name == ".nv.constant4" {
				c.addConstant(4, Symbol{r.Symbol, r.Offset, 8})
			}
		}
	}
	return nil
}

// stored reports whether a section has bytes in the file. Relocatable cubins give their own types
// to those that have none.
func (c *Cubin) stored(s *elf.Section) bool {
	return s.Type == elf.SHT_PROGBITS || s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA || strings.HasPrefix(s.Name, ".nv.info")
}

func (c *Cubin) contents(s *elf.Section) []byte {
	if !c.stored(s) {
		return nil
	}
	return c.Bytes[s.Offset:][:s.FileSize]
}

func (c *Cubin) readSection(s *elf.Section, symbol func(uint32) string) error {
	if name, ok := strings.CutPrefix(s.Name, ".text."); ok && c.stored(s) {
		c.code[name] = s
	} else if name, ok := strings.CutPrefix(s.Name, ".nv.shared."); ok {
		c.resources(name).Shared = int(min(s.Size, 1<<40))
	} else if name, ok := strings.CutPrefix(s.Name, ".nv.info"); ok {
		return c.readAttributes(c.contents(s), strings.TrimPrefix(name, "."), symbol)
	} else if s.Name == ".nv_debug_ptx_txt" {
		c.PTX = strings.ReplaceAll(string(c.contents(s)), "\x00", "\n")
	} else if (s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA) && int(s.Info) < len(c.Sections) {
		target := &c.Sections[s.Info]
		target.Relocations = append(target.Relocations, readRelocations(c.contents(s), s.Type == elf.SHT_RELA, symbol)...)
	}
	return nil
}

// readAttributes reads the records of .nv.info.K, or with no owner those of .nv.info, which start
// with their function's symbol.
func (c *Cubin) readAttributes(data []byte, owner string, symbol func(uint32) string) error {
	const withPayload = 4
	for len(data) > 0 {
		size := 4
		if len(data) >= size && data[0] == withPayload {
			size += int(binary.LittleEndian.Uint16(data[2:]))
		}
		if size > len(data) {
			return errors.New("an attribute runs past its end")
		}
		if owner != "" {
			c.attribute(owner, data[:size])
		} else if size >= 12 {
			c.attribute(symbol(binary.LittleEndian.Uint32(data[4:])), data[:size])
		}
		data = data[size:]
	}
	return nil
}

func readRelocations(data []byte, addends bool, symbol func(uint32) string) (all []Relocation) {
	size := 16
	if addends {
		size = 24
	}
	for ; len(data) >= size; data = data[size:] {
		info := binary.LittleEndian.Uint64(data[8:])
		r := Relocation{Offset: int(binary.LittleEndian.Uint64(data)), Type: relocationName(elf.R_TYPE64(info)), Symbol: symbol(elf.R_SYM64(info))}
		if addends {
			r.Addend = int64(binary.LittleEndian.Uint64(data[16:]))
		}
		all = append(all, r)
	}
	return all
}

var relocationNames = [...]string{
	0: "NONE", 1: "32", 2: "64", 3: "G32", 4: "G64", 55: "ABS32_32", 56: "ABS32_LO_32", 57: "ABS32_HI_32", 58: "ABS47_34",
	64: "CONST_FIELD19_40", 66: "CONST_FIELD21_38", 73: "UNUSED_CLEAR64", 74: "ABS24_40", 75: "ABS55_16_34", 115: "CONST_FIELD22_37",
}

func relocationName(kind uint32) string {
	if int(kind) < len(relocationNames) && relocationNames[kind] != "" {
		return "R_CUDA_" + relocationNames[kind]
	}
	return "type " + strconv.Itoa(int(kind))
}

// word returns the bytes of the instruction at an address of a section, within a copy of the file.
func (c *Cubin) word(file []byte, section string, address int) ([]byte, bool) {
	s := c.code[section]
	if s == nil || address < 0 || address%wordBytes != 0 || uint64(address)+wordBytes > s.FileSize {
		return nil, false
	}
	return file[s.Offset+uint64(address):][:wordBytes], true
}

// Complete gives the cubin's own listing its data and the bits of its instructions.
func (c *Cubin) Complete(l *Listing) {
	l.Data = c.Data
	for _, f := range l.Functions {
		f.Arch = cmp.Or(f.Arch, c.Arch)
		for i := range f.Instructions {
			if b, ok := c.word(c.Bytes, f.Section, f.Instructions[i].Address); ok {
				f.Instructions[i].Word = &Word{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])}
			}
		}
	}
}
