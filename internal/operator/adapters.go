package operator

import "iter"

// These let the operators on records take the functions of a PairRDD, which get a key and a value,
// and the functions that give pairs in two results.

// OfPair adapts a func(K, V) U to a func(Pair) U.
type OfPair[K, V, U any] struct{}

// Adapt implements [Adapter].
func (OfPair[K, V, U]) Adapt(user any) any {
	f := user.(func(K, V) U)
	return func(p Pair[K, V]) U { return f(p.Key, p.Value) }
}

// TwoOfPair adapts a func(K, V) (A, B) to a func(Pair) (A, B).
type TwoOfPair[K, V, A, B any] struct{}

// Adapt implements [Adapter].
func (TwoOfPair[K, V, A, B]) Adapt(user any) any {
	f := user.(func(K, V) (A, B))
	return func(p Pair[K, V]) (A, B) { return f(p.Key, p.Value) }
}

// EmitOfPair adapts a func(K, V, func(L, W)) to a func(Pair, func(L, W)).
type EmitOfPair[K, V, L, W any] struct{}

// Adapt implements [Adapter].
func (EmitOfPair[K, V, L, W]) Adapt(user any) any {
	f := user.(func(K, V, func(L, W)))
	return func(p Pair[K, V], emit func(L, W)) { f(p.Key, p.Value, emit) }
}

// TryToPair adapts a func(T) (K, V, error) to a func(T) (Pair, error).
type TryToPair[T, K, V any] struct{}

// Adapt implements [Adapter].
func (TryToPair[T, K, V]) Adapt(user any) any {
	f := user.(func(T) (K, V, error))
	return func(record T) (p Pair[K, V], err error) {
		p.Key, p.Value, err = f(record)
		return p, err
	}
}

// TryPairToPair adapts a func(K, V) (L, W, error) to a func(Pair) (Pair, error).
type TryPairToPair[K, V, L, W any] struct{}

// Adapt implements [Adapter].
func (TryPairToPair[K, V, L, W]) Adapt(user any) any {
	f := user.(func(K, V) (L, W, error))
	return func(in Pair[K, V]) (p Pair[L, W], err error) {
		p.Key, p.Value, err = f(in.Key, in.Value)
		return p, err
	}
}

// TryValues adapts a func(V) (W, error) to a func(Pair) (Pair, error).
type TryValues[K, V, W any] struct{}

// Adapt implements [Adapter].
func (TryValues[K, V, W]) Adapt(user any) any {
	f := user.(func(V) (W, error))
	return func(in Pair[K, V]) (Pair[K, W], error) {
		value, err := f(in.Value)
		return Pair[K, W]{in.Key, value}, err
	}
}

// OfJoined adapts a func(K, V, W) U to a func(K, Both) U.
type OfJoined[K, V, W, U any] struct{}

// Adapt implements [Adapter].
func (OfJoined[K, V, W, U]) Adapt(user any) any {
	f := user.(func(K, V, W) U)
	return func(key K, b Both[V, W]) U { return f(key, b.Left, b.Right) }
}

// EmitsPairs adapts a partition function that emits a key and a value.
type EmitsPairs[C, T, K, V any] struct{}

// Adapt implements [Adapter].
func (EmitsPairs[C, T, K, V]) Adapt(user any) any {
	f := user.(func(*C, iter.Seq[T], func(K, V)) error)
	return func(task *C, in iter.Seq[T], emit func(Pair[K, V])) error {
		return f(task, in, func(key K, value V) { emit(Pair[K, V]{key, value}) })
	}
}

// ReadsAndEmitsPairs adapts a partition function that also reads a key and a value.
type ReadsAndEmitsPairs[C, K, V, L, W any] struct{}

// Adapt implements [Adapter].
func (ReadsAndEmitsPairs[C, K, V, L, W]) Adapt(user any) any {
	f := user.(func(*C, iter.Seq2[K, V], func(L, W)) error)
	return func(task *C, in iter.Seq[Pair[K, V]], emit func(Pair[L, W])) error {
		pairs := func(yield func(K, V) bool) { in(func(p Pair[K, V]) bool { return yield(p.Key, p.Value) }) }
		return f(task, pairs, func(key L, value W) { emit(Pair[L, W]{key, value}) })
	}
}
