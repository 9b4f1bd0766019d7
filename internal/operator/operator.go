// Package operator is the typed loops that call users' functions, and the sources, sinks and
// structural operators around them. Each is a [lineage.Operator], or plugs into one of package keyed.
//
// Batches carry no type, so [Pair], [Both] and [Maybe] stand in for the types of package rdd, which
// have the same layout. Whatever a user's function returns is detached at once from anything writable
// that it points to, so the function may reuse its buffers and the next may change what it is given.
package operator

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Pair has the layout of rdd.Pair.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Both has the layout of rdd.Both.
type Both[L, R any] struct {
	Left  L
	Right R
}

// Maybe has the layout of rdd.Maybe.
type Maybe[T any] struct {
	Value T
	OK    bool
}

// User is a user's function, which an adapter may give the form that an operator takes.
type User struct {
	Snapshot lineage.Snapshot
	Adapter  Adapter
}

// Adapter wraps a function, in the task.
type Adapter interface{ Adapt(f any) any }

func (u *User) open(c *lineage.Call) any { return u.adapt(c.Open(&u.Snapshot)) }

func (u *User) adapt(f any) any {
	if u.Adapter == nil {
		return f
	}
	return u.Adapter.Adapt(f)
}

// mapBatches makes one record from each of the first input's. fill writes out from in, which is as long.
// With detach, it is given one record at a time.
func mapBatches(c *lineage.Call, sink lineage.Sink, detach bool, fill func(in, out codec.Batch)) {
	from, to, buffer := c.Step.Inputs[0].Records.Type(), c.Step.Records.Type(), c.Step.Records.NewVector()
	detach = detach && to.Mutable()
	limit := to.NextLimit(codec.Batch{}, 0)
	var copier codec.Copier
	if detach && passesSingly(c) {
		out := buffer.Resize(1)
		c.Read(0, c.Partition, func(in codec.Batch) {
			for i := range in.Len {
				fill(from.Slice(in, i, i+1), out)
				sink(out)
			}
		})
		return
	}
	c.Read(0, c.Partition, func(in codec.Batch) {
		for lo := 0; lo < in.Len; {
			out := buffer.Resize(min(in.Len-lo, limit))
			if !detach {
				fill(from.Slice(in, lo, lo+out.Len), out)
			}
			for i := 0; detach && i < out.Len; i++ {
				fill(from.Slice(in, lo+i, lo+i+1), to.Slice(out, i, i+1))
				copier.Detach(to, to.At(out, i))
			}
			lo, limit = lo+out.Len, to.NextLimit(out, limit)
			sink(out)
		}
	})
}

// passesSingly reports whether to pass each record on as soon as the user's function gives it, rather than detach it.
// A batch of one costs less than copying a map or following pointers.
func passesSingly(c *lineage.Call) bool {
	t := c.Step.Records.Type()
	return c.Borrowed && t.Mutable() && !t.Plain()
}

// both types the arguments of a fill function, in a way that spares its loop the bounds checks.
func both[T, U any](in, out codec.Batch) ([]T, []U) {
	return codec.Rows[T](in), codec.Rows[U](out)[:in.Len]
}
