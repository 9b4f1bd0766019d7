package keyed

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// None is the index of the side of an outer join that has no match.
const None = -1

// Match is one row of a join, as indexes into a left and a right batch.
type Match struct{ Left, Right int32 }

// Joiner is the typed part of a join. It is shipped, and does not change.
type Joiner interface {
	// Join fills out with one record for each match.
	Join(out, left, right codec.Batch, matches []Match)
}

// Join is the kernel that pairs each left record with each right one of its key, in that order.
type Join struct {
	KeepLeft, KeepRight bool // records without a match
	Joiner              Joiner
}

// Open implements [Kernel].
func (k *Join) Open(c *lineage.Call, sink lineage.Sink) func(*Groups) {
	j := k.start(c, sink)
	return func(g *Groups) {
		left, right := &g.Sides[0], &g.Sides[1]
		if j.shared = left.Stream != nil || right.Stream != nil; j.shared {
			j.streamed(left, right)
			return
		}
		j.left, j.right = left.Rows, right.Rows
		for i := range g.Len {
			j.pair(int32(left.Starts[i]), int32(left.Starts[i+1]), int32(right.Starts[i]), int32(right.Starts[i+1]))
		}
		j.flush()
	}
}

func (k *Join) start(c *lineage.Call, sink lineage.Sink) *joining {
	t := c.Step.Records.Type()
	return &joining{Join: k, typ: t, out: c.Step.Records.NewVector(), limit: t.NextLimit(codec.Batch{}, 0), sink: sink}
}

type joining struct {
	*Join
	left, right codec.Batch
	matches     []Match
	repeats     bool // some record is in several rows, each of which needs its own copy
	shared      bool // records are read again after this batch
	typ         *codec.Type
	out         codec.Vector
	limit       int
	copier      codec.Copier
	sink        lineage.Sink
}

// pair adds the rows of one key.
func (j *joining) pair(left, leftEnd, right, rightEnd int32) {
	switch {
	case right == rightEnd && j.KeepLeft:
		right, rightEnd = None, None+1
	case left == leftEnd && j.KeepRight:
		left, leftEnd = None, None+1
	}
	repeats := leftEnd-left > 1 || rightEnd-right > 1 || j.shared
	if start, n := len(j.matches), int(leftEnd-left); rightEnd-right == 1 && start+n < min(j.limit, cap(j.matches)) { // the usual case
		j.matches, j.repeats = j.matches[:start+n], j.repeats || repeats
		for i, added := 0, j.matches[start:]; i < len(added); i++ {
			added[i] = Match{left + int32(i), right}
		}
		return
	}
	for l := left; l < leftEnd; l++ {
		for r := right; r < rightEnd; r++ {
			j.repeats = j.repeats || repeats
			if j.matches = append(j.matches, Match{l, r}); len(j.matches) >= j.limit {
				j.flush()
			}
		}
	}
}

func (j *joining) flush() {
	if len(j.matches) == 0 {
		return
	}
	out := j.out.Resize(len(j.matches))
	j.Joiner.Join(out, j.left, j.right, j.matches)
	if j.repeats {
		j.copier.DetachAll(j.typ, out)
	}
	j.matches, j.repeats, j.limit = j.matches[:0], false, j.typ.NextLimit(out, j.limit)
	j.sink(out)
}

// streamed gives the same rows in the same order for one key that does not fit in memory.
func (j *joining) streamed(left, right *Side) {
	batches := func(l, r codec.Batch) bool {
		j.left, j.right = l, r
		j.pair(0, int32(l.Len), 0, int32(r.Len))
		j.flush()
		return true
	}
	switch {
	case left.Count(0) == 0:
		right.Each(0, func(r codec.Batch) bool { return batches(codec.Batch{}, r) })
	case right.Stream == nil:
		left.Each(0, func(l codec.Batch) bool { return batches(l, right.Rows) })
	default:
		left.Each(0, func(l codec.Batch) bool {
			for row := range l.Len {
				right.Each(0, func(r codec.Batch) bool { return batches(left.Type.Slice(l, row, row+1), r) })
			}
			return true
		})
	}
}

// Subtract is the kernel that keeps the left records whose key is not on the right.
// As Intersect, it keeps instead the first left record of each key that is.
type Subtract struct{ Intersect bool }

// Open implements [Kernel].
func (k Subtract) Open(c *lineage.Call, sink lineage.Sink) func(*Groups) {
	out := NewGatherer(c.Step.Records, sink)
	var kept []uint32
	return func(g *Groups) {
		left, right := &g.Sides[0], &g.Sides[1]
		kept = kept[:0]
		for i := range g.Len {
			switch {
			case k.Intersect != (right.Count(i) > 0) || left.Count(i) == 0:
			case left.Stream != nil:
				left.Stream(func(b codec.Batch) bool {
					if k.Intersect {
						b.Len = 1
					}
					sink(b)
					return !k.Intersect
				})
			case k.Intersect:
				kept = append(kept, left.Starts[i])
			default:
				for row := left.Starts[i]; row < left.Starts[i+1]; row++ {
					kept = append(kept, row)
				}
			}
		}
		out.Emit(left.Rows, kept)
	}
}
