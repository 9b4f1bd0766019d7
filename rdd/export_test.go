package rdd

import "github.com/iskra-engine/iskra/internal/codec"

// AddsInPlace reports whether ReduceByKey does without calling f.
func AddsInPlace[V any](f func(V, V) V) bool {
	return adderFor(f, codec.RecordsOf[Pair[int, V]]()) != nil
}

// Held returns how many RDDs the program held at the last garbage collection.
func (a *App) Held() int { return len(a.graph().Held()) }
