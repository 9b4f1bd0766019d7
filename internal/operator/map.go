package operator

import (
	"errors"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Map applies a func(T) U.
type Map[T, U any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *Map[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T) U)
	mapBatches(c, sink, true, func(a, b codec.Batch) {
		in, out := both[T, U](a, b)
		for i := range in {
			out[i] = f(in[i])
		}
	})
}

// TryMap applies a func(T) (U, error).
type TryMap[T, U any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *TryMap[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T) (U, error))
	mapBatches(c, sink, true, func(a, b codec.Batch) {
		in, out := both[T, U](a, b)
		for i := range in {
			var err error
			if out[i], err = f(in[i]); err != nil {
				c.Fail(err)
			}
		}
	})
}

// MapToPair applies a func(T) (K, V).
type MapToPair[T, K, V any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *MapToPair[T, K, V]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T) (K, V))
	mapBatches(c, sink, true, func(a, b codec.Batch) {
		in, out := both[T, Pair[K, V]](a, b)
		for i := range in {
			key, value := f(in[i])
			out[i] = Pair[K, V]{key, value}
		}
	})
}

// KeyBy pairs each record with the result of a func(T) K.
type KeyBy[T, K any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *KeyBy[T, K]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T) K)
	mapBatches(c, sink, codec.TypeFor[K]().Mutable(), func(a, b codec.Batch) {
		in, out := both[T, Pair[K, T]](a, b)
		for i := range in {
			out[i] = Pair[K, T]{f(in[i]), in[i]}
		}
	})
}

// MapPair applies a func(K, V) U.
type MapPair[K, V, U any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *MapPair[K, V, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(K, V) U)
	mapBatches(c, sink, true, func(a, b codec.Batch) {
		in, out := both[Pair[K, V], U](a, b)
		for i := range in {
			out[i] = f(in[i].Key, in[i].Value)
		}
	})
}

// MapValues applies a func(V) W or a func(K, V) W, and keeps the key.
type MapValues[K, V, W any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *MapValues[K, V, W]) Compute(c *lineage.Call, sink lineage.Sink) {
	user := op.open(c)
	f, _ := user.(func(V) W)
	withKey, _ := user.(func(K, V) W)
	mapBatches(c, sink, codec.TypeFor[W]().Mutable(), func(a, b codec.Batch) {
		in, out := both[Pair[K, V], Pair[K, W]](a, b)
		for i := range in {
			if out[i].Key = in[i].Key; f != nil {
				out[i].Value = f(in[i].Value)
			} else {
				out[i].Value = withKey(in[i].Key, in[i].Value)
			}
		}
	})
}

// Keys drops the values of pairs.
type Keys[K, V any] struct{ lineage.Recordwise }

// Compute implements [lineage.Operator].
func (Keys[K, V]) Compute(c *lineage.Call, sink lineage.Sink) {
	mapBatches(c, sink, false, func(a, b codec.Batch) {
		in, out := both[Pair[K, V], K](a, b)
		for i := range in {
			out[i] = in[i].Key
		}
	})
}

// Values drops the keys of pairs.
type Values[K, V any] struct{ lineage.Recordwise }

// Compute implements [lineage.Operator].
func (Values[K, V]) Compute(c *lineage.Call, sink lineage.Sink) {
	mapBatches(c, sink, false, func(a, b codec.Batch) {
		in, out := both[Pair[K, V], V](a, b)
		for i := range in {
			out[i] = in[i].Value
		}
	})
}

// Ones pairs the key at the start of each record with a count of one.
type Ones[K any] struct{}

// Compute implements [lineage.Operator].
func (Ones[K]) Compute(c *lineage.Call, sink lineage.Sink) {
	record := c.Step.Inputs[0].Records.Type()
	mapBatches(c, sink, false, func(in, b codec.Batch) {
		out := codec.Rows[Pair[K, int64]](b)
		for i := range out {
			out[i] = Pair[K, int64]{*(*K)(record.At(in, i)), 1}
		}
	})
}

// Number pairs each record with a number. Those of partition p start at First[p] and rise by one;
// without First they start at p and rise by Step.
type Number[T any] struct {
	First []int64
	Step  int64
}

// Compute implements [lineage.Operator].
func (op *Number[T]) Compute(c *lineage.Call, sink lineage.Sink) {
	next, step := int64(c.Partition), op.Step
	if op.First != nil {
		next, step = op.First[c.Partition], 1
	}
	mapBatches(c, sink, false, func(a, b codec.Batch) {
		in, out := both[T, Both[T, int64]](a, b)
		for i := range in {
			out[i] = Both[T, int64]{in[i], next + int64(i)*step}
		}
		next += int64(len(in)) * step
	})
	if c.Partition+1 < len(op.First) && next != op.First[c.Partition+1] {
		c.Fail(errCountChanged)
	}
}

var errCountChanged = lineage.Permanent(errors.New("the partition has another number of records than when it was counted, " +
	"so one of its functions is not deterministic and indexes would be lost or doubled: cache or checkpoint the RDD first"))

// Filter keeps the records for which a func(T) bool, or a func(T) (bool, error), is true.
type Filter[T any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *Filter[T]) Compute(c *lineage.Call, sink lineage.Sink) {
	user := op.open(c)
	keep, ok := user.(func(T) bool)
	if !ok {
		keep = orFail(c, user.(func(T) (bool, error)))
	}
	keyed.Filter(c, c.Partition, sink, func(b codec.Batch, kept []uint32) []uint32 {
		rows, n := codec.Rows[T](b), 0
		kept = kept[:len(rows)]
		for i := range rows {
			kept[n] = uint32(i)
			if keep(rows[i]) { // compiles without a branch, which an unpredictable filter would miss
				n++
			}
		}
		return kept[:n]
	})
}

func orFail[T, U any](c *lineage.Call, f func(T) (U, error)) func(T) U {
	return func(record T) U {
		result, err := f(record)
		c.Check(err)
		return result
	}
}

// Rejected has the layout of rdd.Rejected.
type Rejected[T any] struct {
	Record T
	Err    string
}

// Accept gives the results of a func(T) (U, error) that come without an error.
type Accept[T, U any] struct {
	User
	lineage.Recordwise
}

// Compute implements [lineage.Operator].
func (op *Accept[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(T) (U, error))
	out := newOutlet(c, sink)
	expand(c, out, func(record T) {
		if result, err := f(record); err == nil {
			emit(out, result)
		}
	})
}

// Reject gives the records for which a func(T) (U, error) fails.
type Reject[T, U any] struct{ User }

// Compute implements [lineage.Operator].
func (op *Reject[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f, t := op.open(c).(func(T) (U, error)), c.Step.Inputs[0].Records.Type()
	var copier codec.Copier
	given := make([]T, 1) // a copy, so that the record is reported as it was
	out := newOutlet(c, sink)
	expand(c, out, func(record T) {
		given[0] = record
		copier.DetachAll(t, codec.BatchOf(given))
		if _, err := f(given[0]); err != nil {
			emit(out, Rejected[T]{record, err.Error()})
		}
	})
}
