package operator

import (
	"slices"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Reducer is the [keyed.Combiner] of a func(V, V) V. Its entries are its input records.
type Reducer[K, V any] struct{ User }

// Open implements [keyed.Combiner].
func (r *Reducer[K, V]) Open(c *lineage.Call) keyed.Folder {
	return reducer[K, V](guardReuse(r.open(c).(func(V, V) V)))
}

// reuseProbes is how many results in a row must be in new memory for a folding function to be trusted.
const reuseProbes = 16

// guardReuse keeps a function that returns the same buffer each time from giving all keys one value.
// Detaching every result would make one that appends quadratic, so it stops once they are seen to differ.
func guardReuse[A, V any](f func(A, V) A) func(A, V) A {
	t := codec.TypeFor[A]()
	if !t.Mutable() {
		return f
	}
	var (
		copier                 codec.Copier
		result, last, detached A
		probes                 = reuseProbes
	)
	return func(a A, v V) A {
		if probes == 0 {
			return f(a, v)
		}
		result = f(a, v)
		detached = result
		copier.Detach(t, unsafe.Pointer(&detached))
		if probes--; t.Shares(unsafe.Pointer(&result), unsafe.Pointer(&last), unsafe.Pointer(&detached)) {
			probes = reuseProbes
		}
		last = result
		return detached
	}
}

type reducer[K, V any] func(V, V) V

func (f reducer[K, V]) Merge(table, b codec.Batch, ids, firsts []uint32) {
	entries, rows := codec.Rows[Pair[K, V]](table), codec.Rows[Pair[K, V]](b)[:len(ids)]
	known := len(entries) - len(firsts)
	for i, id := range ids {
		if e := &entries[id]; int(id) == known {
			*e = rows[i]
			known++
		} else {
			e.Value = f(e.Value, rows[i].Value)
		}
	}
}

func (f reducer[K, V]) Add(table, b codec.Batch, ids, firsts []uint32) {
	f.Merge(table, b, ids, firsts)
}

func (reducer[K, V]) Start(b codec.Batch, sink lineage.Sink) { sink(b) }

// Combiner is the general [keyed.Combiner]. Start is a func(V) A, or else a *A: a zero value, of
// which each key gets a copy. Add is a func(A, V) A, and Merge a func(A, A) A.
type Combiner[K, V, A any] struct {
	Start, Add, Merge lineage.Snapshot
}

// Open implements [keyed.Combiner].
func (op *Combiner[K, V, A]) Open(c *lineage.Call) keyed.Folder {
	f := &combiner[K, V, A]{
		reducer: guardReuse(c.Open(&op.Merge).(func(A, A) A)), add: guardReuse(c.Open(&op.Add).(func(A, V) A)), value: codec.TypeFor[A](),
	}
	switch start := c.Open(&op.Start).(type) {
	case *A:
		f.zero = start
	case func(V) A:
		f.create = start
	}
	return f
}

type combiner[K, V, A any] struct {
	reducer[K, A]
	zero   *A
	create func(V) A
	add    func(A, V) A
	value  *codec.Type
	copier codec.Copier
	fresh  []Pair[K, A]
}

func (f *combiner[K, V, A]) start(e *Pair[K, A], row *Pair[K, V]) {
	if e.Key = row.Key; f.zero != nil {
		e.Value = *f.zero
	} else {
		e.Value = f.create(row.Value)
	}
	if f.value.Mutable() {
		f.copier.Detach(f.value, unsafe.Pointer(&e.Value))
	}
	if f.zero != nil {
		e.Value = f.add(e.Value, row.Value)
	}
}

func (f *combiner[K, V, A]) Add(table, b codec.Batch, ids, firsts []uint32) {
	entries, rows := codec.Rows[Pair[K, A]](table), codec.Rows[Pair[K, V]](b)[:len(ids)]
	known := len(entries) - len(firsts)
	for i, id := range ids {
		if e := &entries[id]; int(id) == known {
			f.start(e, &rows[i])
			known++
		} else {
			e.Value = f.add(e.Value, rows[i].Value)
		}
	}
}

func (f *combiner[K, V, A]) Start(b codec.Batch, sink lineage.Sink) {
	entry := codec.TypeFor[Pair[K, A]]()
	for rows := codec.Rows[Pair[K, V]](b); len(rows) > 0; {
		if len(f.fresh) == 0 {
			f.fresh = make([]Pair[K, A], entry.NextLimit(codec.Batch{}, 0))
		}
		fresh := f.fresh[:min(len(rows), len(f.fresh))]
		for i := range fresh {
			f.start(&fresh[i], &rows[i])
		}
		limit := entry.NextLimit(codec.BatchOf(fresh), len(f.fresh))
		sink(codec.BatchOf(fresh))
		rows, f.fresh = rows[len(fresh):], slices.Grow(f.fresh[:0], limit)[:limit]
	}
}

// Reduce gives the result of a func(T, T) T over its input, unless that is empty.
type Reduce[T any] struct{ User }

// Compute implements [lineage.Operator].
func (op *Reduce[T]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T, T) T)
	var result []T
	c.Read(0, c.Partition, func(b codec.Batch) {
		rows := codec.Rows[T](b)
		if result == nil {
			result, rows = []T{rows[0]}, rows[1:]
		}
		result[0] = FoldLeft(result[0], rows, f)
	})
	sink(codec.BatchOf(result))
}

// Aggregate gives the result of a func(A, T) A over its input, starting from a copy of Zero, a *A.
type Aggregate[T, A any] struct {
	User
	Zero lineage.Snapshot
}

// Compute implements [lineage.Operator].
func (op *Aggregate[T, A]) Compute(c *lineage.Call, sink lineage.Sink) {
	f, result := op.open(c).(func(A, T) A), *c.Open(&op.Zero).(*A)
	c.Read(0, c.Partition, func(b codec.Batch) { result = FoldLeft(result, codec.Rows[T](b), f) })
	sink(codec.BatchOf([]A{result}))
}

// FoldLeft applies f to result and each row in turn.
func FoldLeft[T, A any](result A, rows []T, f func(A, T) A) A {
	for i := range rows {
		result = f(result, rows[i])
	}
	return result
}
