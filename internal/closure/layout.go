package closure

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/image"
)

// A site is one instruction that loads the address of a closure's code.
type site struct {
	pc      uintptr
	heap    reflect.Type // the address goes into the first word of a new object of this type
	notHeap bool         // the address is called or stored in a stack frame
}

// A layout is the proven struct type of every heap object that starts with one code pointer.
type layout struct {
	typ   reflect.Type
	sites []uintptr
	err   error
}

var (
	errNoSite       = errors.New("no compiled allocation site")
	errUnprovenSite = errors.New("an allocation site is not understood")
	errDisagreement = errors.New("allocation sites disagree")

	layouts sync.Map // code pointer to *layout
)

// A reference is an instruction that may load the address of some code.
type reference struct{ pc, target uintptr }

// references lists them all, in the order of the binary.
var references = sync.OnceValue(func() (refs []reference) {
	im, _ := image.Load() // whoever holds a code pointer to look up has loaded it
	scanAddressLoads(im.Bytes(im.Text), im.Text.Start, func(pc, target uintptr) {
		if im.Text.Has(target) {
			refs = append(refs, reference{pc, target})
		}
	})
	return refs
})

// enclosingFunc returns the code of the Go function that holds pc.
func enclosingFunc(im *image.Image, pc uintptr) (image.Span, bool) {
	fn := runtime.FuncForPC(pc)
	if fn == nil { // C code
		return image.Span{}, false
	}
	rest := sort.Search(int(im.Text.End-pc), func(i int) bool {
		other := runtime.FuncForPC(pc + uintptr(i))
		return other == nil || other.Entry() != fn.Entry()
	})
	return image.Span{Start: fn.Entry(), End: pc + uintptr(rest)}, true
}

func layoutOf(im *image.Image, code uintptr) *layout {
	l, ok := layouts.Load(code)
	if !ok {
		l, _ = layouts.LoadOrStore(code, proveLayout(im, code))
	}
	return l.(*layout)
}

// proveLayout succeeds only if it accounts for every use of code and all heap uses agree.
func proveLayout(im *image.Image, code uintptr) *layout {
	l := &layout{}
	var fn image.Span
	for _, ref := range references() {
		if ref.target != code || fn.Has(ref.pc) {
			continue
		}
		var isGo bool
		if fn, isGo = enclosingFunc(im, ref.pc); !isGo {
			continue
		}
		sites, err := traceSites(im, fn, code)
		if err != nil {
			return &layout{err: err}
		}
		for _, s := range sites {
			switch {
			case s.heap == nil && s.notHeap:
			case s.heap == nil:
				return &layout{err: fmt.Errorf("%w (%s)", errUnprovenSite, position(s.pc))}
			case l.typ != nil && l.typ != s.heap:
				return &layout{err: fmt.Errorf("%w (%v and %v)", errDisagreement, l.typ, s.heap)}
			default:
				l.typ, l.sites = s.heap, append(l.sites, s.pc)
			}
		}
	}
	if l.typ == nil {
		l.err = errNoSite
	}
	return l
}

// allocatedClosure reports whether a call may allocate a closure and, if it certainly does, of what type.
func allocatedClosure(im *image.Image, callee uintptr, first, second value) (t reflect.Type, possible bool) {
	arg := first
	if name := runtime.FuncForPC(callee).Name(); strings.HasPrefix(name, "runtime.mallocgc") {
		arg = second
	} else if name != "runtime.newobject" {
		return nil, false
	}
	if arg.kind != constant {
		return nil, true
	}
	t, ok := im.TypeAt(im.Offset(uintptr(arg.n)))
	if !ok {
		return nil, true
	}
	if t.Kind() != reflect.Struct || t.Name() != "" || t.NumField() == 0 ||
		t.Field(0).Name != "F" || t.Field(0).Type.Kind() != reflect.Uintptr {
		return nil, false
	}
	return t, true
}

func position(pc uintptr) string {
	file, line := runtime.FuncForPC(pc).FileLine(pc)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

//go:noinline
func probe(name string, count *int) func() (string, int) {
	return func() (string, int) { return name, *count }
}

// selfTest reads a known closure by its proven layout. It gates shipping on what this compiler
// really emits rather than on its version.
var selfTest = sync.OnceValue(func() error {
	im, _ := image.Load() // as in references
	count := new(int)
	f := probe("probe", count)
	object := *(*unsafe.Pointer)(unsafe.Pointer(&f))
	l := layoutOf(im, *(*uintptr)(object))
	if l.err == nil {
		var captured []any
		for field, v := range reflect.NewAt(l.typ, object).Elem().Fields() {
			captured = append(captured, reflect.NewAt(field.Type, v.Addr().UnsafePointer()).Elem().Interface())
		}
		if len(captured) == 3 && slices.Contains(captured, any("probe")) && slices.Contains(captured, any(count)) {
			return nil
		}
	}
	return fmt.Errorf("%s compiles closures in a way that Iskra does not know, so build with Go 1.27 (%w)",
		runtime.Version(), cmp.Or(l.err, errDisagreement))
})
