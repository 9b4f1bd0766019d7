package image

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"
)

func load(t *testing.T) *Image {
	im, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return im
}

func TestTypesTravelAsOffsets(t *testing.T) {
	im := load(t)
	for _, want := range []reflect.Type{reflect.TypeFor[int](), reflect.TypeFor[struct{}](), reflect.TypeFor[map[string]*Span](), reflect.TypeFor[error]()} {
		offset, compiled := im.TypeOffset(want)
		if got, ok := im.TypeAt(offset); !compiled || !ok || got != want {
			t.Errorf("%v came back as %v", want, got)
		}
	}
	if _, compiled := im.TypeOffset(reflect.ArrayOf(4321, reflect.TypeFor[Span]())); compiled {
		t.Error("a type made at run time has an offset")
	}
	table := MethodTable(reflect.TypeFor[error](), reflect.TypeOf(io.EOF))
	for _, offset := range []int64{0, 1 << 50, -1 << 50, im.Offset(im.Text.Start), im.Offset(uintptr(table))} {
		if got, ok := im.TypeAt(offset); ok {
			t.Errorf("offset %d is taken for the type %v", offset, got)
		}
	}
}

func TestOnlyPackageLevelErrorsAreSentinels(t *testing.T) {
	im, eof := load(t), reflect.ValueOf(io.EOF)
	s, found := im.FindSentinel(eof)
	if own, ok := im.Resolve(s, eof.Type()); !found || !ok || own != eof.UnsafePointer() {
		t.Errorf("io.EOF is found: %v, resolved: %v", found, ok)
	}
	if _, ok := im.Resolve(Sentinel{s.Variable, "other text"}, eof.Type()); ok {
		t.Error("an error with another text is resolved")
	}
	if _, found := im.FindSentinel(reflect.ValueOf(errors.New("EOF"))); found {
		t.Error("a new error is a sentinel")
	}
}

// This reads a file and runs nothing, so test/integration/platforms also gives it binaries for other systems.
func TestLayoutAgreesWithSymbols(t *testing.T) {
	binary := os.Getenv("IMAGE_TEST_BINARY")
	if binary == "" {
		binary = filepath.Join(t.TempDir(), "binary")
		if out, err := exec.Command("go", "build", "-o", binary, "./testdata/load").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	listing, err := exec.Command("go", "tool", "nm", binary).Output()
	if err != nil {
		t.Fatal(err)
	}
	symbols := map[string]uintptr{}
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			addr, _ := strconv.ParseUint(fields[0], 16, 64)
			symbols[strings.TrimPrefix(fields[2], "_")] = uintptr(addr) // Mach-O prefixes some names
		}
	}
	f, err := os.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // only read
	sections, err := readSections(f, cmp.Or(os.Getenv("IMAGE_TEST_OS"), runtime.GOOS))
	if err != nil {
		t.Fatal(err)
	}
	pkg := reflect.TypeFor[Span]().PkgPath()
	slide, err := findSlide(sections)
	if found := uintptr(unsafe.Pointer(&anchor)) - slide; err != nil || found != symbols[pkg+".anchor"] {
		t.Errorf("the anchor is found at %#x (%v), but lies at %#x", found, err, symbols[pkg+".anchor"])
	}
	im := layOut(sections, 0)
	for name, want := range map[string]string{
		"main.main": "text", "runtime.text": "text",
		"runtime.types": "constant", "runtime.rodata": "constant", "go:funcdesc": "constant", "go:string.*": "constant",
		"io.EOF": "scanned", "runtime.data": "scanned", "runtime.bss": "scanned", pkg + ".Load": "scanned",
		"runtime.noptrdata": "variable", "runtime.noptrbss": "variable", "runtime.zerobase": "variable",
	} {
		addr, got := symbols[name], "nothing"
		switch {
		case im.Text.Has(addr):
			got = "text"
		case im.IsConstant(addr):
			got = "constant"
		case within(im.scanned, addr):
			got = "scanned"
		case im.IsVariable(addr):
			got = "variable"
		}
		if got != want {
			t.Errorf("%s at %#x is %s, want %s", name, addr, got, want)
		}
	}
}
