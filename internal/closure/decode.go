package closure

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/image"
)

// A decoder reads a payload. Every length and address is checked, so a damaged one that passes its
// checksum cannot write outside the blocks. A failed check panics with ErrCorrupt, up to decode.
type decoder struct {
	im     *image.Image
	size   int // of the payload
	rest   []byte
	blocks [][]byte // views of typed allocations
}

type pendingMap struct {
	m            reflect.Value
	n            int
	keys, values unsafe.Pointer
}

func (d *decoder) decode() (v any, handles []*Handle, err error) {
	defer func() {
		if r := recover(); r == ErrCorrupt { //nolint:errorlint // the very value that check panics with
			v, handles, err = nil, nil, ErrCorrupt
		} else if r != nil {
			panic(r)
		}
	}()
	for range d.count() {
		elem, n := d.typ(), d.count()
		b := unsafe.Slice((*byte)(newRun(elem, n).UnsafePointer()), uintptr(n)*elem.Size())
		copy(b, d.bytes())
		d.blocks = append(d.blocks, b)
	}
	for range d.count() {
		to, elem, n := d.tail(), d.typ(), d.count()
		check(uintptr(n)*elem.Size() <= uintptr(len(to)))
		if err := codec.TypeOf(elem).Decode(codec.Batch{Data: unsafe.Pointer(&to[0]), Len: n}, d.bytes()); err != nil {
			return nil, nil, err
		}
	}
	maps := d.readMaps()
	d.readLinks(maps)
	for range d.count() {
		slot, concrete := d.address(wordSize), d.typ()
		if own, ok := d.im.Resolve(image.Sentinel{Variable: d.number(), Text: string(d.bytes())}, concrete); ok {
			*(*unsafe.Pointer)(slot) = own
		}
	}
	for _, p := range maps { // last, because keys can be hashed only once their pointers are set
		p.fill()
	}
	for range d.count() {
		handles = append(handles, (*Handle)(d.address(unsafe.Sizeof(Handle{}))))
	}
	return *(*any)(d.address(2 * wordSize)), handles, nil
}

func (d *decoder) readMaps() (maps []pendingMap) {
	for range d.count() {
		t, n := d.typ(), d.count()
		check(t.Kind() == reflect.Map)
		maps = append(maps, pendingMap{reflect.MakeMapWithSize(t, n), n, d.run(t.Key(), n), d.run(t.Elem(), n)})
	}
	return maps
}

func (p pendingMap) fill() {
	if p.n == 0 {
		return
	}
	keys, values := reflect.SliceAt(p.m.Type().Key(), p.keys, p.n), reflect.SliceAt(p.m.Type().Elem(), p.values, p.n)
	for i := range p.n {
		p.m.SetMapIndex(keys.Index(i), values.Index(i))
	}
}

func (d *decoder) readLinks(maps []pendingMap) {
	for range d.count() {
		slot, kind := (*unsafe.Pointer)(d.address(wordSize)), linkKind(d.number())
		if kind == toHeap {
			*slot = d.address(1)
			continue
		}
		switch a, b := d.number(), d.number(); kind {
		case toImage:
			check(d.im.Has(d.im.Address(a)))
			*slot = d.im.Pointer(a)
		case toMap:
			check(a >= 0 && a < int64(len(maps)))
			*slot = maps[a].m.UnsafePointer()
		default:
			*slot = image.MethodTable(d.typeAt(a), d.typeAt(b))
		}
	}
}

func check(ok bool) {
	if !ok {
		panic(ErrCorrupt)
	}
}

func (d *decoder) number() int64 {
	n, length := binary.Varint(d.rest)
	check(length > 0)
	d.rest = d.rest[length:]
	return n
}

// count reads how many there are of something that takes at least a byte of the payload.
func (d *decoder) count() int {
	n := d.number()
	check(n >= 0 && n <= int64(d.size))
	return int(n)
}

func (d *decoder) bytes() (b []byte) {
	n := d.count()
	check(n <= len(d.rest))
	b, d.rest = d.rest[:n], d.rest[n:]
	return b
}

// tail reads an address, and returns its block from there on.
func (d *decoder) tail() []byte {
	number, offset := d.number(), d.number()
	check(number >= 0 && number < int64(len(d.blocks)) && offset >= 0 && offset < int64(len(d.blocks[number])))
	return d.blocks[number][offset:]
}

// address reads the address of size bytes.
func (d *decoder) address(size uintptr) unsafe.Pointer {
	rest := d.tail()
	check(size <= uintptr(len(rest)))
	return unsafe.Pointer(&rest[0])
}

func (d *decoder) run(elem reflect.Type, n int) unsafe.Pointer {
	if size := uintptr(n) * elem.Size(); size > 0 {
		return d.address(size)
	}
	return unsafe.Pointer(&emptyTarget)
}

func (d *decoder) typ() reflect.Type { return d.typeAt(d.number()) }

func (d *decoder) typeAt(offset int64) reflect.Type {
	t, ok := d.im.TypeAt(offset)
	check(ok)
	return t
}
