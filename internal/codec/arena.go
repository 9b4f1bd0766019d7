package codec

import (
	"reflect"
	"unsafe"
)

// maxSlab bounds how much memory one surviving value can keep alive.
const maxSlab = 16 << 10

// Arena carves many small values from few allocations. They are ordinary garbage-collected memory,
// never reused. The zero value is ready, and is for one goroutine.
type Arena struct {
	flat   slab
	copies slab   // whose unused part is not zero
	typed  []slab // for the few types with pointers that one record type reaches
}

type slab struct {
	typ          *Type
	base         unsafe.Pointer
	used, length uintptr // in bytes
}

// nothing is what empty slices and zero-size values point to.
var nothing struct{}

// allocate returns n zero values of type t.
func (a *Arena) allocate(t *Type, n int) unsafe.Pointer {
	size := t.size * uintptr(n)
	if size == 0 || t.Flat() {
		return a.allocateFlat(size)
	}
	for i := range a.typed {
		if a.typed[i].typ == t {
			return a.typed[i].carve(t, size)
		}
	}
	a.typed = append(a.typed, slab{typ: t})
	return a.allocate(t, n)
}

func (a *Arena) allocateFlat(size uintptr) unsafe.Pointer {
	if size == 0 {
		return unsafe.Pointer(&nothing)
	}
	return a.flat.carve(nil, (size+7)&^7)
}

// shortCopy is how many bytes are moved for any slice that is no longer, which saves a call and a branch on its length.
const shortCopy = 128

// clone returns an aligned copy of data.
//
//go:norace
//go:nocheckptr
func (a *Arena) clone(data []byte) unsafe.Pointer {
	s, size := &a.copies, uintptr(len(data)+7)&^7
	if size-1 < shortCopy && cap(data) >= shortCopy && s.used+shortCopy <= s.length {
		to, from := (*[shortCopy / 16][16]byte)(unsafe.Add(s.base, s.used)), (*[shortCopy / 16][16]byte)(unsafe.Pointer(&data[0]))
		for i := range to {
			to[i] = from[i]
		}
		s.used += size
		return unsafe.Pointer(to)
	}
	if size == 0 {
		return unsafe.Pointer(&nothing)
	}
	to := s.carve(nil, size)
	copy(bytesAt(to, size), data)
	return to
}

func (a *Arena) cloneString(s string) string {
	if s == "" {
		return ""
	}
	p := a.allocateFlat(uintptr(len(s)))
	copy(bytesAt(p, uintptr(len(s))), s)
	return unsafe.String((*byte)(p), len(s))
}

// carve takes size bytes, a multiple of t's size, or of 8 where t is nil.
func (s *slab) carve(t *Type, size uintptr) unsafe.Pointer {
	if size > maxSlab/4 {
		return newRun(t, size)
	}
	if s.used+size > s.length {
		s.used, s.length = 0, max(1, min(2*s.length+size, maxSlab)/size)*size
		s.base = newRun(t, s.length)
	}
	s.used += size
	return unsafe.Add(s.base, s.used-size)
}

func newRun(t *Type, size uintptr) unsafe.Pointer {
	if t == nil {
		return unsafe.Pointer(unsafe.SliceData(make([]uint64, size/8)))
	}
	n := int(size / t.size)
	return reflect.MakeSlice(reflect.SliceOf(t.rtype), n, n).UnsafePointer()
}
