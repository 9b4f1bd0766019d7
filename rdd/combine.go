package rdd

import (
	"cmp"
	"reflect"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// combine is the first of the two primitives that operations by key stand on.
func (o *operation) combine(k keying, entries codec.Records) *lineage.Node {
	return o.byKey(k, entries, func(e []*keyed.Exchange) lineage.Operator { return &keyed.Combine{Exchange: *e[0]} })
}

func combineByKey[K, A any](o *operation, combiner keyed.Combiner) *lineage.Node {
	return o.combine(keying{key: codec.RecordsOf[K](), combiner: combiner}, codec.RecordsOf[Pair[K, A]]())
}

// ReduceByKey merges each key's values with f, on the map side first. f must be associative.
// It may change and return its first argument.
func (p PairRDD[K, V]) ReduceByKey(f func(V, V) V, opts ...Option) PairRDD[K, V] {
	o := beginByKey("ReduceByKey", p.node, opts)
	combiner := adderFor(f, codec.RecordsOf[Pair[K, V]]())
	if combiner == nil {
		combiner = &operator.Reducer[K, V]{User: o.user(f)}
	}
	return pairsAt[K, V](combineByKey[K, V](o, combiner))
}

// adderFor returns nil unless f is [Add] for one of the usual types.
func adderFor(f any, pairs codec.Records) keyed.Combiner {
	return cmp.Or(adderIf(f, Add[int], pairs), adderIf(f, Add[int64], pairs), adderIf(f, Add[float64], pairs))
}

func adderIf[N Number](f any, add func(N, N) N, pairs codec.Records) keyed.Combiner {
	if given, ok := f.(func(N, N) N); ok && reflect.ValueOf(given).Pointer() == reflect.ValueOf(add).Pointer() {
		return operator.Adder[N]{Pairs: pairs}
	}
	return nil
}

// FoldByKey is AggregateByKey with one function for both adding and merging.
func (p PairRDD[K, V]) FoldByKey(zero V, f func(V, V) V, opts ...Option) PairRDD[K, V] {
	return pairsAt[K, V](aggregateByKey[K, V, V](beginByKey("FoldByKey", p.node, opts), &zero, f, f))
}

// AggregateByKey folds each key's values from that key's own copy of zero.
// zero must be neutral for merge, since a key may start from it any number of times.
func (p PairRDD[K, V]) AggregateByKey[A any](zero A, add func(A, V) A, merge func(A, A) A, opts ...Option) PairRDD[K, A] {
	return pairsAt[K, A](aggregateByKey[K, V, A](beginByKey("AggregateByKey", p.node, opts), &zero, add, merge))
}

// CombineByKey is AggregateByKey that starts from what create makes of a first value.
func (p PairRDD[K, V]) CombineByKey[A any](create func(V) A, add func(A, V) A, merge func(A, A) A, opts ...Option) PairRDD[K, A] {
	return pairsAt[K, A](aggregateByKey[K, V, A](beginByKey("CombineByKey", p.node, opts), create, add, merge))
}

func aggregateByKey[K, V, A any](o *operation, start, add, merge any) *lineage.Node {
	return combineByKey[K, A](o, &operator.Combiner[K, V, A]{Start: o.snapshot(start), Add: o.snapshot(add), Merge: o.snapshot(merge)})
}

// CountApproxDistinctByKey estimates the number of each key's distinct values, as CountApproxDistinct does.
func (p PairRDD[K, V]) CountApproxDistinctByKey[N int64](relativeError float64, opts ...Option) PairRDD[K, N] {
	o := beginByKey("CountApproxDistinctByKey", p.node, opts)
	empty, err := operator.NewSketch(relativeError)
	o.fail(err)
	o.hashable(codec.RecordsOf[V]())
	o.keeping(codec.RecordsOf[Pair[K, uint64]](), operator.HashValues[K, V]{})
	aggregateByKey[K, uint64, operator.Sketch](o, &empty, operator.Sketch.Add, operator.Sketch.Merge)
	return deriveValues[K, N](o, &operator.MapValues[K, operator.Sketch, int64]{User: o.user(operator.Sketch.Estimate)})
}
