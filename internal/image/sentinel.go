package image

import (
	"reflect"
	"unsafe"
)

// Sentinel names a package-level error. Callers compare such errors by address,
// so a process that receives one uses its own rather than a copy.
type Sentinel struct {
	// Variable is twice the offset of the error variable that holds it. For `var ErrX = &T{}`, which
	// has no such variable, it is twice the offset of the T, plus one.
	Variable int64
	Text     string
}

// FindSentinel reports whether v, the concrete value of an interface, is such an error.
func (im *Image) FindSentinel(v reflect.Value) (Sentinel, bool) {
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return Sentinel{}, false
	}
	err, ok := reflect.TypeAssert[error](v)
	if !ok {
		return Sentinel{}, false
	}
	if im.IsVariable(v.Pointer()) {
		return Sentinel{2*im.Offset(v.Pointer()) + 1, err.Error()}, true
	}
	if variable, ok := im.sentinels()[v.UnsafePointer()]; ok {
		return Sentinel{2 * variable, err.Error()}, true
	}
	return Sentinel{}, false
}

// Resolve returns this process's own error, if that has the same type and text.
func (im *Image) Resolve(s Sentinel, concrete reflect.Type) (unsafe.Pointer, bool) {
	offset, table := s.Variable>>1, MethodTable(reflect.TypeFor[error](), concrete)
	var own error
	words := Words(unsafe.Pointer(&own))
	switch addr := im.Address(offset); {
	case s.Variable&1 == 1 && im.IsVariable(addr):
		words[0], words[1] = table, im.Pointer(offset)
	case s.Variable&1 == 0 && within(im.scanned, addr):
		*words = *Words(im.Pointer(offset))
	}
	return words[1], words[0] == table && words[1] != nil && own.Error() == s.Text
}

// findSentinels maps what each package-level error points to, to that variable.
// An error variable is a pair of words of which the first is a method table for the type error.
//
//go:norace
//go:nocheckptr
func (im *Image) findSentinels() map[unsafe.Pointer]int64 {
	found := map[unsafe.Pointer]int64{}
	errorType := Descriptor(reflect.TypeFor[error]())
	for _, s := range im.scanned {
		for addr := s.Start &^ (WordSize - 1); addr+2*WordSize <= s.End; addr += WordSize {
			if table := im.wordAt(addr); table%WordSize == 0 && im.IsConstant(table) && im.wordAt(table) == errorType {
				target := Words(im.Pointer(im.Offset(addr)))[1]
				if _, seen := found[target]; !seen {
					found[target] = im.Offset(addr)
				}
			}
		}
	}
	return found
}

//go:norace
//go:nocheckptr
func (im *Image) wordAt(addr uintptr) uintptr { return *(*uintptr)(im.Pointer(im.Offset(addr))) }
