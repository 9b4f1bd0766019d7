package codec

import (
	"encoding/binary"
	"fmt"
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

// appendNormal writes the one spelling of a net.IP, a big.Rat or a big.Float.
func appendNormal(dst []byte, s *step, p unsafe.Pointer) []byte {
	if s.rtype == ipType {
		return appendOrderedIP(dst, p)
	}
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

// readTime reports whether it found the rules of the time's location.
func (d *decoder) readTime(p unsafe.Pointer) (exact bool) {
	exact = true
	seconds := d.varint()
	t := time.Unix(seconds, int64(d.uvarint()))
	switch form := d.take(1)[0]; form {
	case utcZone:
		t = t.UTC()
	case localZone:
	default:
		z := zone{name: string(d.take(d.uvarint())), offset: int(d.varint()), named: form == namedZone}
		if location := z.location(); location != nil {
			t = t.In(location)
			if _, offset := t.Zone(); offset == z.offset {
				break
			}
		}
		z.named, exact = false, false // this machine has other rules, or none: keep the wall clock
		t = t.In(z.location())
	}
	*(*time.Time)(p) = t
	return exact
}

// appendLocation writes a location as a time in it.
func appendLocation(dst []byte, l *time.Location) []byte {
	if l == nil {
		return append(dst, 0)
	}
	epoch := time.Unix(0, 0).In(l)
	return appendTime(append(dst, 1), unsafe.Pointer(&epoch), true)
}

// location fails where a time would keep just its offset, since a location is all of its rules.
func (d *decoder) location() *time.Location {
	if d.take(1)[0] == 0 {
		return nil
	}
	var epoch time.Time
	if exact := d.readTime(unsafe.Pointer(&epoch)); !exact {
		fail(fmt.Errorf("this machine lacks the rules of the time zone %q; import time/tzdata", epoch.Location()))
	}
	return epoch.Location()
}

type zone struct {
	name   string
	offset int
	named  bool
}

var zones sync.Map // zone to *time.Location

// location returns nil for a name that this machine does not know.
func (z zone) location() *time.Location {
	if known, ok := zones.Load(z); ok {
		return known.(*time.Location)
	}
	location := time.FixedZone(z.name, z.offset)
	if z.named {
		location, _ = time.LoadLocation(z.name)
	}
	known, _ := zones.LoadOrStore(z, location)
	return known.(*time.Location)
}

func protoSize(s *step, p unsafe.Pointer) int {
	return proto.Size(at(s.rtype, p).Addr().Interface().(message))
}
