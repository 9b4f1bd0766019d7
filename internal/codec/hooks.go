package codec

import (
	"encoding/binary"
	"math/big"
	"sync"
	"time"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

type message = proto.Message

// appendMarshaled writes a value that encodes itself.
func appendMarshaled(dst []byte, s *step, p unsafe.Pointer) []byte {
	var data []byte
	var err error
	if v := at(s.rtype, p).Addr().Interface(); s.kind == protoStep {
		data, err = proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(v.(message))
	} else {
		data, err = v.(marshaler).MarshalBinary()
	}
	fail(err)
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func (d *decoder) readMarshaled(s *step, p unsafe.Pointer) {
	data, v := d.take(d.uvarint()), at(s.rtype, p)
	v.SetZero()
	if s.kind == protoStep {
		fail(proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(data, v.Addr().Interface().(message)))
	} else {
		fail(v.Addr().Interface().(marshaler).UnmarshalBinary(data))
	}
}

// appendFraction writes the one spelling of a big.Rat's or big.Float's number.
func appendFraction(dst []byte, s *step, p unsafe.Pointer) []byte {
	if isLike[big.Rat](s.rtype) {
		x := (*big.Rat)(p)
		return appendOrderedBigInt(appendOrderedBigInt(dst, unsafe.Pointer(x.Num())), unsafe.Pointer(x.Denom()))
	}
	if x := (*big.Float)(p); x.Sign() != 0 {
		dst = x.Append(dst, 'p', 0)
	}
	return append(dst, 0)
}

// How a time's location is written.
const (
	utcZone = iota
	localZone
	fixedZone
	namedZone
)

// appendTime writes the instant, without the monotonic reading, which is per process.
func appendTime(dst []byte, p unsafe.Pointer, withZone bool) []byte {
	t := *(*time.Time)(p)
	dst = binary.AppendUvarint(binary.AppendVarint(dst, t.Unix()), uint64(t.Nanosecond()))
	switch {
	case !withZone:
		return dst
	case t.Location() == time.UTC:
		return append(dst, utcZone)
	case t.Location() == time.Local:
		return append(dst, localZone)
	}
	form := byte(namedZone)
	abbreviation, offset := t.Zone()
	if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() && abbreviation == t.Location().String() {
		form = fixedZone
	}
	return binary.AppendVarint(appendString(append(dst, form), t.Location().String()), int64(offset))
}

func (d *decoder) readTime(p unsafe.Pointer) {
	seconds := d.varint()
	t := time.Unix(seconds, int64(d.uvarint()))
	switch form := d.take(1)[0]; form {
	case utcZone:
		t = t.UTC()
	case localZone:
	default:
		z := zone{name: string(d.take(d.uvarint())), offset: int(d.varint()), named: form == namedZone}
		t = t.In(z.location())
		if _, offset := t.Zone(); offset != z.offset { // this machine has other rules: keep the wall clock
			z.named = false
			t = t.In(z.location())
		}
	}
	*(*time.Time)(p) = t
}

type zone struct {
	name   string
	offset int
	named  bool
}

var zones sync.Map // zone to *time.Location

func (z zone) location() *time.Location {
	if known, ok := zones.Load(z); ok {
		return known.(*time.Location)
	}
	location := time.FixedZone(z.name, z.offset)
	if z.named {
		if loaded, err := time.LoadLocation(z.name); err == nil {
			location = loaded
		}
	}
	known, _ := zones.LoadOrStore(z, location)
	return known.(*time.Location)
}

func protoSize(s *step, p unsafe.Pointer) int {
	return proto.Size(at(s.rtype, p).Addr().Interface().(message))
}
