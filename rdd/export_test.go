package rdd

import "github.com/iskra-engine/iskra/internal/codec"

// AddsInPlace reports whether ReduceByKey does without calling f.
func AddsInPlace[V any](f func(V, V) V) bool {
	return adderFor(f, codec.RecordsOf[Pair[int, V]]()) != nil
}
