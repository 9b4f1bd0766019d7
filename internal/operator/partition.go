package operator

import (
	"errors"
	"iter"
	"runtime"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Task is the type underneath rdd.Task.
type Task struct{ call *lineage.Call }

// TaskType is rdd.Task, which this package cannot name.
type TaskType interface{ ~struct{ call *lineage.Call } }

// Call returns the call that t stands for.
func (t *Task) Call() *lineage.Call { return t.call }

var errRangedTwice = lineage.Permanent(errors.New("the function ranges over its input twice; it can be read only once"))

// sequence turns a read that pushes batches into an iterator for code inside [lineage.Task.Lend].
// The loop over it ends normally only when the read is complete.
func sequence[T any](c *lineage.Call, read func(more func(codec.Batch) bool)) iter.Seq[T] {
	used := false
	return func(yield func(T) bool) {
		ok := c.Reenter(func() {
			if used {
				c.Fail(errRangedTwice)
			}
			used = true
			read(func(b codec.Batch) (more bool) {
				c.Lend(func() { more = yieldAll(codec.Rows[T](b), yield) })
				return more
			})
		})
		if !ok {
			runtime.Goexit() // on a goroutine of the user's, the only way to unwind that spares the process
		}
	}
}

func yieldAll[T any](rows []T, yield func(T) bool) bool {
	for i := range rows {
		if !yield(rows[i]) {
			return false
		}
	}
	return true
}

// Input returns a partition of a narrow input, for code inside [lineage.Task.Lend].
func Input[T any](c *lineage.Call, input, partition int) iter.Seq[T] {
	return sequence[T](c, func(more func(codec.Batch) bool) { c.ReadWhile(input, partition, more) })
}

// lendOutlet runs user code with an outlet that it may use from any one goroutine at a time.
func lendOutlet(c *lineage.Call, sink lineage.Sink, user func(out *outlet) error) {
	out := newOutlet(c, func(b codec.Batch) { c.Reenter(func() { sink(b) }) })
	if !out.typ.Flat() {
		out.readsLarge = &c.ReadsLarge
	}
	var err error
	c.Lend(func() {
		if err = user(out); err == nil {
			out.flush()
		}
	})
	c.Resume()
	c.Check(err)
}

// MapPartitions calls a func(*C, iter.Seq[T], func(U)) error.
type MapPartitions[C TaskType, T, U any] struct{ User }

// Compute implements [lineage.Operator].
func (op *MapPartitions[C, T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	f := op.open(c).(func(*C, iter.Seq[T], func(U)) error)
	lendOutlet(c, sink, func(out *outlet) error { return f(&C{c}, Input[T](c, 0, c.Partition), emitter[U](out)) })
}

// ZipPartitions calls a function like that of [MapPartitions] with the partitions of two, three or four inputs.
type ZipPartitions[C TaskType, T, A, B, D, U any] struct{ User }

// Compute implements [lineage.Operator].
func (op *ZipPartitions[C, T, A, B, D, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	user, task, p := op.open(c), &C{c}, c.Partition
	lendOutlet(c, sink, func(out *outlet) error {
		first, second := Input[T](c, 0, p), Input[A](c, 1, p)
		switch f := user.(type) {
		case func(*C, iter.Seq[T], iter.Seq[A], func(U)) error:
			return f(task, first, second, emitter[U](out))
		case func(*C, iter.Seq[T], iter.Seq[A], iter.Seq[B], func(U)) error:
			return f(task, first, second, Input[B](c, 2, p), emitter[U](out))
		}
		f := user.(func(*C, iter.Seq[T], iter.Seq[A], iter.Seq[B], iter.Seq[D], func(U)) error)
		return f(task, first, second, Input[B](c, 2, p), Input[D](c, 3, p), emitter[U](out))
	})
}

// Glom gives a partition as one slice.
type Glom[T any] struct{}

// Compute implements [lineage.Operator].
func (Glom[T]) Compute(c *lineage.Call, sink lineage.Sink) {
	all := []T{}
	c.Read(0, c.Partition, func(b codec.Batch) { all = append(all, codec.Rows[T](b)...) })
	sink(codec.BatchOf([][]T{all[:len(all):len(all)]}))
}

var errUnequalPartitions = lineage.Permanent(errors.New("the two RDDs have different numbers of records in this partition"))

// Zip pairs the records of two inputs by position.
type Zip[T, U any] struct{}

// Compute implements [lineage.Operator].
func (Zip[T, U]) Compute(c *lineage.Call, sink lineage.Sink) {
	next, stop := c.Pull(1, c.Partition)
	defer stop()
	var right []U
	mapBatches(c, sink, false, func(a, b codec.Batch) {
		left, out := both[T, Both[T, U]](a, b)
		for i := range left {
			if len(right) == 0 {
				if right = codec.Rows[U](next()); len(right) == 0 {
					c.Fail(errUnequalPartitions)
				}
			}
			out[i], right = Both[T, U]{left[i], right[0]}, right[1:]
		}
	})
	if len(right) > 0 || next().Len > 0 {
		c.Fail(errUnequalPartitions)
	}
}
