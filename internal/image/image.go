// Package image describes the running binary: where its code, types and package variables lie.
//
// Every process of an application runs the same binary, so anything inside it can travel as an
// [Image.Offset], wherever the loader put it. The layout is read from the executable's own ELF or
// Mach-O headers and then checked against known addresses, so an unknown layout is an error.
package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Span is a range of addresses.
type Span struct{ Start, End uintptr }

// Has reports whether addr lies in s.
func (s Span) Has(addr uintptr) bool { return s.Start <= addr && addr < s.End }

// Image is the loaded binary.
type Image struct {
	Text      Span
	constants []Span // never written once the program runs
	variables []Span
	scanned   []Span // the variables that may hold pointers
	whole     Span
	sentinels func() map[unsafe.Pointer]int64
}

// anchor is found both in the file and in memory, which shows how far the loader moved the image.
var anchor = [16]byte{0x9d, 0x1c, 0x5e, 0xe7, 0x30, 0xa8, 0x42, 0x6b, 0xf1, 0x07, 0xc3, 0x59, 0x8e, 0x24, 0xb6, 0x7a}

// Load returns the image of this process.
var Load = sync.OnceValues(func() (*Image, error) {
	im, err := read()
	if err == nil {
		err = im.check()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run tasks from this binary (%s, %s/%s): %w", runtime.Version(), runtime.GOOS, runtime.GOARCH, err)
	}
	return im, nil
})

// Executable returns a path to the running binary, on Linux even after it has been replaced or deleted.
func Executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

type file interface {
	io.ReadCloser
	io.ReaderAt
}

func open() (file, error) {
	path, err := Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Hash identifies the whole executable file.
var Hash = sync.OnceValues(func() ([]byte, error) {
	f, err := open()
	if err != nil {
		return nil, fmt.Errorf("hash the executable: %w", err)
	}
	defer f.Close()
	h := xxh3.New()
	if _, err := io.Copy(h, f); err != nil {
		return nil, fmt.Errorf("hash the executable: %w", err)
	}
	sum := h.Sum128().Bytes()
	return sum[:], nil
})

func read() (*Image, error) {
	f, err := open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	sections, err := readSections(f, runtime.GOOS)
	if err != nil {
		return nil, err
	}
	slide, err := findSlide(sections)
	if err != nil {
		return nil, err
	}
	return layOut(sections, slide), nil
}

func layOut(sections []section, slide uintptr) *Image {
	im := &Image{whole: Span{Start: ^uintptr(0)}}
	for _, s := range sections {
		span := Span{s.addr + slide, s.addr + s.size + slide}
		im.whole = Span{min(im.whole.Start, span.Start), max(im.whole.End, span.End)}
		switch {
		case s.name == "text":
			im.Text = span
		case s.name == "data" || s.name == "bss":
			im.scanned, im.variables = append(im.scanned, span), append(im.variables, span)
		case s.writable:
			im.variables = append(im.variables, span)
		default:
			im.constants = append(im.constants, span)
		}
	}
	im.sentinels = sync.OnceValue(im.findSentinels)
	return im
}

func findSlide(sections []section) (uintptr, error) {
	for _, s := range sections {
		if s.name != "noptrdata" {
			continue
		}
		data, err := s.data()
		if err != nil {
			return 0, err
		}
		if i := bytes.Index(data, anchor[:]); i >= 0 {
			return uintptr(unsafe.Pointer(&anchor)) - (s.addr + uintptr(i)), nil
		}
	}
	return 0, errors.New("the executable does not hold the engine (plugins and shared libraries are not supported)")
}

// check compares the layout with addresses whose place is known.
func (im *Image) check() error {
	static := read
	if !im.Text.Has(reflect.ValueOf(static).Pointer()) || !im.IsConstant(uintptr(Words(unsafe.Pointer(&static))[0])) ||
		!im.IsType(Descriptor(reflect.TypeFor[Span]())) || !within(im.scanned, uintptr(unsafe.Pointer(&Hash))) ||
		!StoredInInterface(reflect.TypeFor[*Span]()) || StoredInInterface(reflect.TypeFor[int]()) {
		return errors.New("its layout is not one that Iskra knows; build with Go 1.27")
	}
	return nil
}

func within(spans []Span, addr uintptr) bool {
	for _, s := range spans {
		if s.Has(addr) {
			return true
		}
	}
	return false
}

// Has reports whether addr lies anywhere in the binary.
func (im *Image) Has(addr uintptr) bool { return im.whole.Has(addr) }

// IsConstant reports whether addr is read-only data, the same in every process.
func (im *Image) IsConstant(addr uintptr) bool { return im.Has(addr) && within(im.constants, addr) }

// IsVariable reports whether addr is writable static data, which each process has for itself.
func (im *Image) IsVariable(addr uintptr) bool { return im.Has(addr) && within(im.variables, addr) }

// Offset turns an address in the binary into a number that means the same in every process.
func (im *Image) Offset(addr uintptr) int64 { return int64(addr - uintptr(unsafe.Pointer(&anchor))) }

// Address is the inverse of Offset.
func (im *Image) Address(offset int64) uintptr {
	return uintptr(unsafe.Pointer(&anchor)) + uintptr(offset)
}

// Pointer is Address for an offset that is known to lie in the binary.
//
//go:nocheckptr
func (im *Image) Pointer(offset int64) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(&anchor), offset)
}

// Bytes views part of the binary.
//
//go:nocheckptr
func (im *Image) Bytes(s Span) []byte {
	return unsafe.Slice((*byte)(im.Pointer(im.Offset(s.Start))), s.End-s.Start)
}
