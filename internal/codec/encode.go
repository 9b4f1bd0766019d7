package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/image"
)

// maxDepth is how deep references in one record may nest.
const maxDepth = 100_000

var (
	errTooDeep = fmt.Errorf("the value nests more than %d deep", maxDepth)
	errCycle   = errors.New("the value holds a cycle")
)

// A failure carries an error out of the recursion, to [catch].
type failure struct{ err error }

func fail(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (t *Type) catch(verb string, err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("%s %v: %w", verb, t.rtype, r.err)
	default:
		panic(r)
	}
}

// Encode appends the records of b to dst. Equal records give equal bytes. Only a process that runs
// the same binary can decode them.
func (t *Type) Encode(dst []byte, b Batch) ([]byte, error) {
	var e *Encoder // which only maps use
	if t.mutable {
		e = new(Encoder)
	}
	return e.Encode(dst, t, b)
}

// Encoder is for one goroutine that encodes a few records at a time. The zero value is ready.
type Encoder struct {
	// The keys of the last small map of each kind, in order.
	stringKeys []string
	wordKeys   []uint64
}

// Encode is [Type.Encode].
func (e *Encoder) Encode(dst []byte, t *Type, b Batch) (_ []byte, err error) {
	defer t.catch("encode", &err)
	return encoder{last: e}.appendRun(dst, t, b.Data, b.Len), nil
}

// An encoder writes either a value's exact form, or its canonical form as a key: that cannot be
// decoded, and is the same for values that differ only in what key equality ignores.
type encoder struct {
	form  form
	depth int32
	last  *Encoder // in exactForm
	trail *trail   // only far down in a value
}

type form uint8

const (
	exactForm     form = iota
	canonicalForm      // tells dynamic types apart exactly, by their place in the binary
	hashedForm         // canonical, with dynamic types by name: the same in every build, but two types may share one
)

// A trail is a reference on the way down to the current one. It moves each time the depth doubles, so
// a cycle is met within a few turns (Brent's method), long before its bytes could fill the memory.
type trail struct {
	visit
	depth int32
}

// follow returns the encoder for what a reference points to.
func (e encoder) follow(t *Type, target unsafe.Pointer, length int) encoder {
	const shallow = 16
	if e.depth >= shallow {
		e.trail = e.trail.extend(visit{target, t.rtype, length}, e.depth)
	}
	return e
}

func (t *trail) extend(v visit, depth int32) *trail {
	if t != nil && t.visit == v {
		fail(errCycle)
	}
	if t == nil || depth >= 2*t.depth {
		return &trail{v, depth}
	}
	return t
}

func (e encoder) appendRun(dst []byte, t *Type, p unsafe.Pointer, n int) []byte {
	if t.Flat() && e.form == exactForm || t.rawKey {
		start := len(dst)
		dst = append(dst, bytesAt(p, uintptr(n)*t.size)...)
		t.ClearPadding(dst[start:])
		return dst
	}
	for i := range uintptr(n) {
		dst = e.appendValue(dst, t, unsafe.Add(p, i*t.size))
	}
	return dst
}

func (e encoder) appendValue(dst []byte, t *Type, base unsafe.Pointer) []byte {
	steps, plain := t.steps, t.plain
	if e.form != exactForm {
		steps, plain = t.keySteps, t.plainKey
	} else if t.padding != nil {
		return e.appendRun(dst, t, base, 1)
	}
	if room := dst[len(dst):cap(dst)]; plain != nil && len(room) > 0 {
		if n := putPlain(plain, base, unsafe.Pointer(&room[0]), uintptr(len(room))); n > 0 {
			return dst[:len(dst)+int(n)]
		}
	}
	for i := range steps {
		s := &steps[i]
		p := unsafe.Add(base, s.offset)
		switch {
		case s.kind == rawStep && s.size == 8:
			dst = binary.LittleEndian.AppendUint64(dst, *(*uint64)(p))
		case s.kind == rawStep:
			dst = append(dst, bytesAt(p, s.size)...)
		case s.kind == stringStep:
			dst = appendString(dst, *(*string)(p))
		default:
			dst = e.appendPart(dst, s, p)
		}
	}
	return dst
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func (e encoder) appendPart(dst []byte, s *step, p unsafe.Pointer) []byte {
	if e.depth++; e.depth > maxDepth {
		fail(errTooDeep)
	}
	switch s.kind {
	case integerStep:
		var packed [maxInteger]byte
		return append(dst, packed[:putInteger(&packed, *(*int64)(p))]...)
	case floatStep:
		return binary.LittleEndian.AppendUint64(dst, canonicalFloat(p, s.size))
	case arrayStep:
		return e.appendRun(dst, s.elem, p, s.count)
	case sliceStep:
		slice := (*sliceHeader)(p)
		dst = e.appendLength(dst, slice.len, slice.data == nil)
		return e.follow(s.elem, slice.data, slice.len).appendRun(dst, s.elem, slice.data, slice.len)
	case pointerStep:
		if target := *(*unsafe.Pointer)(p); target != nil {
			return e.follow(s.elem, target, 1).appendValue(append(dst, 1), s.elem, target)
		}
		return append(dst, 0)
	case mapStep:
		if s.common != nil && e.form == exactForm {
			return s.common.append(dst, p, e.last)
		}
		return e.follow(s.elem, *(*unsafe.Pointer)(p), -1).appendMap(dst, s, at(s.rtype, p))
	case interfaceStep:
		return e.appendInterface(dst, at(s.rtype, p).Elem())
	case timeStep:
		return appendTime(dst, p, e.form == exactForm)
	case protoStep, marshalerStep:
		return appendMarshaled(dst, s, p)
	case locationStep:
		return appendLocation(dst, *(**time.Location)(p))
	case normalStep:
		return appendNormal(dst, s, p)
	default:
		panic(failure{&UnsupportedError{Root: s.rtype, Part: s.rtype}})
	}
}

// canonicalFloat returns the bits of a float of either size, with one zero and one NaN.
func canonicalFloat(p unsafe.Pointer, size uintptr) uint64 {
	var x float64
	if size == 4 {
		x = float64(*(*float32)(p))
	} else {
		x = *(*float64)(p)
	}
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return 0x7ff8 << 48
	}
	return math.Float64bits(x)
}

// appendLength tells nil from empty, except in keys.
func (e encoder) appendLength(dst []byte, n int, isNil bool) []byte {
	if isNil && e.form == exactForm {
		return append(dst, 0)
	}
	return binary.AppendUvarint(dst, uint64(n)+1)
}

// appendMap writes the entries in the order of their bytes, since Go's own order is random.
func (e encoder) appendMap(dst []byte, s *step, m reflect.Value) []byte {
	dst = e.appendLength(dst, m.Len(), m.IsNil())
	if m.Len() == 0 {
		return dst
	}
	start := len(dst)
	key, value := reflect.New(s.key.rtype), reflect.New(s.elem.rtype)
	entries := make([]span, 0, m.Len())
	for entry := m.MapRange(); entry.Next(); {
		key.Elem().SetIterKey(entry)
		value.Elem().SetIterValue(entry)
		from := len(dst)
		dst = e.appendValue(e.appendValue(dst, s.key, key.UnsafePointer()), s.elem, value.UnsafePointer())
		entries = append(entries, span{uintptr(from), uintptr(len(dst) - from)})
	}
	unsorted := dst
	slices.SortFunc(entries, func(a, b span) int {
		return bytes.Compare(unsorted[a.offset:][:a.size], unsorted[b.offset:][:b.size])
	})
	for _, entry := range entries {
		dst = append(dst, unsorted[entry.offset:][:entry.size]...)
	}
	return append(dst[:start], dst[len(unsorted):]...)
}

// How an interface value starts.
const (
	nilInterface = iota
	plainInterface
	sentinelInterface
)

func (e encoder) appendInterface(dst []byte, v reflect.Value) []byte {
	if !v.IsValid() {
		return append(dst, nilInterface)
	}
	concrete := TypeOf(v.Type())
	if e.form == exactForm {
		fail(concrete.Check())
	} else {
		fail(concrete.CheckKey())
	}
	if e.form == hashedForm {
		dst = appendString(append(dst, plainInterface), v.Type().String())
	} else {
		dst = e.appendDynamicType(dst, v)
	}
	return e.appendValue(dst, concrete, addressable(v).UnsafePointer())
}

func (e encoder) appendDynamicType(dst []byte, v reflect.Value) []byte {
	im, err := image.Load()
	fail(err)
	offset, ok := im.TypeOffset(v.Type())
	if !ok {
		fail(errors.New("type " + v.Type().String() + " was made at run time"))
	}
	if e.form == exactForm {
		if sentinel, ok := im.FindSentinel(v); ok {
			dst = binary.AppendVarint(append(dst, sentinelInterface), sentinel.Variable)
			return binary.AppendVarint(appendString(dst, sentinel.Text), offset)
		}
	}
	return binary.AppendVarint(append(dst, plainInterface), offset)
}

// addressable returns a pointer to a shallow copy of v.
func addressable(v reflect.Value) reflect.Value {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p
}
