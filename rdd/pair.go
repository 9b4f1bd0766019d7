package rdd

import (
	"iter"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// Pair is a record of a PairRDD.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV makes a Pair.
func KV[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// Both holds the two sides of a join, cogroup or zip.
type Both[L, R any] struct {
	Left  L
	Right R
}

// Maybe is the side of an outer join that may have no match.
type Maybe[T any] struct {
	Value T
	OK    bool
}

// PairRDD is an RDD of keys and values. It has every operation of [RDD], and the operations by key.
// Its transformations' functions take a key and a value. In its actions, such as Top, Reduce and
// Foreach, T is Pair[K, V], and their functions take that.
type PairRDD[K, V any] struct{ common[Pair[K, V]] } // embedding RDD would be an instantiation cycle

func pairsAt[K, V any](n *lineage.Node) PairRDD[K, V] {
	return PairRDD[K, V]{commonAt[Pair[K, V]](n)}
}

func derivePairs[K, V any](o *operation, op lineage.Operator) PairRDD[K, V] {
	return pairsAt[K, V](o.narrow(codec.RecordsOf[Pair[K, V]](), op))
}

// deriveValues is derivePairs for an operator that leaves the keys as they are.
func deriveValues[K, V any](o *operation, op lineage.Operator) PairRDD[K, V] {
	return pairsAt[K, V](o.keeping(codec.RecordsOf[Pair[K, V]](), op))
}

// AsPairs views an RDD of pairs as a PairRDD.
func AsPairs[K, V any](r RDD[Pair[K, V]]) PairRDD[K, V] { return pairsAt[K, V](r.node) }

// Pairs is the inverse of AsPairs.
func (p PairRDD[K, V]) Pairs[P Pair[K, V]]() RDD[P] { return rddAt[P](p.node) }

// Keys drops the values.
func (p PairRDD[K, V]) Keys() RDD[K] { return derive[K](begin("Keys", p.node), operator.Keys[K, V]{}) }

// Values drops the keys.
func (p PairRDD[K, V]) Values() RDD[V] {
	return derive[V](begin("Values", p.node), operator.Values[K, V]{})
}

// Map applies f to each key and value.
func (p PairRDD[K, V]) Map[U any](f func(K, V) U) RDD[U] {
	o := begin("Map", p.node)
	return derive[U](o, &operator.MapPair[K, V, U]{User: o.user(f)})
}

// TryMap is Map for a function that can fail.
func (p PairRDD[K, V]) TryMap[U any](f func(K, V) (U, error)) RDD[U] {
	o := begin("TryMap", p.node)
	return derive[U](o, &operator.TryMap[operator.Pair[K, V], U]{User: o.adapted(f, operator.TwoOfPair[K, V, U, error]{})})
}

// MapOrReject is TryMap that sets failed pairs aside instead of failing the task.
func (p PairRDD[K, V]) MapOrReject[U any, R Rejected[Pair[K, V]]](f func(K, V) (U, error)) (RDD[U], RDD[R]) {
	o := begin("MapOrReject", p.node)
	return mapOrReject[operator.Pair[K, V], U, R](o, o.adapted(f, operator.TwoOfPair[K, V, U, error]{}))
}

// FlatMap replaces each pair by the records that f returns.
func (p PairRDD[K, V]) FlatMap[U any](f func(K, V) []U) RDD[U] {
	o := begin("FlatMap", p.node)
	return derive[U](o, &operator.FlatMap[operator.Pair[K, V], U]{User: o.adapted(f, operator.OfPair[K, V, []U]{})})
}

// TryFlatMap is FlatMap for a function that can fail.
func (p PairRDD[K, V]) TryFlatMap[U any](f func(K, V) ([]U, error)) RDD[U] {
	o := begin("TryFlatMap", p.node)
	return derive[U](o, &operator.FlatMap[operator.Pair[K, V], U]{User: o.adapted(f, operator.TwoOfPair[K, V, []U, error]{})})
}

// FlatMapSeq is FlatMap for an iterator.
func (p PairRDD[K, V]) FlatMapSeq[U any](f func(K, V) iter.Seq[U]) RDD[U] {
	o := begin("FlatMapSeq", p.node)
	return derive[U](o, &operator.FlatMapSeq[operator.Pair[K, V], U]{User: o.adapted(f, operator.OfPair[K, V, iter.Seq[U]]{})})
}

// Filter keeps the pairs for which keep is true, and the partitioner.
func (p PairRDD[K, V]) Filter(keep func(K, V) bool) PairRDD[K, V] {
	o := begin("Filter", p.node)
	return deriveValues[K, V](o, &operator.Filter[operator.Pair[K, V]]{User: o.adapted(keep, operator.OfPair[K, V, bool]{})})
}

// TryFilter is Filter for a function that can fail.
func (p PairRDD[K, V]) TryFilter(keep func(K, V) (bool, error)) PairRDD[K, V] {
	o := begin("TryFilter", p.node)
	return deriveValues[K, V](o, &operator.Filter[operator.Pair[K, V]]{User: o.adapted(keep, operator.TwoOfPair[K, V, bool, error]{})})
}

// MapToPair turns each pair into another.
func (p PairRDD[K, V]) MapToPair[L, W any](f func(K, V) (L, W)) PairRDD[L, W] {
	o := begin("MapToPair", p.node)
	return derivePairs[L, W](o, &operator.MapToPair[operator.Pair[K, V], L, W]{User: o.adapted(f, operator.TwoOfPair[K, V, L, W]{})})
}

// TryMapToPair is MapToPair for a function that can fail.
func (p PairRDD[K, V]) TryMapToPair[L, W any](f func(K, V) (L, W, error)) PairRDD[L, W] {
	o := begin("TryMapToPair", p.node)
	return derivePairs[L, W](o, &operator.TryMap[operator.Pair[K, V], operator.Pair[L, W]]{User: o.adapted(f, operator.TryPairToPair[K, V, L, W]{})})
}

// FlatMapToPair calls f for each pair; f emits any number of new ones, before it returns.
func (p PairRDD[K, V]) FlatMapToPair[L, W any](f func(key K, value V, emit func(L, W))) PairRDD[L, W] {
	o := begin("FlatMapToPair", p.node)
	return derivePairs[L, W](o, &operator.FlatMapToPair[operator.Pair[K, V], L, W]{User: o.adapted(f, operator.EmitOfPair[K, V, L, W]{})})
}

// KeyBy gives each pair a new key.
func (p PairRDD[K, V]) KeyBy[L any, P Pair[K, V]](key func(K, V) L) PairRDD[L, P] {
	o := begin("KeyBy", p.node)
	return derivePairs[L, P](o, keyPairsBy(o, key))
}

func keyPairsBy[K, V, L any](o *operation, key func(K, V) L) lineage.Operator {
	return &operator.KeyBy[operator.Pair[K, V], L]{User: o.adapted(key, operator.OfPair[K, V, L]{})}
}

// MapValues applies f to each value and keeps the partitioner.
func (p PairRDD[K, V]) MapValues[W any](f func(V) W) PairRDD[K, W] {
	o := begin("MapValues", p.node)
	return deriveValues[K, W](o, &operator.MapValues[K, V, W]{User: o.user(f)})
}

// TryMapValues is MapValues for a function that can fail.
func (p PairRDD[K, V]) TryMapValues[W any](f func(V) (W, error)) PairRDD[K, W] {
	o := begin("TryMapValues", p.node)
	return deriveValues[K, W](o, &operator.TryMap[operator.Pair[K, V], operator.Pair[K, W]]{User: o.adapted(f, operator.TryValues[K, V, W]{})})
}

// MapValuesWithKey is MapValues for a function that also reads the key.
func (p PairRDD[K, V]) MapValuesWithKey[W any](f func(K, V) W) PairRDD[K, W] {
	o := begin("MapValuesWithKey", p.node)
	return deriveValues[K, W](o, &operator.MapValues[K, V, W]{User: o.user(f)})
}

// FlatMapValues pairs each key with each of the values that f returns, and keeps the partitioner.
func (p PairRDD[K, V]) FlatMapValues[W any](f func(V) []W) PairRDD[K, W] {
	o := begin("FlatMapValues", p.node)
	return deriveValues[K, W](o, &operator.FlatMapValues[K, V, W]{User: o.user(f)})
}

// MapPartitions calls f once for each partition.
func (p PairRDD[K, V]) MapPartitions[U any](f PartitionFunc[Pair[K, V], U], opts ...Option) RDD[U] {
	return mapPartitions[Pair[K, V], U](p.node, f, opts)
}

// MapPartitionsToPair is MapPartitions from pairs to pairs; [KeepPartitioner] keeps the partitioner.
func (p PairRDD[K, V]) MapPartitionsToPair[L, W any](f func(t *Task, in iter.Seq2[K, V], emit func(L, W)) error, opts ...Option) PairRDD[L, W] {
	o := begin("MapPartitionsToPair", p.node)
	op := &operator.MapPartitions[Task, operator.Pair[K, V], operator.Pair[L, W]]{User: o.adapted(f, operator.ReadsAndEmitsPairs[Task, K, V, L, W]{})}
	return pairsAt[L, W](o.narrow(o.byPartition(opts, codec.RecordsOf[Pair[L, W]]()), op))
}

// Glom turns each partition into one slice.
func (p PairRDD[K, V]) Glom[S []Pair[K, V]]() RDD[S] {
	return derive[S](begin("Glom", p.node), operator.Glom[Pair[K, V]]{})
}

// Pipe is [RDD.Pipe]; each line is a key, a tab and a value.
func (p PairRDD[K, V]) Pipe(command []string, opts ...Option) RDD[string] {
	return pipe(p.node, command, opts)
}
