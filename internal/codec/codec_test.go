package codec

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
	"unique"
	"unsafe"
)

func encodeError[T any](records ...T) error {
	_, err := TypeFor[T]().Encode(nil, BatchOf(records))
	return err
}

func TestWhatCannotBeEncodedIsNamed(t *testing.T) {
	type job struct {
		Steps []map[string]struct{ run func() }
	}
	for want, err := range map[string]error{
		"type chan int cannot be encoded":         TypeFor[chan int]().Check(),
		"its field Steps[][].run is a func()":     TypeFor[*job]().Check(),
		"its field f is a os.File":                TypeFor[struct{ f *os.File }]().Check(),
		"its field zone is a time.Location":       TypeFor[struct{ zone time.Location }]().Check(),
		"its field Value is a slog.Value":         TypeFor[slog.Attr]().Check(),
		"unique.Handle[string] cannot be encoded": TypeFor[unique.Handle[string]]().Check(),
		"sync.Map cannot be encoded":              TypeFor[sync.Map]().Check(),
		"type func() cannot be encoded":           encodeError[any](func() {}),
		"too large":                               encodeError(selfEncoding{n: math.MaxInt}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAZoneThatThisMachineLacks(t *testing.T) {
	when := time.Unix(1_720_000_000, 0).In(location("Europe/Zagreb"))
	renamed := func(data []byte, err error) []byte {
		must(t, err)
		return bytes.Replace(data, []byte("Zagreb"), []byte("Absent"), 1)
	}
	times, zones := []time.Time{when}, []*time.Location{when.Location()}
	must(t, TypeFor[time.Time]().Decode(BatchOf(times), renamed(TypeFor[time.Time]().Encode(nil, BatchOf(times)))))
	if got := times[0].Format(time.RFC3339); got != when.Format(time.RFC3339) {
		t.Errorf("the time became %s", got)
	}
	err := TypeFor[*time.Location]().Decode(BatchOf(zones), renamed(TypeFor[*time.Location]().Encode(nil, BatchOf(zones))))
	if err == nil || !strings.Contains(err.Error(), `"Europe/Absent"`) {
		t.Errorf("the location gives the error %v", err)
	}
}

type link struct {
	payload string
	next    *link
}

func chain(n int) (head *link) {
	for range n {
		head = &link{next: head}
	}
	return head
}

func cycles() []any {
	pointer := &link{payload: strings.Repeat("x", 1<<16)} // too large to write once for each level that is allowed
	pointer.next = &link{next: pointer}
	slice, m := []any{nil}, map[string]any{}
	slice[0], m["self"] = slice, dynamic{v: m}
	return []any{pointer, slice, m}
}

func TestCyclesAndDepthFailQuickly(t *testing.T) {
	for _, v := range cycles() {
		asKey := NewKeys(TypeFor[any](), TypeFor[any]()).Load(BatchOf([]any{v}))
		if asRecord := encodeError(v); !errors.Is(asRecord, errCycle) || !errors.Is(asKey, errCycle) {
			t.Errorf("%T: got %v and %v", v, asRecord, asKey)
		}
	}
	shared := &tree{}
	deep := &tree{byName: map[string]*tree{"a": shared, "b": shared}}
	for range 100 {
		deep = &tree{next: deep, byName: map[string]*tree{"a": shared}}
	}
	must(t, errors.Join(encodeError(deep), encodeError(chain(maxDepth-1))))
	if err := encodeError(chain(maxDepth)); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}

func TestCopiesKeepCyclesAndWeighingEnds(t *testing.T) {
	originals := cycles()
	copies := append([]any(nil), originals...)
	new(Copier).DetachAll(TypeFor[any](), BatchOf(copies))
	if l := copies[0].(*link); l == originals[0] || l.next.next != l {
		t.Error("a cycle of pointers is not copied as one")
	}
	if s := copies[1].([]any); &s[0] == &originals[1].([]any)[0] || &s[0].([]any)[0] != &s[0] {
		t.Error("a cycle through a slice is not copied as one")
	}
	m := copies[2].(map[string]any)
	if m["new"] = 1; len(m["self"].(dynamic).v.(map[string]any)) != 2 || len(originals[2].(map[string]any)) != 1 {
		t.Error("a cycle through a map is not copied as one")
	}
	if weight := TypeFor[any]().Weigh(BatchOf(originals)); weight < 1<<16 {
		t.Errorf("got a weight of %d", weight)
	}
}

func TestNeighboursHaveNoSpareCapacity(t *testing.T) {
	typ, decoded := TypeFor[[]int](), make([][]int, 2)
	copies := [][]int{{1}, {2}}
	data, err := typ.Encode(nil, BatchOf(copies))
	must(t, errors.Join(err, typ.Decode(BatchOf(decoded), data)))
	new(Copier).DetachAll(typ, BatchOf(copies))
	for _, rows := range [][][]int{decoded, copies} {
		if rows[0] = append(rows[0], 9); rows[1][0] != 2 {
			t.Error("append overwrote the next record")
		}
	}
}

// golang/go#40200
func TestOwnLetsGoOfLargeBuffers(t *testing.T) {
	type record struct {
		s []string
		m map[string]any
	}
	short := strings.Repeat("x", 1<<20)[:3]
	records := []record{{[]string{short}, map[string]any{short: short}}}
	new(Copier).Own(TypeFor[record](), BatchOf(records))
	for key, value := range records[0].m {
		for _, s := range []string{records[0].s[0], key, value.(string)} {
			if s != short || unsafe.StringData(s) == unsafe.StringData(short) {
				t.Errorf("%q is not a copy", s)
			}
		}
	}
}

func TestWeighAndBatchLimitsFollowWhatRecordsReach(t *testing.T) {
	const size = 10_000
	text := strings.Repeat("x", size)
	for _, v := range []any{text, make([]int16, size/2), &link{payload: text}, map[int]string{1: text}, [1][]string{{text}}} {
		typ, b := TypeFor[any](), BatchOf([]any{v, v})
		if weight, limit := typ.Weigh(b), typ.NextLimit(b, MaxBatch); weight < 2*size || weight > 2*size+500 || limit != maxBatchBytes/size {
			t.Errorf("%T: got a weight of %d and a limit of %d", v, weight, limit)
		}
	}
}
