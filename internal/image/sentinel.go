package image

import (
	"reflect"
	"unsafe"
)

// Sentinel names a package-level error variable. Callers compare such errors by address,
// so a process that receives one uses its own variable rather than a copy.
type Sentinel struct {
	Variable int64 // an offset
	Text     string
}

// FindSentinel reports whether v, the concrete value of an interface, is held by such a variable.
func (im *Image) FindSentinel(v reflect.Value) (Sentinel, bool) {
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return Sentinel{}, false
	}
	err, ok := reflect.TypeAssert[error](v)
	if !ok {
		return Sentinel{}, false
	}
	variable, ok := im.sentinels()[v.UnsafePointer()]
	if !ok {
		return Sentinel{}, false
	}
	return Sentinel{variable, err.Error()}, true
}

// Resolve returns the pointer in this process's variable, if that holds an error of the same type and text.
func (im *Image) Resolve(s Sentinel, concrete reflect.Type) (unsafe.Pointer, bool) {
	variable := im.Pointer(s.Variable)
	if !within(im.scanned, uintptr(variable)) {
		return nil, false
	}
	own := *Words(variable)
	ok := own[0] == MethodTable(reflect.TypeFor[error](), concrete) && own[1] != nil && (*(*error)(variable)).Error() == s.Text
	return own[1], ok
}

// findSentinels maps what each package-level error points to, to that variable.
// An error variable is a pair of words of which the first is a method table for the type error.
//
//go:norace
//go:nocheckptr
func (im *Image) findSentinels() map[unsafe.Pointer]int64 {
	found := map[unsafe.Pointer]int64{}
	errorType := Descriptor(reflect.TypeFor[error]())
	wordAt := func(addr uintptr) uintptr { return *(*uintptr)(im.Pointer(im.Offset(addr))) }
	for _, s := range im.scanned {
		for addr := s.Start &^ (WordSize - 1); addr+2*WordSize <= s.End; addr += WordSize {
			if table := wordAt(addr); table%WordSize == 0 && im.IsConstant(table) && wordAt(table) == errorType {
				target := Words(im.Pointer(im.Offset(addr)))[1]
				if _, seen := found[target]; !seen {
					found[target] = im.Offset(addr)
				}
			}
		}
	}
	return found
}
