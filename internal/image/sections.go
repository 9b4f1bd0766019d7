package image

import (
	"debug/elf"
	"debug/macho"
	"io"
	"strings"
)

// A section is a part of the executable that is loaded into memory.
type section struct {
	name       string // without its leading "." or "__"
	addr, size uintptr
	writable   bool // after relocation
	data       func() ([]byte, error)
}

func readSections(f io.ReaderAt, system string) ([]section, error) {
	if system == "darwin" {
		return machoSections(f)
	}
	return elfSections(f)
}

func elfSections(r io.ReaderAt) (sections []section, _ error) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, err
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Flags&elf.SHF_TLS == 0 {
			writable := s.Flags&elf.SHF_WRITE != 0 && !strings.HasPrefix(s.Name, ".data.rel.ro")
			sections = append(sections, section{strings.TrimPrefix(s.Name, "."), uintptr(s.Addr), uintptr(s.Size), writable, s.Data})
		}
	}
	return sections, nil
}

// machoSections relies on the linkers keeping all that is written after relocation in __DATA:
// types and func values are in __DATA_CONST, and other constants there or in __TEXT.
func machoSections(r io.ReaderAt) (sections []section, _ error) {
	f, err := macho.NewFile(r)
	if err != nil {
		return nil, err
	}
	for _, s := range f.Sections {
		if s.Seg != "__DWARF" {
			sections = append(sections, section{strings.TrimPrefix(s.Name, "__"), uintptr(s.Addr), uintptr(s.Size), s.Seg == "__DATA", s.Data})
		}
	}
	return sections, nil
}
