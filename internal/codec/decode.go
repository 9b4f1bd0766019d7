package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"time"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/image"
)

// ErrMalformed says that bytes are not what Encode wrote for the type.
var ErrMalformed = errors.New("malformed data")

// Decode overwrites every record of into from data, which must hold exactly that many.
// The records do not refer to data; their strings share one copy of it.
func (t *Type) Decode(into Batch, data []byte) error { return t.decode(into, &decoder{data: data}) }

func (t *Type) decode(into Batch, d *decoder) (err error) {
	defer t.catch("decode", &err)
	d.readRun(t, into.Data, into.Len)
	if d.at != len(d.data) {
		fail(ErrMalformed)
	}
	return nil
}

// Reader turns encoded records into batches, reusing one buffer.
type Reader struct {
	typ    *Type
	buffer Vector
	copies slab
}

// NewReader returns a Reader of the given records.
func NewReader(r Records) *Reader { return &Reader{typ: r.Type(), buffer: r.NewVector()} }

// Read returns the n records in data. The batch may be a view of data, and lasts until the next call.
func (r *Reader) Read(data []byte, n int) (Batch, error) {
	if p := unsafe.Pointer(unsafe.SliceData(data)); r.typ.Flat() && len(data) > 0 &&
		uintptr(len(data)) == uintptr(n)*r.typ.size && uintptr(p)%uintptr(r.typ.rtype.Align()) == 0 {
		return Batch{p, n}, nil
	}
	return r.decode(decoder{data: data}, n)
}

// Take is Read for data that will never change, and that strings may therefore point into.
func (r *Reader) Take(data []byte, n int) (Batch, error) {
	return r.decode(decoder{data: data, copied: true}, n)
}

func (r *Reader) decode(d decoder, n int) (Batch, error) {
	b := r.buffer.Resize(n)
	d.arena.copies = r.copies // so that small blocks share a slab
	err := r.typ.decode(b, &d)
	r.copies = d.arena.copies
	return b, err
}

type decoder struct {
	data   []byte
	at     int
	copied bool // data is now the decoder's own, and may back strings
	depth  int
	arena  Arena
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.data)-d.at) {
		fail(ErrMalformed)
	}
	d.at += int(n)
	return d.data[d.at-int(n) : d.at]
}

func (d *decoder) uvarint() uint64 {
	if d.at < len(d.data) && d.data[d.at] < 0x80 {
		d.at++
		return uint64(d.data[d.at-1])
	}
	x, n := binary.Uvarint(d.data[d.at:])
	if n <= 0 {
		fail(ErrMalformed)
	}
	d.at += n
	return x
}

func (d *decoder) varint() int64 {
	x := d.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// own makes d.data the decoder's own, so that it may back strings.
func (d *decoder) own() {
	if !d.copied {
		d.data, d.at, d.copied = bytes.Clone(d.data[d.at:]), 0, true
	}
}

func (d *decoder) string() string {
	d.own()
	b := d.take(d.uvarint())
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}

// length reads the length of a slice or map whose elements are encoded in at least one byte unless empty.
func (d *decoder) length(empty bool) (n int, isNil bool) {
	x := d.uvarint()
	if x > 0 && (int(x-1) < 0 || !empty && x-1 > uint64(len(d.data)-d.at)) {
		fail(ErrMalformed)
	}
	return int(x) - 1, x == 0
}

func (d *decoder) readRun(t *Type, p unsafe.Pointer, n int) {
	if t.Flat() {
		size := uintptr(n) * t.size
		copy(bytesAt(p, size), d.take(uint64(size)))
		return
	}
	if t.plain != nil {
		d.readPlain(t, p, n)
		return
	}
	for i := range uintptr(n) {
		base := unsafe.Add(p, i*t.size)
		for j := range t.steps {
			s := &t.steps[j]
			p := unsafe.Add(base, s.offset)
			switch {
			case s.kind == rawStep && s.size == 8:
				*(*[8]byte)(p) = [8]byte(d.take(8))
			case s.kind == rawStep:
				copy(bytesAt(p, s.size), d.take(uint64(s.size)))
			case s.kind == stringStep:
				*(*string)(p) = d.string()
			default:
				d.readPart(s, p)
			}
		}
	}
}

func (d *decoder) readPart(s *step, p unsafe.Pointer) {
	if d.depth++; d.depth > maxDepth {
		fail(errTooDeep)
	}
	switch s.kind {
	case arrayStep:
		d.readRun(s.elem, p, s.count)
	case sliceStep:
		var slice sliceHeader
		if n, isNil := d.length(s.elem.size == 0); !isNil {
			slice = sliceHeader{d.arena.allocate(s.elem, n), n, n}
			d.readRun(s.elem, slice.data, n)
		}
		*(*sliceHeader)(p) = slice
	case pointerStep:
		var target unsafe.Pointer
		if d.take(1)[0] != 0 {
			target = d.arena.allocate(s.elem, 1)
			d.readRun(s.elem, target, 1)
		}
		*(*unsafe.Pointer)(p) = target
	case mapStep:
		d.readMap(s, p)
	case interfaceStep:
		d.readInterface(at(s.rtype, p))
	case timeStep:
		d.readTime(p)
	case locationStep:
		*(**time.Location)(p) = d.location()
	case protoStep, marshalerStep:
		d.readMarshaled(s, p)
	default:
		fail(&UnsupportedError{Root: s.rtype, Part: s.rtype})
	}
	d.depth--
}

func (d *decoder) readMap(s *step, p unsafe.Pointer) {
	empty := s.key.size+s.elem.size == 0
	n, isNil := d.length(empty)
	if isNil {
		*(*unsafe.Pointer)(p) = nil
		return
	}
	if empty && n > 1 {
		fail(ErrMalformed)
	}
	if s.common != nil {
		s.common.read(d, p, n)
		return
	}
	m := at(s.rtype, p)
	m.Set(reflect.MakeMapWithSize(s.rtype, n))
	key, value := reflect.New(s.key.rtype), reflect.New(s.elem.rtype)
	for range n {
		d.readRun(s.key, key.UnsafePointer(), 1)
		d.readRun(s.elem, value.UnsafePointer(), 1)
		if s.key.open && !key.Elem().Comparable() {
			fail(ErrMalformed)
		}
		m.SetMapIndex(key.Elem(), value.Elem())
	}
}

func (d *decoder) readInterface(into reflect.Value) {
	form := d.take(1)[0]
	if form == nilInterface {
		into.SetZero()
		return
	}
	var sentinel image.Sentinel
	if form == sentinelInterface {
		sentinel = image.Sentinel{Variable: d.varint(), Text: d.string()}
	}
	im, err := image.Load()
	fail(err)
	concrete, ok := im.TypeAt(d.varint())
	if !ok || !concrete.AssignableTo(into.Type()) || form == sentinelInterface && !concrete.Implements(reflect.TypeFor[error]()) {
		fail(ErrMalformed)
	}
	v := reflect.New(concrete)
	d.readRun(TypeOf(concrete), v.UnsafePointer(), 1)
	if form == sentinelInterface && concrete.Kind() == reflect.Pointer {
		if own, ok := im.Resolve(sentinel, concrete); ok {
			*(*unsafe.Pointer)(v.UnsafePointer()) = own
		}
	}
	into.Set(v.Elem())
}
