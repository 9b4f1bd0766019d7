package codec

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Order appends a form of the value at p whose bytes compare as the values do in natural order.
// No form is a prefix of another, so forms can be joined.
//
// Numbers, strings, booleans and times have their usual order, with NaN above every number.
// Slices, arrays and structs compare element by element, and a nil pointer comes first.
type Order func(dst []byte, p unsafe.Pointer) []byte

// Order returns t's natural order, or an error that names the part which has none.
func (t *Type) Order() (Order, error) {
	order, err := compileOrder(t.rtype, "", map[reflect.Type]bool{})
	if err != nil {
		return nil, fmt.Errorf("type %v has no natural order: %w", t.rtype, err)
	}
	return order, nil
}

const signBit = 1 << 63

func compileOrder(t reflect.Type, path string, enclosing map[reflect.Type]bool) (Order, error) {
	if order := leafOrder(t); order != nil {
		return order, nil
	}
	refuse := func(why string) (Order, error) {
		if path == "" {
			return nil, fmt.Errorf("it %s", why)
		}
		return nil, fmt.Errorf("its field %s %s", strings.TrimPrefix(path, "."), why)
	}
	if enclosing[t] {
		return refuse("is recursive")
	}
	enclosing[t] = true
	defer delete(enclosing, t)

	switch kind := t.Kind(); {
	case kind == reflect.Struct && (comparesItself(t) || isFraction(t) || isLike[time.Location](t) || IsMessage(t)):
		return refuse("is a " + t.String() + ", whose fields do not give its order")
	case kind == reflect.Struct:
		return structOrder(t, path, enclosing)
	case kind == reflect.Array || kind == reflect.Slice || kind == reflect.Pointer:
		elem, err := compileOrder(t.Elem(), path, enclosing)
		return sequenceOrder(t, elem), err
	}
	return refuse("is a " + t.String())
}

// comparesItself recognises types such as big.Rat and decimals, which sort wrongly by their fields.
func comparesItself(t reflect.Type) bool {
	takesItself := func(m reflect.Method, found bool) bool {
		return found && m.Type.NumIn() == 2 && (m.Type.In(1) == t || m.Type.In(1) == reflect.PointerTo(t))
	}
	// With a name that is not a constant, the linker would have to keep every exported method in the binary.
	return takesItself(reflect.PointerTo(t).MethodByName("Cmp")) || takesItself(reflect.PointerTo(t).MethodByName("Compare"))
}

func leafOrder(t reflect.Type) Order {
	switch size, kind := t.Size(), t.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Uintptr:
		flip := uint64(0)
		if kind >= reflect.Int && kind <= reflect.Int64 {
			flip = signBit
		}
		if size == 8 {
			return func(dst []byte, p unsafe.Pointer) []byte {
				return binary.BigEndian.AppendUint64(dst, *(*uint64)(p)^flip)
			}
		}
		return func(dst []byte, p unsafe.Pointer) []byte {
			var word [8]byte
			copy(word[8-size:], bytesAt(p, size))
			return binary.BigEndian.AppendUint64(dst, binary.LittleEndian.Uint64(word[:])^flip)[:len(dst)+int(size)]
		}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return func(dst []byte, p unsafe.Pointer) []byte {
			x := canonicalFloat(p, size)
			return binary.BigEndian.AppendUint64(dst, x^(uint64(int64(x)>>63)|signBit))
		}
	case t == ipType:
		return appendOrderedIP
	case kind == reflect.String || kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return func(dst []byte, p unsafe.Pointer) []byte { return appendOrderedString(dst, *(*string)(p)) }
	case isLike[time.Time](t):
		return func(dst []byte, p unsafe.Pointer) []byte {
			t := (*time.Time)(p)
			return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(t.Unix())^signBit), uint32(t.Nanosecond()))
		}
	case isLike[big.Int](t):
		return appendOrderedBigInt
	case isLike[netip.Addr](t):
		return func(dst []byte, p unsafe.Pointer) []byte {
			addr := (*netip.Addr)(p)
			return appendOrderedString(append(append(dst, byte(addr.BitLen())), addr.AsSlice()...), addr.Zone())
		}
	}
	return nil
}

// appendOrderedString ends s with two zero bytes, and writes a zero inside it as 0, 1.
func appendOrderedString(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, 0)
		}
		dst, s = append(append(dst, s[:i]...), 0, 1), s[i+1:]
	}
}

// appendOrderedIP gives the 4-byte and 16-byte forms of an IPv4 address one spelling.
func appendOrderedIP(dst []byte, p unsafe.Pointer) []byte {
	ip := *(*net.IP)(p)
	if len(ip) == net.IPv4len {
		ip = ip.To16()
	}
	return appendOrderedString(dst, string(ip))
}

func appendOrderedBigInt(dst []byte, p unsafe.Pointer) []byte {
	n := (*big.Int)(p)
	magnitude := n.Bytes()
	dst = binary.BigEndian.AppendUint64(dst, uint64(n.Sign()*len(magnitude))^signBit)
	if n.Sign() < 0 {
		for i := range magnitude {
			magnitude[i] = ^magnitude[i]
		}
	}
	return append(dst, magnitude...)
}

func structOrder(t reflect.Type, path string, enclosing map[reflect.Type]bool) (Order, error) {
	var orders []Order
	var offsets []uintptr
	for field := range t.Fields() {
		if field.Name == "_" || field.Type.Size() == 0 {
			continue
		}
		order, err := compileOrder(field.Type, path+"."+field.Name, enclosing)
		if err != nil {
			return nil, err
		}
		orders, offsets = append(orders, order), append(offsets, field.Offset)
	}
	return func(dst []byte, p unsafe.Pointer) []byte {
		for i, order := range orders {
			dst = order(dst, unsafe.Add(p, offsets[i]))
		}
		return dst
	}, nil
}

// sequenceOrder orders arrays and slices, and pointers as sequences of at most one element.
func sequenceOrder(t reflect.Type, elem Order) Order {
	kind, size := t.Kind(), t.Elem().Size()
	if kind == reflect.Array {
		n := uintptr(t.Len())
		return func(dst []byte, p unsafe.Pointer) []byte {
			for i := range n {
				dst = elem(dst, unsafe.Add(p, i*size))
			}
			return dst
		}
	}
	return func(dst []byte, p unsafe.Pointer) []byte {
		data, n := *(*unsafe.Pointer)(p), 0
		if kind == reflect.Slice {
			n = (*sliceHeader)(p).len
		} else if data != nil {
			n = 1
		}
		for i := range uintptr(n) {
			dst = elem(append(dst, 1), unsafe.Add(data, i*size))
		}
		return append(dst, 0)
	}
}
