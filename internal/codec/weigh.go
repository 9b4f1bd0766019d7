package codec

import (
	"reflect"
	"unsafe"
)

const (
	weighSamples  = 16 // of a batch, or of a slice or map in one of its records
	weighVisits   = 1 << 12
	mapOverhead   = 48
	hookedPayload = 4 // the guess at what a self-encoding value points to, in multiples of its size
)

// Weigh estimates the heap bytes of b and all that it points to, from records at fixed places,
// so that equal batches weigh the same.
func (t *Type) Weigh(b Batch) int64 {
	w := weigher{visits: weighVisits}
	return w.run(t, b.Data, b.Len)
}

// A weigher stops following references when its visits run out, which also ends cycles.
type weigher struct{ visits int }

func (w *weigher) run(t *Type, p unsafe.Pointer, n int) int64 {
	total := int64(n) * int64(t.size)
	if !t.pointers || n == 0 || w.visits <= 0 {
		return total
	}
	samples, referred := min(n, weighSamples), int64(0)
	w.visits -= samples
	for i := range samples {
		record := unsafe.Add(p, uintptr((2*i+1)*n/(2*samples))*t.size)
		for j := range t.refSteps {
			referred += w.part(&t.refSteps[j], unsafe.Add(record, t.refSteps[j].offset))
		}
	}
	return total + referred*int64(n)/int64(samples)
}

// part weighs what one part of a value points to.
func (w *weigher) part(s *step, p unsafe.Pointer) int64 {
	switch s.kind {
	case stringStep:
		return int64(len(*(*string)(p)))
	case arrayStep:
		return w.run(s.elem, p, s.count) - int64(s.size)
	case sliceStep:
		slice := (*sliceHeader)(p)
		return w.run(s.elem, slice.data, slice.len)
	case pointerStep:
		if target := *(*unsafe.Pointer)(p); target != nil && s.elem.unsupported == nil {
			return w.run(s.elem, target, 1)
		}
	case mapStep:
		if s.common != nil && (s.key.pointers || s.elem.pointers) && w.visits > 0 {
			entries, text := s.common.text(p)
			w.visits -= entries
			return mapBytes(s.key, s.elem, entries) + int64(text)
		}
		return w.entries(at(s.rtype, p))
	case interfaceStep:
		if v := at(s.rtype, p).Elem(); v.IsValid() {
			return w.value(v)
		}
	case protoStep:
		return int64(protoSize(s, p)) + hookedPayload*int64(s.size)
	default:
	}
	return 0
}

func (w *weigher) value(v reflect.Value) int64 {
	return w.run(TypeOf(v.Type()), addressable(v).UnsafePointer(), 1)
}

func mapBytes(key, elem *Type, entries int) int64 {
	return mapOverhead + int64(entries)*int64(key.size+elem.size)*3/2
}

// entries weighs every entry that holds pointers: a sample would follow Go's random order.
func (w *weigher) entries(m reflect.Value) int64 {
	key, elem := TypeOf(m.Type().Key()), TypeOf(m.Type().Elem())
	total := mapBytes(key, elem, m.Len())
	if key.Flat() && elem.Flat() || w.visits <= 0 || m.Len() == 0 {
		return total
	}
	share := (w.visits - 1) / (2 * m.Len())
	w.visits /= 2
	k, v := reflect.New(key.rtype), reflect.New(elem.rtype)
	for entry := m.MapRange(); entry.Next(); {
		k.Elem().SetIterKey(entry)
		v.Elem().SetIterValue(entry)
		each := weigher{share}
		if !elem.open && !key.open {
			each.visits = weighVisits
		}
		total += each.run(key, k.UnsafePointer(), 1) + each.run(elem, v.UnsafePointer(), 1) - int64(key.size+elem.size)
	}
	return total
}
