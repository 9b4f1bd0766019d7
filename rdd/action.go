package rdd

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// ErrEmpty is what an action that needs a record, such as Reduce, First or Min, returns without one.
var ErrEmpty = errors.New("the RDD is empty")

func only[T any](o *operation, records []T, err error) (record T, _ error) {
	if len(records) > 0 {
		return records[0], err
	}
	if err == nil {
		err = o.origin.Wrap(ErrEmpty)
	}
	return record, err
}

func checkCount(n int) error {
	if n < 0 {
		return fmt.Errorf("the number of records is %d, but must not be negative", n)
	}
	return nil
}

// Collect returns every record, in partition order.
func (c common[T]) Collect(ctx context.Context) ([]T, error) {
	return gather[T](ctx, begin("Collect", c.node), operator.Pass{})
}

// CollectPartition returns the records of one partition.
func (c common[T]) CollectPartition(ctx context.Context, partition int) ([]T, error) {
	o := begin("CollectPartition", c.node)
	if err := o.settle(ctx); err != nil {
		return nil, err
	}
	if n := o.input.NumPartitions(); uint(partition) >= uint(n) {
		o.fail(fmt.Errorf("there is no partition %d among %d", partition, n))
	}
	return gather[T](ctx, o, operator.Pass{}, partition)
}

// All streams the records to the driver, a partition at a time. After an error it ends.
// It fails if records that it has yielded were made from output that a recomputation has changed.
func (c common[T]) All(ctx context.Context) iter.Seq2[T, error] {
	o := begin("All", c.node)
	return func(yield func(T, error) bool) {
		var rows []T
		err := o.eachResult(ctx, func(chunk lineage.Result) (more bool, err error) {
			rows, err = lineage.Decode[T](chunk)
			for i := 0; i < len(rows) && err == nil; i++ {
				if !yield(rows[i], nil) {
					return false, nil
				}
			}
			return true, err
		})
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// eachResult runs a job for each partition in turn, and passes its records to use a chunk at a time.
func (o *operation) eachResult(ctx context.Context, use func(lineage.Result) (more bool, err error)) error {
	return o.consistently(ctx, func(o *operation) error {
		used := false
		for partition := range o.input.NumPartitions() {
			results, err := o.run(ctx, action{operator: operator.Pass{}, records: o.input.Records, partitions: []int{partition}})
			if err != nil && used {
				return lineage.TooLate(err)
			} else if err != nil {
				return err
			}
			for i := range results[0] {
				used = true
				if more, err := use(results[0][i : i+1]); !more || err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Count returns the number of records.
func (c common[T]) Count(ctx context.Context) (int64, error) {
	counts, err := gather[int64](ctx, begin("Count", c.node), operator.Count{})
	return operator.Total(0, counts), err
}

// Take returns the first n records, computing as few partitions as it can.
func (c common[T]) Take(ctx context.Context, n int) ([]T, error) {
	return take[T](ctx, begin("Take", c.node), n)
}

// First returns the first record, or [ErrEmpty].
func (c common[T]) First(ctx context.Context) (T, error) {
	o := begin("First", c.node)
	records, err := take[T](ctx, o, 1)
	return only(o, records, err)
}

// IsEmpty reports whether there are no records, computing as few partitions as it can.
func (c common[T]) IsEmpty(ctx context.Context) (bool, error) {
	results, err := begin("IsEmpty", c.node).scan(ctx, 1, codec.RecordsOf[struct{}](), func(int) lineage.Operator { return operator.Any{} })
	return len(results) == 0 && err == nil, err
}

func take[T any](ctx context.Context, o *operation, n int) ([]T, error) {
	results, err := o.scan(ctx, n, codec.RecordsOf[T](), func(missing int) lineage.Operator { return operator.Take{N: missing} })
	if err != nil {
		return nil, err
	}
	records, err := lineage.Decode[T](results...)
	n = min(n, len(records))
	return records[:n:n], o.origin.Wrap(err)
}

// scan returns the first results that are not empty, until they hold n records.
func (o *operation) scan(ctx context.Context, n int, records codec.Records, op func(missing int) lineage.Operator) (found []lineage.Result, err error) {
	o.fail(checkCount(n))
	err = o.consistently(ctx, func(o *operation) error {
		found, err = o.scanOnce(ctx, n, records, op)
		return err
	})
	return found, err
}

// scanOnce, like Spark, tries one partition, and then as many as the records found so far suggest,
// but at most four times as many.
func (o *operation) scanOnce(ctx context.Context, n int, records codec.Records, op func(missing int) lineage.Operator) (found []lineage.Result, _ error) {
	const scaleUp = 4
	all := lineage.AllPartitions(o.input.NumPartitions())
	for scanned, count := 0, 0; count < n && scanned < len(all); {
		next := max(1, scaleUp*scanned)
		if count > 0 {
			next = int(min(math.Ceil(1.5*float64(n-count)*float64(scanned)/float64(count)), float64(next)))
		}
		partitions := all[scanned:min(scanned+next, len(all))]
		results, err := o.run(ctx, action{operator: op(n - count), records: records, partitions: partitions})
		if err != nil {
			return nil, err
		}
		for _, r := range results {
			if len(r) > 0 && count < n {
				found, count = append(found, r), count+r.Len()
			}
		}
		scanned += len(partitions)
	}
	return found, nil
}

// Foreach calls f on the executors for each record. A task that is tried again calls it again.
// If f changes a variable that it captures, the job fails: use an [Accumulator].
func (c common[T]) Foreach(ctx context.Context, f func(T)) error {
	return foreach[T](ctx, begin("Foreach", c.node), f)
}

// TryForeach is Foreach for a function that can fail.
func (c common[T]) TryForeach(ctx context.Context, f func(T) error) error {
	return foreach[T](ctx, begin("TryForeach", c.node), f)
}

// ForeachPartition is Foreach that calls f once for each partition. in follows the rules of [PartitionFunc].
func (c common[T]) ForeachPartition(ctx context.Context, f func(t *Task, in iter.Seq[T]) error) error {
	return foreach[T](ctx, begin("ForeachPartition", c.node), f)
}

func foreach[T any](ctx context.Context, o *operation, f any) error {
	_, err := o.run(ctx, action{operator: &operator.Foreach[Task, T]{User: o.user(f)}, records: codec.RecordsOf[struct{}](), hasEffects: true})
	return err
}

// Lookup returns the values of one key. If p has a partitioner, it computes only that key's partition.
func (p PairRDD[K, V]) Lookup(ctx context.Context, key K) ([]V, error) {
	o := begin("Lookup", p.node)
	partitions, err := o.lookup(ctx, codec.RecordsOf[K](), unsafe.Pointer(&key))
	if err != nil {
		return nil, err
	}
	return gather[V](ctx, o, operator.Values[K, V]{}, partitions...)
}

// lookup narrows the input to one key, and returns the partitions that may hold it, or nil for all.
func (o *operation) lookup(ctx context.Context, key codec.Records, p unsafe.Pointer) (partitions []int, err error) {
	t := key.Type()
	keys := codec.NewKeys(t, t)
	o.fail(keys.Load(codec.Batch{Data: p, Len: 1}))
	if err := o.settle(ctx); err != nil {
		return nil, err
	}
	if partitioner, ok := o.input.Layout().Partitioner.(keyed.Partitioner); ok {
		partitions = make([]int, 1)
		panicked := o.origin.Guard(func() { partitions[0], err = partitioner.Locate(o.graph, t, p) })
		err = errors.Join(panicked, o.origin.Wrap(err))
	}
	o.narrow(o.input.Records, &keyed.Lookup{Key: key, Canonical: strings.Clone(keys.Bytes(0))})
	return partitions, err
}

// CollectAsMap returns the pairs as a Go map, which has Go's key equality, not the engine's.
// Of equal keys the last wins. It is a function because a method cannot narrow K.
func CollectAsMap[K comparable, V any](ctx context.Context, p PairRDD[K, V]) (map[K]V, error) {
	pairs, err := gather[Pair[K, V]](ctx, begin("CollectAsMap", p.node), operator.Pass{})
	if err != nil {
		return nil, err
	}
	m := make(map[K]V, len(pairs))
	for _, pair := range pairs {
		m[pair.Key] = pair.Value
	}
	return m, nil
}
