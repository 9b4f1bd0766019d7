package operator

import (
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/memory"
)

// A rawSlice is a slice of any element type.
type rawSlice struct {
	data     unsafe.Pointer
	len, cap int
}

// Column copies the values out of one side's pairs. It holds no state.
type Column interface {
	// make returns room for n values, and the size of each.
	make(n int) (data unsafe.Pointer, size uintptr)
	copy(to unsafe.Pointer, pairs codec.Batch)
}

// ValuesOf is the [Column] of pairs of K and V.
type ValuesOf[K, V any] struct{}

func (ValuesOf[K, V]) make(n int) (unsafe.Pointer, uintptr) {
	var value V
	return codec.BatchOf(make([]V, n)).Data, unsafe.Sizeof(value)
}

func (ValuesOf[K, V]) copy(to unsafe.Pointer, pairs codec.Batch) {
	in, out := both[Pair[K, V], V](pairs, codec.Batch{Data: to, Len: pairs.Len})
	for i := range in {
		out[i] = in[i].Value
	}
}

// Group is the [keyed.Kernel] that gives each key with a slice of its values from each side.
// Its records are a K followed by that many slices, however those are wrapped in structs.
type Group[K any] struct{ Columns []Column }

// groupSlab is about the most bytes that neighbouring groups share, and so that one can keep alive.
const groupSlab = 32 << 10

// Open implements [keyed.Kernel].
func (k *Group[K]) Open(c *lineage.Call, sink lineage.Sink) func(*keyed.Groups) {
	record, buffer := c.Step.Records.Type(), c.Step.Records.NewVector()
	slice := func(out codec.Batch, i, side int) *rawSlice {
		return (*rawSlice)(unsafe.Add(record.At(out, i), unsafe.Offsetof(Pair[K, rawSlice]{}.Value)+uintptr(side)*unsafe.Sizeof(rawSlice{})))
	}
	return func(g *keyed.Groups) {
		holding := c.Memory.Hold(nil) // for a streamed group, which comes alone
		defer holding.Release()
		for lo, hi := 0, 0; lo < g.Len; lo = hi {
			for bytes := int64(0); hi < g.Len && hi-lo < codec.MaxBatch && bytes < groupSlab; hi++ {
				for side := range g.Sides {
					bytes += g.Sides[side].Count(hi) * int64(g.Sides[side].Type.Size())
				}
			}
			out := buffer.Resize(hi - lo)
			for i := lo; i < hi; i++ {
				*(*K)(record.At(out, i-lo)) = *(*K)(g.Key(i))
			}
			for side, column := range k.Columns {
				s := &g.Sides[side]
				if s.Stream != nil {
					*slice(out, 0, side) = k.collect(c, holding, column, s, *(*K)(g.Key(0)))
					continue
				}
				first := s.Starts[lo]
				data, size := column.make(int(s.Starts[hi] - first))
				column.copy(data, s.Type.Slice(s.Rows, int(first), int(s.Starts[hi])))
				for i := lo; i < hi; i++ {
					var values rawSlice
					if n := int(s.Count(i)); n > 0 {
						values = rawSlice{unsafe.Add(data, uintptr(s.Starts[i]-first)*size), n, n}
					}
					*slice(out, i-lo, side) = values
				}
			}
			sink(out)
			buffer.Clear() // or a large group would outlive its charge
		}
	}
}

// collect reads a group that is larger than the working set, if there is memory for it.
func (*Group[K]) collect(c *lineage.Call, holding *memory.Holding, column Column, s *keyed.Side, key K) rawSlice {
	n := int(s.Count(0))
	err := holding.Require(s.Bytes)
	if _, exhausted := errors.AsType[*memory.ExhaustedError](err); exhausted {
		err = lineage.Permanent(fmt.Errorf("key %v has %d values, too many for one slice: MapGroups streams them (%w)", key, n, err))
	}
	c.Check(err)
	data, size := column.make(n)
	at := uintptr(0)
	s.Stream(func(b codec.Batch) bool {
		column.copy(unsafe.Add(data, at), b)
		at += uintptr(b.Len) * size
		return true
	})
	return rawSlice{data, n, n}
}

// MapGroups is the [keyed.Kernel] that calls a func(K, iter.Seq[V], func(W)) error for each key.
type MapGroups[K, V, W any] struct {
	User
	// Arranger, if set, puts each key's values in order.
	Arranger Arranger[K, V]
}

// Arranger reorders the values of groups.
type Arranger[K, V any] interface {
	// open returns a function that passes a group's values to yield, and one that frees its memory.
	open(c *lineage.Call) (values func(s *keyed.Side, group int, yield func(V) bool), release func())
}

var errStaleValues = lineage.Permanent(errors.New("the function ranges over a key's values twice, or after it has returned"))

// Open implements [keyed.Kernel].
func (k *MapGroups[K, V, W]) Open(c *lineage.Call, sink lineage.Sink) func(*keyed.Groups) {
	f := k.open(c).(func(K, iter.Seq[V], func(W)) error)
	out := newOutlet(c, shielded(c, sink))
	var (
		key    K
		side   *keyed.Side
		group  int
		unread bool
		read   = yieldValues[K, V]
	)
	values := func(yield func(V) bool) {
		if !unread {
			c.Fail(errStaleValues)
		}
		unread = false
		read(side, group, yield)
	}
	emitPair := pairEmitter[K, W](out)
	result := func(w W) { emitPair(key, w) }
	return func(g *keyed.Groups) {
		if k.Arranger != nil {
			var release func()
			read, release = k.Arranger.open(c)
			defer release()
		}
		for side, group = &g.Sides[0], 0; group < g.Len; group++ {
			key, unread = *(*K)(g.Key(group)), true
			err := f(key, values, result)
			unread = false
			c.Check(err)
		}
		out.flush()
	}
}

func yieldValues[K, V any](s *keyed.Side, group int, yield func(V) bool) {
	if s.Stream == nil {
		yieldSeconds(codec.Rows[Pair[K, V]](s.Rows)[s.Starts[group]:s.Starts[group+1]], yield)
		return
	}
	s.Stream(func(b codec.Batch) bool { return yieldSeconds(codec.Rows[Pair[K, V]](b), yield) })
}

func yieldSeconds[K, V any](rows []Pair[K, V], yield func(V) bool) bool {
	for i := range rows {
		if !yield(rows[i].Value) {
			return false
		}
	}
	return true
}

// SortValues is the [Arranger] that sorts by the result of a func(V) O.
type SortValues[K, V, O any] struct {
	User
	Ordering keyed.Ordering
}

func (a *SortValues[K, V, O]) open(c *lineage.Call) (func(*keyed.Side, int, func(V) bool), func()) {
	by, records := a.User.open(c).(func(V) O), codec.RecordsOf[Pair[O, V]]()
	var yield func(V) bool
	sorter := keyed.NewSorter(c, records, &a.Ordering, func(b codec.Batch) {
		if yield != nil && !yieldSeconds(codec.Rows[Pair[O, V]](b), yield) {
			yield = nil
		}
	})
	ranked := outletOf(records, codec.TypeFor[O]().Mutable(), sorter.Add)
	rank := func(value V) bool {
		emit(ranked, Pair[O, V]{by(value), value})
		return true
	}
	return func(s *keyed.Side, group int, to func(V) bool) {
		yieldValues[K](s, group, rank)
		ranked.flush()
		yield = to
		sorter.Flush()
	}, sorter.Close
}
