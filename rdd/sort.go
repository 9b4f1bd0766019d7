package rdd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

func beginSort(name string, input *lineage.Node, opts []Option) *operation {
	return begin(name, input).with(opts, partitionsOption, descendingOption)
}

func (o *operation) natural(key codec.Records) keyed.Ordering {
	if _, err := key.Type().Order(); err != nil {
		o.fail(fmt.Errorf("%w; sort by another key, or give a comparison", err))
	}
	return keyed.Ordering{Key: key, Descending: o.descending}
}

func comparing[K any](o *operation, compare func(K, K) int) keyed.Ordering {
	return keyed.Ordering{Key: codec.RecordsOf[K](), Descending: o.descending, Comparison: o.snapshot(compare), Comparer: operator.Comparer[K]{}}
}

// sort adds the input in order of the keys at the start of its records. Settling it samples them.
func (o *operation) sort(ordering keyed.Ordering, keyedByIt bool) *lineage.Node {
	parent, asked := o.input, o.partitions
	return o.node(o.encodable(parent.Records), func(ctx context.Context, n *lineage.Node) (l lineage.Layout, _ error) {
		ranges, err := keyed.SampleRange(ctx, n.Origin, parent, ordering, cmp.Or(asked, parent.NumPartitions(), 1))
		if err != nil {
			return l, err
		}
		op := &keyed.Sort{Ordering: ordering}
		op.Exchange = keyed.Exchange{Key: ordering.Key, Partitioner: ranges, Buckets: ranges.Buckets, Sorted: true, Always: true}
		l = lineage.Layout{Partitions: ranges.NumPartitions(), Operator: op, Dependencies: []scheduler.Dependency{op.Exchange.Connect(n, parent, parent.Records)}}
		if keyedByIt {
			l.Partitioner = ranges
		}
		return l, nil
	}, parent)
}

// SortByKey sorts, stably, by the keys' natural order: that of numbers, strings, booleans and times,
// and of slices, arrays and structs of those, element by element. The first action samples the keys.
func (p PairRDD[K, V]) SortByKey(opts ...Option) PairRDD[K, V] {
	o := beginSort("SortByKey", p.node, opts)
	return pairsAt[K, V](o.sort(o.natural(codec.RecordsOf[K]()), true))
}

// SortByKeyFunc is SortByKey in the order of compare, which is like that of slices.SortFunc.
func (p PairRDD[K, V]) SortByKeyFunc(compare func(a, b K) int, opts ...Option) PairRDD[K, V] {
	o := beginSort("SortByKeyFunc", p.node, opts)
	return pairsAt[K, V](o.sort(comparing(o, compare), true))
}

// SortBy sorts, stably, by the natural order of key's result.
func (r RDD[T]) SortBy[K any](key func(T) K, opts ...Option) RDD[T] {
	o := beginSort("SortBy", r.node, opts)
	return rddAt[T](sortBy[T, K](o, &operator.KeyBy[T, K]{User: o.user(key)}))
}

// SortBy sorts, stably, by the natural order of key's result.
func (p PairRDD[K, V]) SortBy[L any](key func(K, V) L, opts ...Option) PairRDD[K, V] {
	o := beginSort("SortBy", p.node, opts)
	return pairsAt[K, V](sortBy[Pair[K, V], L](o, keyPairsBy(o, key)))
}

func sortBy[T, K any](o *operation, keyBy lineage.Operator) *lineage.Node {
	o.narrow(codec.RecordsOf[Pair[K, T]](), keyBy)
	o.sort(o.natural(codec.RecordsOf[K]()), true)
	return o.narrow(codec.RecordsOf[T](), operator.Values[K, T]{})
}

// SortFunc sorts, stably, in the order of compare. SortBy is faster where a key will do.
func (r RDD[T]) SortFunc(compare func(a, b T) int, opts ...Option) RDD[T] {
	o := beginSort("SortFunc", r.node, opts)
	return rddAt[T](o.sort(comparing(o, compare), false))
}

// SortFunc sorts, stably, in the order of compare. SortBy is faster where a key will do.
func (p PairRDD[K, V]) SortFunc(compare func(a, b Pair[K, V]) int, opts ...Option) PairRDD[K, V] {
	o := beginSort("SortFunc", p.node, opts)
	return pairsAt[K, V](o.sort(comparing(o, compare), false))
}

// RepartitionAndSortWithinPartitions places the pairs with partitioner, and sorts each partition,
// stably, by the keys' natural order.
func (p PairRDD[K, V]) RepartitionAndSortWithinPartitions(partitioner Partitioner, opts ...Option) PairRDD[K, V] {
	o := begin("RepartitionAndSortWithinPartitions", p.node).with(opts, descendingOption)
	return pairsAt[K, V](o.sortWithin(partitioner, o.natural(codec.RecordsOf[K]())))
}

// RepartitionAndSortWithinPartitionsFunc is RepartitionAndSortWithinPartitions in the order of compare.
func (p PairRDD[K, V]) RepartitionAndSortWithinPartitionsFunc(partitioner Partitioner, compare func(a, b K) int, opts ...Option) PairRDD[K, V] {
	o := begin("RepartitionAndSortWithinPartitionsFunc", p.node).with(opts, descendingOption)
	return pairsAt[K, V](o.sortWithin(partitioner, comparing(o, compare)))
}

func (o *operation) sortWithin(p Partitioner, ordering keyed.Ordering) *lineage.Node {
	o.partitioner = &p
	return o.byKey(keying{key: ordering.Key, ordered: true}, o.input.Records, func(e []*keyed.Exchange) lineage.Operator {
		return &keyed.Sort{Exchange: *e[0], Ordering: ordering}
	})
}

// FilterByRange keeps the pairs whose keys lie from lower to upper, inclusive, in natural order.
// After SortByKey it has only the partitions that can hold them.
func (p PairRDD[K, V]) FilterByRange(lower, upper K) PairRDD[K, V] {
	return pairsAt[K, V](begin("FilterByRange", p.node).between(codec.RecordsOf[K](), codec.BatchOf([]K{lower, upper})))
}

func (o *operation) between(key codec.Records, limits codec.Batch) *lineage.Node {
	parent, t, op := o.input, key.Type(), keyed.Between{Ordering: o.natural(key)}
	new(codec.Copier).DetachAll(t, limits)
	var err error
	op.Limits, err = t.Encode(nil, limits)
	o.fail(err)
	return o.node(parent.Records, func(_ context.Context, n *lineage.Node) (lineage.Layout, error) {
		l := narrowLayout(parent, &op, true)
		ranges, ok := l.Partitioner.(*keyed.Range)
		if !ok || ranges.Ordering.Comparer != nil {
			return l, nil
		}
		var ends [2]int
		for i := range ends {
			if ends[i], err = ranges.Locate(n.Graph, t, t.At(limits, i)); err != nil {
				return l, err
			}
		}
		op.First = min(ends[0], ends[1])
		l.Partitions, l.Partitioner = max(ends[0], ends[1])-op.First+1, nil
		l.Dependencies[0].Narrow = func(partition int) []int { return []int{op.First + partition} }
		return l, nil
	}, parent)
}

// least returns the n records of the input with the least keys, which are at their start.
func least[R any](ctx context.Context, o *operation, n int, key codec.Records) ([]R, error) {
	op := &keyed.Least{N: n, Ordering: o.natural(key)}
	if o.fail(checkCount(n)); n == 0 || o.err != nil {
		return nil, o.settle(ctx)
	}
	candidates, err := gather[R](ctx, o, op)
	if err != nil {
		return nil, err
	}
	best, err := op.Merge(o.graph, codec.RecordsOf[R](), codec.BatchOf(candidates))
	return codec.Rows[R](best), err
}

func leastBy[T, K any](ctx context.Context, o *operation, n int, key func(T) K) ([]T, error) {
	o.narrow(codec.RecordsOf[Pair[K, T]](), &operator.KeyBy[T, K]{User: o.user(key)})
	pairs, err := least[Pair[K, T]](ctx, o, n, codec.RecordsOf[K]())
	var records []T
	for _, p := range pairs {
		records = append(records, p.Value)
	}
	return records, err
}

// TakeOrdered returns the n records with the least keys, in natural order; Top is its mirror.
// Of records with equal keys, earlier ones come first.
func (c common[T]) TakeOrdered[K any](ctx context.Context, n int, key func(T) K) ([]T, error) {
	return leastBy(ctx, begin("TakeOrdered", c.node), n, key)
}

// Top returns the n records with the greatest keys, the greatest first.
func (c common[T]) Top[K any](ctx context.Context, n int, key func(T) K) ([]T, error) {
	o := begin("Top", c.node)
	o.descending = true
	return leastBy(ctx, o, n, key)
}

// Min returns the least record in natural order, or [ErrEmpty].
func (c common[T]) Min(ctx context.Context) (T, error) {
	return extreme[T](ctx, begin("Min", c.node), false)
}

// Max returns the greatest record in natural order, or [ErrEmpty].
func (c common[T]) Max(ctx context.Context) (T, error) {
	return extreme[T](ctx, begin("Max", c.node), true)
}

func extreme[T any](ctx context.Context, o *operation, greatest bool) (T, error) {
	o.descending = greatest
	records, err := least[T](ctx, o, 1, codec.RecordsOf[T]())
	return only(o, records, err)
}
