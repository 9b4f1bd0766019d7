package operator

import (
	"iter"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// expand lets each record of the first input emit any number into out.
func expand[T any](c *lineage.Call, out *outlet, each func(T)) {
	c.Read(0, c.Partition, func(b codec.Batch) {
		for _, record := range codec.Rows[T](b) {
			each(record)
		}
		out.flush()
	})
}

// FlatMap emits the elements of what a func(T) []U, or a func(T) ([]U, error), returns.
type FlatMap[T, U any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *FlatMap[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	user := op.open(c)
	f, ok := user.(func(T) []U)
	if !ok {
		f = orFail(c, user.(func(T) ([]U, error)))
	}
	out := newOutlet(c, sink)
	expand(c, out, func(record T) { emitAll(out, f(record)) })
}

// FlatMapValues pairs a key with each element of what a func(V) []W returns.
type FlatMapValues[K, V, W any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *FlatMapValues[K, V, W]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(V) []W)
	out := newOutlet(c, sink)
	expand(c, out, func(p Pair[K, V]) {
		for _, result := range f(p.Value) {
			emit(out, Pair[K, W]{p.Key, result})
		}
	})
}

// shielded is sink for an outlet that user code calls: a panic downstream sticks to the task
// even if that code recovers it.
func shielded(c *lineage.Call, sink lineage.Sink) lineage.Sink {
	return func(b codec.Batch) {
		c.Protect(func() { sink(b) })
		c.Resume()
	}
}

// FlatMapSeq emits what the iterator from a func(T) iter.Seq[U] yields.
type FlatMapSeq[T, U any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *FlatMapSeq[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T) iter.Seq[U])
	out := newOutlet(c, shielded(c, sink))
	yield := func(result U) bool {
		emit(out, result)
		return true
	}
	expand(c, out, func(record T) { f(record)(yield) })
}

// FlatMapToPair lets a func(T, func(K, V)) emit pairs.
type FlatMapToPair[T, K, V any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *FlatMapToPair[T, K, V]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T, func(K, V)))
	out := newOutlet(c, shielded(c, sink))
	yield := pairEmitter[K, V](out)
	expand(c, out, func(record T) { f(record, yield) })
}
