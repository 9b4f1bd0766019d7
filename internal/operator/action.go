package operator

import (
	"errors"
	"iter"

	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Count gives the number of records, as one int64.
type Count struct{}

// Compute implements [lineage.Operator].
func (Count) Compute(c *lineage.Call, sink lineage.Sink) {
	count := []int64{0}
	c.Read(0, c.Partition, func(b codec.Batch) { count[0] += int64(b.Len) })
	sink(codec.BatchOf(count))
}

// Take gives the first N records, and computes no more than it must.
type Take struct{ N int }

// Compute implements [lineage.Operator].
func (op Take) Compute(c *lineage.Call, sink lineage.Sink) {
	left := op.N
	c.ReadWhile(0, c.Partition, func(b codec.Batch) bool {
		b.Len = min(b.Len, left)
		sink(b)
		left -= b.Len
		return left > 0
	})
}

// Any gives one struct{} if its input has a record.
type Any struct{}

// Compute implements [lineage.Operator].
func (Any) Compute(c *lineage.Call, sink lineage.Sink) {
	c.ReadWhile(0, c.Partition, func(codec.Batch) bool {
		sink(codec.BatchOf(make([]struct{}, 1)))
		return false
	})
}

// Foreach calls a func(T) or a func(T) error for each record, or a func(*C, iter.Seq[T]) error once.
type Foreach[C TaskType, T any] struct{ User }

var errCapturesChanged = lineage.Permanent(errors.New("the function changed a variable that it captures, but each task has its own copy, " +
	"so the driver would never see it: add to an accumulator (App.Counter, App.Accumulator), or use Reduce or Aggregate"))

// Compute implements [lineage.Operator].
func (op *Foreach[C, T]) Compute(c *lineage.Call, _ lineage.Sink) {
	user := op.open(c)
	unchanged := watchCaptures(c, &op.Snapshot, user)
	switch f := user.(type) {
	case func(T):
		c.Read(0, c.Partition, func(b codec.Batch) {
			for _, record := range codec.Rows[T](b) {
				f(record)
			}
		})
	case func(T) error:
		c.Read(0, c.Partition, func(b codec.Batch) {
			for _, record := range codec.Rows[T](b) {
				c.Check(f(record))
			}
		})
	case func(*C, iter.Seq[T]) error:
		lendOutlet(c, nil, func(*outlet) error { return f(&C{c}, Input[T](c, 0, c.Partition)) })
	}
	if !unchanged() {
		c.Fail(errCapturesChanged)
	}
}

// watchCaptures returns a function that reports whether what f captures is still as it is now.
func watchCaptures(c *lineage.Call, s *lineage.Snapshot, f any) (unchanged func() bool) {
	if s.IsStatic() {
		return func() bool { return true }
	}
	before, err := closure.Fingerprint(f)
	c.Check(err)
	return func() bool {
		after, err := closure.Fingerprint(f) // fails if something unshippable has been stored, which is a change too
		return err == nil && after == before
	}
}
