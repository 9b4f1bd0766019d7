package codec

import (
	"cmp"
	"encoding/binary"
	"maps"
	"reflect"
	"slices"
	"unsafe"
)

// A commonMap handles, without reflection, the map in the variable at m. A map does not record its type,
// so it is laid out and hashed as any other whose keys are of the same kind and whose values have the same shape.
type commonMap interface {
	// append writes the length, and the entries in the order of their keys.
	append(dst []byte, m unsafe.Pointer, last *Encoder) []byte
	read(d *decoder, m unsafe.Pointer, n int)
	// clone replaces the map by a copy that shares its strings.
	clone(m unsafe.Pointer)
	// text returns the number of entries, and the bytes of their strings.
	text(m unsafe.Pointer) (entries, bytes int)
}

// commonMapOf returns nil unless t's keys and values are strings or 8-byte numbers.
func commonMapOf(t reflect.Type) commonMap {
	isWord := func(t reflect.Type) bool { return t.Kind() <= reflect.Uintptr && t.Size() == 8 }
	wordValues := isWord(t.Elem()) || t.Elem().Kind() == reflect.Float64
	stringValues := t.Elem().Kind() == reflect.String
	switch stringKeys := t.Key().Kind() == reflect.String; {
	case stringKeys && wordValues:
		return mapOf[string, uint64]{}
	case stringKeys && stringValues:
		return mapOf[string, string]{}
	case isWord(t.Key()) && wordValues:
		return mapOf[uint64, uint64]{}
	case isWord(t.Key()) && stringValues:
		return mapOf[uint64, string]{}
	}
	return nil
}

type scalar interface{ string | uint64 }

type mapOf[K, V scalar] struct{}

// smallMap is the most keys that are remembered.
const smallMap = 8

// append first tries the keys of the last small map. Records' maps tend to have the same ones,
// and looking them up costs less than ranging and sorting.
func (mapOf[K, V]) append(dst []byte, p unsafe.Pointer, last *Encoder) []byte {
	m, keys := *(*map[K]V)(p), keysIn[K](last)
	dst = encoder{}.appendLength(dst, len(m), m == nil)
	start, same := len(dst), len(m) == len(*keys)
	for i := 0; same && i < len(m); i++ {
		var value V
		value, same = m[(*keys)[i]]
		dst = appendScalar(appendScalar(dst, (*keys)[i]), value)
	}
	if same {
		return dst
	}
	type entry struct {
		key   K
		value V
	}
	entries := slices.Grow(make([]entry, 0, smallMap), len(m))
	for key, value := range m {
		entries = append(entries, entry{key, value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	dst, *keys = dst[:start], (*keys)[:0]
	for _, e := range entries {
		if dst = appendScalar(appendScalar(dst, e.key), e.value); len(m) <= smallMap {
			*keys = append(*keys, e.key)
		}
	}
	return dst
}

func keysIn[K scalar](e *Encoder) *[]K {
	if unsafe.Sizeof(*new(K)) == 8 {
		return (*[]K)(unsafe.Pointer(&e.wordKeys))
	}
	return (*[]K)(unsafe.Pointer(&e.stringKeys))
}

func (mapOf[K, V]) read(d *decoder, m unsafe.Pointer, n int) {
	fresh := make(map[K]V, n)
	for range n {
		key := readScalar[K](d)
		fresh[key] = readScalar[V](d)
	}
	*(*map[K]V)(m) = fresh
}

func (mapOf[K, V]) clone(m unsafe.Pointer) { *(*map[K]V)(m) = maps.Clone(*(*map[K]V)(m)) }

func (mapOf[K, V]) text(p unsafe.Pointer) (entries, bytes int) {
	m := *(*map[K]V)(p)
	for key, value := range m {
		bytes += textOf(key) + textOf(value)
	}
	return len(m), bytes
}

func textOf[T scalar](x T) int {
	if unsafe.Sizeof(x) == 8 {
		return 0
	}
	return len(*(*string)(unsafe.Pointer(&x)))
}

func appendScalar[T scalar](dst []byte, x T) []byte {
	if unsafe.Sizeof(x) == 8 {
		return binary.LittleEndian.AppendUint64(dst, *(*uint64)(unsafe.Pointer(&x)))
	}
	return appendString(dst, *(*string)(unsafe.Pointer(&x)))
}

func readScalar[T scalar](d *decoder) (x T) {
	if unsafe.Sizeof(x) == 8 {
		*(*uint64)(unsafe.Pointer(&x)) = binary.LittleEndian.Uint64(d.take(8))
	} else {
		*(*string)(unsafe.Pointer(&x)) = d.string()
	}
	return x
}
