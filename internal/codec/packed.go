package codec

import (
	"slices"
	"unsafe"
)

// A packedKey is the start of a key's canonical form.
type packedKey struct {
	bytes [2 * shortKey]byte // with room for a last field to overrun
	size  uintptr            // shortKey for any that is not short
}

// packs reports whether a key of these fields may be short, and can go to [Keys.printPacked].
func packs(fields []plainField) bool {
	least := uintptr(0)
	for _, f := range fields {
		if least++; f.kind == wordField || f.kind == bytesField {
			least += f.size - 1
		}
	}
	return fields != nil && least < shortKey
}

// printPacked sets the prints without spelling the keys that are short.
// It goes a field at a time, in loops that have nothing to decide.
func (k *Keys) printPacked() {
	k.packed = slices.Grow(k.packed[:0], len(k.Prints))[:len(k.Prints)]
	for i := range k.packed {
		k.packed[i].size = 0
	}
	for _, f := range k.key.plainKey {
		switch data := unsafe.Add(k.batch.Data, f.offset); f.kind {
		case integerField:
			packIntegers(k.packed, data, k.record.size)
		case stringField:
			packStrings(k.packed, data, k.record.size)
		default:
			packBytes(k.packed, data, k.record.size, f.size)
		}
	}
	prints := k.Prints[:len(k.packed)]
	for i := range k.packed {
		if key := &k.packed[i]; key.size < shortKey {
			prints[i] = shortPrint(masked(unsafe.Pointer(&key.bytes), key.size))
		} else {
			prints[i] = printOf(k.Bytes(i))
		}
	}
}

func (key *packedKey) end() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(key), key.size) }

func (key *packedKey) grow(n uintptr) { key.size = min(key.size+n, shortKey) }

func packIntegers(keys []packedKey, data unsafe.Pointer, stride uintptr) {
	for i := range keys {
		key := &keys[i]
		key.grow(putInteger((*[maxInteger]byte)(key.end()), *(*int64)(unsafe.Add(data, uintptr(i)*stride))))
	}
}

func packStrings(keys []packedKey, data unsafe.Pointer, stride uintptr) {
	for i := range keys {
		key, text := &keys[i], *(*string)(unsafe.Add(data, uintptr(i)*stride))
		key.bytes[key.size] = byte(len(text))
		key.grow(1)
		putShort(key.end(), unsafe.Pointer(unsafe.StringData(text)), uintptr(min(len(text), shortKey)))
		key.grow(uintptr(len(text)))
	}
}

func packBytes(keys []packedKey, data unsafe.Pointer, stride, size uintptr) {
	for i := range keys {
		key := &keys[i]
		putShort(key.end(), unsafe.Add(data, uintptr(i)*stride), size)
		key.grow(size)
	}
}
