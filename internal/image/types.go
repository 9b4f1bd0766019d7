package image

import (
	"reflect"
	"unsafe"
)

// WordSize is the size of a pointer; only 64-bit platforms are supported.
const WordSize = 8

// descriptor mirrors the start of the runtime's description of a type.
type descriptor struct {
	size, pointerBytes             uintptr
	_                              uint32
	flags, align, fieldAlign, kind uint8
}

// Words views an interface value, a func value or any other run of pointers.
//
//go:nocheckptr
func Words(p unsafe.Pointer) *[2]unsafe.Pointer { return (*[2]unsafe.Pointer)(p) }

// Descriptor returns the address of the runtime's description of t.
func Descriptor(t reflect.Type) uintptr { return uintptr(Words(unsafe.Pointer(&t))[1]) }

// StoredInInterface reports whether an interface holds a t itself, not a pointer to one.
func StoredInInterface(t reflect.Type) bool {
	const direct = 1 << 5
	return (*descriptor)(Words(unsafe.Pointer(&t))[1]).flags&direct != 0
}

// IsType reports whether addr is a type descriptor in the binary. Method tables and dictionaries
// share its sections, but they hold an address where a descriptor has its kind and alignment.
//
//go:nocheckptr
func (im *Image) IsType(addr uintptr) bool {
	if addr%WordSize != 0 || !im.IsConstant(addr) || !im.IsConstant(addr+unsafe.Sizeof(descriptor{})-1) {
		return false
	}
	d := (*descriptor)(im.Pointer(im.Offset(addr)))
	return d.kind != 0 && reflect.Kind(d.kind) <= reflect.UnsafePointer && d.pointerBytes <= d.size &&
		d.align == d.fieldAlign && d.align != 0 && WordSize%d.align == 0 && d.size%uintptr(d.align) == 0
}

// TypeOffset names t in every process. It fails for a type that was made at run time.
func (im *Image) TypeOffset(t reflect.Type) (offset int64, ok bool) {
	return im.Offset(Descriptor(t)), im.Has(Descriptor(t))
}

// TypeAt is the inverse of TypeOffset.
func (im *Image) TypeAt(offset int64) (t reflect.Type, ok bool) {
	if !im.IsType(im.Address(offset)) {
		return nil, false
	}
	var v any
	Words(unsafe.Pointer(&v))[0] = im.Pointer(offset)
	return reflect.TypeOf(v), true
}

// MethodTable returns the first word of an iface that holds a concrete.
func MethodTable(iface, concrete reflect.Type) unsafe.Pointer {
	v := reflect.New(iface)
	v.Elem().Set(reflect.Zero(concrete))
	return Words(v.UnsafePointer())[0]
}
