package closure

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/image"
)

// A block is overlapping regions joined: the unit that the receiver allocates.
// This is what keeps interior pointers and slices of one array aliased.
type block struct {
	region
	number   int    // in the order of discovery, which does not depend on addresses
	contents []byte // nil where the record codec writes all of it
}

// isEncoded reports whether the record codec writes all of b. A closure is visited capture by capture, whatever its type.
func (b *block) isEncoded() bool { return b.code == 0 && policyOf(b.elem).action == encodeAs }

// blocks is in the order of addresses.
type blocks []*block

func (bs blocks) locate(p unsafe.Pointer) (*block, uintptr) {
	b := bs[sort.Search(len(bs), func(i int) bool { return uintptr(bs[i].start) > uintptr(p) })-1]
	return b, uintptr(p) - uintptr(b.start)
}

func (w *walker) mergeRegions() (blocks, error) {
	sorted := slices.Clone(w.regions)
	slices.SortStableFunc(sorted, func(a, b *region) int {
		return cmp.Or(cmp.Compare(uintptr(a.start), uintptr(b.start)), cmp.Compare(b.size(), a.size()))
	})
	var merged blocks
	for _, r := range sorted {
		elem, n := r.elem, r.n
		for elem.Kind() == reflect.Array {
			elem, n = elem.Elem(), n*elem.Len()
		}
		if last := len(merged) - 1; last < 0 || uintptr(r.start)-uintptr(merged[last].start) >= merged[last].size() {
			merged = append(merged, &block{region: region{start: r.start, elem: elem, n: n, code: r.code}, number: -1})
		}
		b := merged[len(merged)-1]
		if off := uintptr(r.start) - uintptr(b.start); off+r.size() > b.size() {
			if off%elem.Size() != 0 || !fits(elem, b.elem, 0) && !fits(b.elem, elem, 0) {
				w.current = r
				return nil, w.refusal(r.start, r.elem, "unsafe code has made it overlap "+article(b.elem))
			}
			b.n = int(off/elem.Size()) + n
		}
	}
	return merged, nil
}

// An encoder writes a payload: the blocks with their pointers blanked, then what restores those.
type encoder struct {
	*walker
	blocks blocks
	out    []byte
}

func (w *walker) encode() ([]byte, error) {
	merged, err := w.mergeRegions()
	if err != nil {
		return nil, err
	}
	e := encoder{walker: w, blocks: merged}
	e.putBlocks()
	if err := e.putEncodedRuns(); err != nil {
		return nil, err
	}
	e.put(int64(len(w.maps)))
	for _, m := range w.maps {
		e.putType(m.typ)
		e.put(int64(m.keys.n))
		for _, run := range []region{m.keys, m.values} {
			if run.size() > 0 {
				e.putAddress(run.start)
			}
		}
	}
	e.put(int64(len(w.links)))
	for _, l := range w.links {
		e.putAddress(l.slot)
		if e.put(int64(l.kind)); l.kind == toHeap {
			e.putAddress(l.target)
		} else {
			e.put(l.a, l.b)
		}
	}
	e.put(int64(len(w.sentinels)))
	for _, s := range w.sentinels {
		e.putAddress(s.slot)
		e.putType(s.concrete)
		e.put(s.Variable)
		e.putBytes([]byte(s.Text))
	}
	e.put(int64(len(w.handles)))
	for _, h := range w.handles {
		e.putAddress(unsafe.Pointer(h))
	}
	e.putAddress(w.regions[0].start)
	return e.out, nil
}

// putBlocks writes each block's bytes once, and blanks them where they lie in the output.
func (e *encoder) putBlocks() {
	var ordered []*block
	size := uintptr(0)
	for _, r := range e.regions {
		if b, _ := e.blocks.locate(r.start); b.number < 0 {
			b.number, ordered = len(ordered), append(ordered, b)
			size += 3 * binary.MaxVarintLen64
			if !b.isEncoded() {
				size += b.size()
			}
		}
	}
	e.out = make([]byte, 0, size+256) // never outgrown here, so the views below stay valid
	e.put(int64(len(ordered)))
	for _, b := range ordered {
		e.putType(b.elem)
		e.put(int64(b.n))
		if b.isEncoded() {
			e.putBytes(nil)
			continue
		}
		e.putBytes(unsafe.Slice((*byte)(b.start), b.size()))
		b.contents = e.out[len(e.out)-int(b.size()):]
	}
	view := func(p unsafe.Pointer, size uintptr) []byte {
		if b, offset := e.blocks.locate(p); b.contents != nil {
			return b.contents[offset:][:size]
		}
		return nil
	}
	for _, r := range e.rewrites {
		copy(view(r.at, uintptr(len(r.bytes))), r.bytes)
	}
	for _, l := range e.links {
		clear(view(l.slot, wordSize))
	}
	for _, run := range e.encoded {
		clear(view(run.start, run.size()))
	}
}

func (e *encoder) putEncodedRuns() error {
	e.put(int64(len(e.encoded)))
	var data []byte
	for _, run := range e.encoded {
		var err error
		if data, err = codec.TypeOf(run.elem).Encode(data[:0], codec.Batch{Data: run.start, Len: run.n}); err != nil {
			return err
		}
		e.putAddress(run.start)
		e.putType(run.elem)
		e.put(int64(run.n))
		e.putBytes(data)
	}
	return nil
}

func (e *encoder) put(numbers ...int64) {
	for _, n := range numbers {
		e.out = binary.AppendVarint(e.out, n)
	}
}

func (e *encoder) putBytes(b []byte) {
	e.put(int64(len(b)))
	e.out = append(e.out, b...)
}

func (e *encoder) putType(t reflect.Type) { e.put(e.im.Offset(image.Descriptor(t))) }

func (e *encoder) putAddress(p unsafe.Pointer) {
	b, offset := e.blocks.locate(p)
	e.put(int64(b.number), int64(offset))
}
