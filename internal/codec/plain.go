package codec

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Most records hold only numbers, strings and slices of numbers. Such a plain type gets a list of
// fields that one loop writes and one reads with hardly a call, in the same bytes as its steps would.
type plainField struct {
	kind         plainKind
	offset, size uintptr // size is a slice's element's
}

type plainKind uint8

const (
	wordField plainKind = iota
	integerField
	stringField
	bytesField
	sliceField
)

// plainFields returns nil for steps that need more. A key's slices do, since nil is then the same as empty.
func plainFields(steps []step, form form) (fields []plainField) {
	const mostWords = 4
	for _, s := range steps {
		switch {
		case s.kind == rawStep && s.size%8 == 0 && s.size <= 8*mostWords:
			for at := uintptr(0); at < s.size; at += 8 {
				fields = append(fields, plainField{wordField, s.offset + at, 8})
			}
		case s.kind == rawStep:
			fields = append(fields, plainField{bytesField, s.offset, s.size})
		case s.kind == integerStep:
			fields = append(fields, plainField{integerField, s.offset, 8})
		case s.kind == stringStep:
			fields = append(fields, plainField{stringField, s.offset, 1})
		case s.kind == sliceStep && form == exactForm && s.elem.Flat() && s.elem.padding == nil && s.elem.size > 0:
			fields = append(fields, plainField{sliceField, s.offset, s.elem.size})
		default:
			return nil
		}
	}
	return fields
}

const (
	pageSize = 4096
	// overrun is how many bytes are moved for any string that is no longer, which saves a call and a
	// branch on its length. A read never passes into another page.
	overrun = 16
	// plainLength bounds the lengths that take at most two bytes.
	plainLength = 1 << 14
)

// putPlain encodes the value at p into the room bytes at to, any of which it may overwrite, and returns
// its length. It returns zero if that is too little room, or if the value has a very long part.
//
//go:norace
//go:nocheckptr
func putPlain(fields []plainField, p, to unsafe.Pointer, room uintptr) (n uintptr) {
	for i := range fields {
		f := &fields[i]
		from := unsafe.Add(p, f.offset)
		if f.kind == wordField && n+8 < room {
			*(*[8]byte)(unsafe.Add(to, n)) = *(*[8]byte)(from)
			n += 8
			continue
		}
		if f.kind == integerField && n+maxInteger < room {
			n += putInteger((*[maxInteger]byte)(unsafe.Add(to, n)), *(*int64)(from))
			continue
		}
		size := f.size
		if f.kind == stringField || f.kind == sliceField {
			text := *(*string)(from) // a slice starts with the same two words
			length := uintptr(len(text))
			from, size = unsafe.Pointer(unsafe.StringData(text)), size*length
			if f.kind == sliceField && from != nil {
				length++
			}
			if length >= plainLength || n+2 >= room {
				return 0
			}
			if length >= 0x80 {
				*(*byte)(unsafe.Add(to, n)) = byte(length) | 0x80
				n, length = n+1, length>>7
			}
			*(*byte)(unsafe.Add(to, n)) = byte(length)
			n++
		}
		if n+size+overrun >= room {
			return 0
		}
		putShort(unsafe.Add(to, n), from, size)
		n += size
	}
	return n
}

// putShort copies size bytes, and may write up to overrun.
//
//go:norace
//go:nocheckptr
func putShort(to, from unsafe.Pointer, size uintptr) {
	if size-1 < overrun && uintptr(from)%pageSize <= pageSize-overrun {
		*(*[overrun]byte)(to) = *(*[overrun]byte)(from)
	} else {
		copy(unsafe.Slice((*byte)(to), size), unsafe.Slice((*byte)(from), size))
	}
}

const maxInteger = 9

// putInteger writes x in as few bytes as a varint, without a loop: the first byte's trailing zeros say how many follow.
// That brings most keys of several fields within the length that a [Print] holds whole.
func putInteger(to *[maxInteger]byte, x int64) (n uintptr) {
	folded := uint64(x<<1 ^ x>>63)
	if folded >= 1<<56 {
		to[0] = 0
		binary.LittleEndian.PutUint64(to[1:], folded)
		return maxInteger
	}
	more := uintptr(bits.Len64(folded|1)-1) * 37 >> 8 // divided by 7
	binary.LittleEndian.PutUint64(to[:], (folded<<1|1)<<(more&7))
	return more + 1
}

// Room is a buffer that is being filled with encoded records. The zero Room is full.
type Room struct {
	Data              unsafe.Pointer
	Used, Size, Count uint32
}

// Deal encodes each record of b into the room at its index in to, and returns how many it has done.
// It stops short of a room's end, and at any record that is not plain: Encode takes all.
func (t *Type) Deal(b Batch, to []uint32, rooms []Room) int {
	for i, index := range to[:b.Len] {
		r := &rooms[index]
		if r.Used == r.Size {
			return i
		}
		n := putPlain(t.plain, t.At(b, i), unsafe.Add(r.Data, r.Used), uintptr(r.Size-r.Used))
		if n == 0 {
			return i
		}
		r.Used += uint32(n)
		r.Count++
	}
	return b.Len
}

// Plain reports whether [Type.Deal] can take records of this type.
func (t *Type) Plain() bool { return t.plain != nil }

// readPlain keeps its place in a register for words and short strings, and leaves the rest to the steps' own code.
func (d *decoder) readPlain(t *Type, p unsafe.Pointer, n int) {
	for _, f := range t.plain {
		if f.kind == stringField {
			d.own()
		}
	}
	data, at := d.data, d.at
	for i := range uintptr(n) {
		base := unsafe.Add(p, i*t.size)
		for j := range t.plain {
			f := &t.plain[j]
			p := unsafe.Add(base, f.offset)
			if f.kind == wordField && at+8 <= len(data) {
				*(*[8]byte)(p) = *(*[8]byte)(unsafe.Pointer(&data[at]))
				at += 8
				continue
			}
			if f.kind == stringField && at < len(data) {
				if length := int(data[at]); uint(length-1) < 0x7f && at+length < len(data) {
					*(*string)(p) = unsafe.String(&data[at+1], length)
					at += 1 + length
					continue
				}
			}
			d.at = at
			d.readField(f, p)
			at = d.at
		}
	}
	d.at = at
}

func (d *decoder) readField(f *plainField, p unsafe.Pointer) {
	switch f.kind {
	case stringField:
		*(*string)(p) = d.string()
	case sliceField:
		var slice sliceHeader
		if n, isNil := d.length(false); !isNil {
			slice = sliceHeader{d.arena.clone(d.take(uint64(n) * uint64(f.size))), n, n}
		}
		*(*sliceHeader)(p) = slice
	default:
		copy(bytesAt(p, f.size), d.take(uint64(f.size)))
	}
}
