package codec

import "unsafe"

// Shares reports whether some slice, pointer, map or interface directly within the values at p and q
// refers to the same writable memory in both. detached is p's value after [Copier.Detach]: what that
// leaves in place, such as an error or an empty slice, does not count.
func (t *Type) Shares(p, q, detached unsafe.Pointer) bool {
	for i := range t.refSteps {
		s := &t.refSteps[i]
		at := s.offset
		switch s.kind {
		case arrayStep:
			for j := range uintptr(s.count) {
				if at := at + j*s.elem.size; s.elem.Shares(unsafe.Add(p, at), unsafe.Add(q, at), unsafe.Add(detached, at)) {
					return true
				}
			}
		case interfaceStep:
			at += unsafe.Sizeof(p)
			fallthrough
		case sliceStep, pointerStep, mapStep:
			word := func(base unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Add(base, at)) }
			if word(p) == word(q) && word(p) != word(detached) {
				return true
			}
		default:
		}
	}
	return false
}
