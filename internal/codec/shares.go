package codec

import "unsafe"

// Shares reports whether some slice, pointer, map or interface directly within the values at p and q
// refers to the same memory in both.
func (t *Type) Shares(p, q unsafe.Pointer) bool {
	for i := range t.refSteps {
		s := &t.refSteps[i]
		a, b := unsafe.Add(p, s.offset), unsafe.Add(q, s.offset)
		switch s.kind {
		case arrayStep:
			for j := range uintptr(s.count) {
				if s.elem.Shares(unsafe.Add(a, j*s.elem.size), unsafe.Add(b, j*s.elem.size)) {
					return true
				}
			}
		case interfaceStep:
			a, b = unsafe.Add(a, unsafe.Sizeof(a)), unsafe.Add(b, unsafe.Sizeof(b))
			fallthrough
		case sliceStep, pointerStep, mapStep:
			if target := *(*unsafe.Pointer)(a); target != nil && target == *(*unsafe.Pointer)(b) {
				return true
			}
		default:
		}
	}
	return false
}
