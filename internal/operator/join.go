package operator

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
)

// The types here are each a [keyed.Joiner].

// InnerJoin gives Pair[K, Both[V, W]].
type InnerJoin[K, V, W any] struct{}

// Join implements [keyed.Joiner].
func (InnerJoin[K, V, W]) Join(b, l, r codec.Batch, matches []keyed.Match) {
	out, left, right := codec.Rows[Pair[K, Both[V, W]]](b)[:len(matches)], codec.Rows[Pair[K, V]](l), codec.Rows[Pair[K, W]](r)
	for i, m := range matches {
		row, l := &out[i], &left[m.Left] // a literal would go by way of the stack, and stall
		row.Key = l.Key
		row.Value.Left = l.Value
		row.Value.Right = right[m.Right].Value
	}
}

// LeftJoin gives Pair[K, Both[V, Maybe[W]]].
type LeftJoin[K, V, W any] struct{}

// Join implements [keyed.Joiner].
func (LeftJoin[K, V, W]) Join(b, l, r codec.Batch, matches []keyed.Match) {
	out, left, right := codec.Rows[Pair[K, Both[V, Maybe[W]]]](b), codec.Rows[Pair[K, V]](l), codec.Rows[Pair[K, W]](r)
	for i, m := range matches {
		out[i].Key, out[i].Value = left[m.Left].Key, Both[V, Maybe[W]]{left[m.Left].Value, maybe(right, m.Right)}
	}
}

// RightJoin gives Pair[K, Both[Maybe[V], W]].
type RightJoin[K, V, W any] struct{}

// Join implements [keyed.Joiner].
func (RightJoin[K, V, W]) Join(b, l, r codec.Batch, matches []keyed.Match) {
	out, left, right := codec.Rows[Pair[K, Both[Maybe[V], W]]](b), codec.Rows[Pair[K, V]](l), codec.Rows[Pair[K, W]](r)
	for i, m := range matches {
		out[i].Key, out[i].Value = right[m.Right].Key, Both[Maybe[V], W]{maybe(left, m.Left), right[m.Right].Value}
	}
}

// FullJoin gives Pair[K, Both[Maybe[V], Maybe[W]]].
type FullJoin[K, V, W any] struct{}

// Join implements [keyed.Joiner].
func (FullJoin[K, V, W]) Join(b, l, r codec.Batch, matches []keyed.Match) {
	out, left, right := codec.Rows[Pair[K, Both[Maybe[V], Maybe[W]]]](b), codec.Rows[Pair[K, V]](l), codec.Rows[Pair[K, W]](r)
	for i, m := range matches {
		if out[i].Value = (Both[Maybe[V], Maybe[W]]{maybe(left, m.Left), maybe(right, m.Right)}); m.Left != keyed.None {
			out[i].Key = left[m.Left].Key
		} else {
			out[i].Key = right[m.Right].Key
		}
	}
}

func maybe[K, V any](rows []Pair[K, V], i int32) Maybe[V] {
	if i == keyed.None {
		return Maybe[V]{}
	}
	return Maybe[V]{rows[i].Value, true}
}

// CrossJoin gives Both[T, U].
type CrossJoin[T, U any] struct{}

// Join implements [keyed.Joiner].
func (CrossJoin[T, U]) Join(b, l, r codec.Batch, matches []keyed.Match) {
	out, left, right := codec.Rows[Both[T, U]](b), codec.Rows[T](l), codec.Rows[U](r)
	for i, m := range matches {
		out[i] = Both[T, U]{left[m.Left], right[m.Right]}
	}
}
