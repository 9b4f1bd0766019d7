package rdd

import (
	"cmp"
	"context"
	"math"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// Reduce merges all records with f, which must be associative; an empty RDD is [ErrEmpty].
// Records and then partitions merge in order, so f need not be commutative.
func (c common[T]) Reduce(ctx context.Context, f func(T, T) T) (T, error) {
	return reduce(ctx, begin("Reduce", c.node), f)
}

// TreeReduce is Reduce that merges the partitions' results on the executors, in [Depth] levels,
// so that the driver gets only a few.
func (c common[T]) TreeReduce(ctx context.Context, f func(T, T) T, opts ...Option) (T, error) {
	return reduce(ctx, beginTree("TreeReduce", c.node, opts), f)
}

func beginTree(name string, input *lineage.Node, opts []Option) *operation {
	o := begin(name, input).with(opts, depthOption)
	o.depth = cmp.Or(o.depth, 2)
	return o
}

func reduce[T any](ctx context.Context, o *operation, f func(T, T) T) (T, error) {
	op := &operator.Reduce[T]{User: o.user(f)}
	results, err := mergeAll(ctx, o, op, op)
	return only(o, results, err)
}

// Fold is Aggregate with one function for both adding and merging.
func (c common[T]) Fold(ctx context.Context, zero T, f func(T, T) T) (T, error) {
	return aggregate(ctx, begin("Fold", c.node), zero, f, f)
}

// Aggregate folds each partition from its own copy of zero, then merges the results in order.
// zero must be neutral for merge. add and merge may change and return their first argument.
func (c common[T]) Aggregate[A any](ctx context.Context, zero A, add func(A, T) A, merge func(A, A) A) (A, error) {
	return aggregate(ctx, begin("Aggregate", c.node), zero, add, merge)
}

// TreeAggregate is Aggregate that merges as TreeReduce does.
func (c common[T]) TreeAggregate[A any](ctx context.Context, zero A, add func(A, T) A, merge func(A, A) A, opts ...Option) (A, error) {
	return aggregate(ctx, beginTree("TreeAggregate", c.node, opts), zero, add, merge)
}

func aggregate[T, A any](ctx context.Context, o *operation, zero A, add func(A, T) A, merge func(A, A) A) (A, error) {
	op := &operator.Aggregate[T, A]{User: o.user(add), Zero: o.snapshot(&zero)}
	results, err := mergeAll(ctx, o, op, &operator.Reduce[A]{User: o.user(merge)})
	if len(results) == 0 { // no partitions, or a failure
		results = []A{zero}
		new(codec.Copier).DetachAll(codec.TypeFor[A](), codec.BatchOf(results))
	}
	return results[0], err
}

// mergeAll merges what first makes of each partition, and returns that one result or none.
func mergeAll[A any](ctx context.Context, o *operation, first lineage.Operator, merge *operator.Reduce[A]) ([]A, error) {
	last, err := o.tree(ctx, codec.RecordsOf[A](), first, merge)
	if err != nil {
		return nil, err
	}
	results, err := gather[A](ctx, o, last)
	if err != nil || len(results) == 0 {
		return nil, err
	}
	f, err := o.graph.Open(&merge.Snapshot)
	if err == nil {
		err = o.origin.Guard(func() { results[0] = operator.FoldLeft(results[0], results[1:], f.(func(A, A) A)) })
	}
	return results[:1], err
}

// tree adds the levels that merge neighbouring partitions, for as long as Spark's rule says that
// another pays, and returns the action for the last.
func (o *operation) tree(ctx context.Context, records codec.Records, first, merge lineage.Operator) (lineage.Operator, error) {
	if err := o.settle(ctx); err != nil || o.depth == 0 {
		return first, err
	}
	n, action := o.input.NumPartitions(), first
	fan := max(2, int(math.Ceil(math.Pow(float64(n), 1/float64(o.depth)))))
	for next := (n + fan - 1) / fan; n > fan+next; n, next = next, (next+fan-1)/fan {
		o.narrow(records, action)
		o.deal(&operator.Deal{Partitions: next, Fan: fan})
		action = merge
	}
	return action, nil
}

// CountByValue returns each distinct record with its count.
func (c common[T]) CountByValue[P Pair[T, int64]](ctx context.Context) ([]P, error) {
	return countKeys[T, P](ctx, begin("CountByValue", c.node), false)
}

// CountByKey returns each distinct key with its count.
func (p PairRDD[K, V]) CountByKey[P Pair[K, int64]](ctx context.Context) ([]P, error) {
	return countKeys[K, P](ctx, begin("CountByKey", p.node), true)
}

func countKeys[K, P any](ctx context.Context, o *operation, keepPartitioner bool) ([]P, error) {
	o.keepPartitioner = keepPartitioner
	o.narrow(codec.RecordsOf[P](), operator.Ones[K]{})
	combineByKey[K, int64](o, operator.Adder[int64]{Pairs: codec.RecordsOf[P]()})
	return gather[P](ctx, o, operator.Pass{})
}

// CountApproxDistinct estimates the number of distinct records in one pass, without a shuffle.
// relativeError is the estimate's relative standard deviation; Spark's default is 0.05.
func (c common[T]) CountApproxDistinct(ctx context.Context, relativeError float64) (int64, error) {
	return countApproxDistinct(ctx, begin("CountApproxDistinct", c.node), relativeError)
}

func countApproxDistinct(ctx context.Context, o *operation, relativeError float64) (int64, error) {
	empty, err := operator.NewSketch(relativeError)
	o.fail(err)
	o.hashable(o.input.Records)
	sketches, err := gather[operator.Sketch](ctx, o, &operator.Distinguish{Empty: empty})
	return operator.FoldLeft(empty, sketches, operator.Sketch.Merge).Estimate(), err
}
