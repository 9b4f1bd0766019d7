package codec

import (
	"bytes"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"
)

type plainRecord struct {
	id     int64
	text   string
	flag   bool
	scores []float32
	point  [3]float64
	tail   string
}

// lengths lie around those at which the encoding or the way of copying changes.
var lengths = rapid.OneOf(rapid.IntRange(0, overrun+2), rapid.IntRange(shortCopy/4-2, shortCopy/4+3), rapid.IntRange(125, 130), rapid.IntRange(plainLength-3, plainLength+1))

func drawPlain(t *rapid.T) plainRecord {
	r := plainRecord{
		id: rapid.Int64().Draw(t, "id"), flag: rapid.Bool().Draw(t, "flag"), point: [3]float64{1, 2, 3},
		text: strings.Repeat("a", lengths.Draw(t, "text")), tail: strings.Repeat("z", lengths.Draw(t, "tail")),
	}
	if n := lengths.Draw(t, "scores"); n > 0 {
		r.scores = append(make([]float32, n-1), 7)[1:]
	}
	return r
}

func TestPlainRecordsHaveTheBytesOfTheirSteps(t *testing.T) {
	typ := TypeFor[plainRecord]()
	bySteps := *typ
	bySteps.plain = nil
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(rapid.Custom(drawPlain), 1, 6).Draw(t, "records")
		const guard = "past the room"
		size := rapid.IntRange(1, 1000).Draw(t, "size")
		buffer := append(make([]byte, size), guard...)
		rooms := []Room{{Data: unsafe.Pointer(&buffer[0]), Size: uint32(size)}}
		dealt := typ.Deal(BatchOf(records), make([]uint32, len(records)), rooms)
		want, err := bySteps.Encode(nil, BatchOf(records[:dealt]))
		must(t, err)
		if !bytes.Equal(buffer[:rooms[0].Used], want) || int(rooms[0].Count) != dealt || string(buffer[size:]) != guard {
			t.Fatalf("dealt %d records as %x, with %+v; want %x", dealt, buffer, rooms[0], want)
		}
		checkRoundTrip(t, records, plainRecord{text: "stale", scores: []float32{1}})
	})
}

func checkCommonMap[M ~map[K]V, K comparable, V any](t *testing.T) {
	if commonMapOf(reflect.TypeFor[M]()) == nil {
		t.Fatalf("%T is not common", M(nil))
	}
	rapid.Check(t, func(t *rapid.T) {
		original := M(rapid.MapOfN(rapid.Make[K](), rapid.Make[V](), 0, 40).Draw(t, "map"))
		copies := checkRoundTrip(t, []M{original, nil}, M{})
		new(Copier).DetachAll(TypeFor[M](), BatchOf(copies))
		for key, want := range original {
			if got, ok := copies[0][key]; !ok || !reflect.DeepEqual(got, want) {
				t.Fatalf("key %v has %v, want %v", key, got, want)
			}
			delete(copies[0], key)
		}
		if len(copies[0]) > 0 || copies[1] != nil {
			t.Fatalf("left %v", copies)
		}
	})
	runtime.GC() // which would trip over a map that was laid out for another type
}

func TestCommonMapsWorkAsTheirOwnTypes(t *testing.T) {
	type name string
	checkCommonMap[map[name]float64](t)
	checkCommonMap[map[string]name](t)
	checkCommonMap[map[int]time.Duration](t)
	checkCommonMap[map[uintptr]string](t)
}
