package rdd

import (
	"context"
	"fmt"
	"iter"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

// Zip pairs the records of two RDDs that have the same partition sizes.
func (r RDD[T]) Zip[U any, B Both[T, U]](other RDD[U]) RDD[B] {
	return rddAt[B](begin("Zip", r.node).zip(codec.RecordsOf[B](), operator.Zip[T, U]{}, other.node))
}

// Zip pairs the records of two RDDs that have the same partition sizes.
func (p PairRDD[K, V]) Zip[U any, B Both[Pair[K, V], U]](other RDD[U]) RDD[B] {
	return rddAt[B](begin("Zip", p.node).zip(codec.RecordsOf[B](), operator.Zip[Pair[K, V], U]{}, other.node))
}

func (o *operation) zip(records codec.Records, op lineage.Operator, others ...*lineage.Node) *lineage.Node {
	inputs, keep := []*lineage.Node{o.input}, o.keepPartitioner
	for _, other := range others {
		inputs = append(inputs, o.other(other))
	}
	return o.node(records, func(context.Context, *lineage.Node) (lineage.Layout, error) {
		l := narrowLayout(inputs[0], op, keep)
		for _, other := range others {
			if other.NumPartitions() != l.Partitions {
				return l, fmt.Errorf("the RDDs have different numbers of partitions: %d and %d", l.Partitions, other.NumPartitions())
			}
			l.Dependencies = append(l.Dependencies, lineage.Narrow(other))
		}
		return l, nil
	}, inputs...)
}

func zipPartitions[T, A, B, C, U any](input *lineage.Node, f any, opts []Option, others ...*lineage.Node) RDD[U] {
	o := begin("ZipPartitions", input)
	return rddAt[U](o.zip(o.byPartition(opts, codec.RecordsOf[U]()), &operator.ZipPartitions[Task, T, A, B, C, U]{User: o.user(f)}, others...))
}

// ZipPartitions calls f with each partition of r and the same one of other, which must have as many.
// The iterators follow the rules of [PartitionFunc]; iter.Pull walks them side by side.
func (r RDD[T]) ZipPartitions[A, U any](other RDD[A], f func(t *Task, in iter.Seq[T], other iter.Seq[A], emit func(U)) error, opts ...Option) RDD[U] {
	return zipPartitions[T, A, A, A, U](r.node, f, opts, other.node)
}

// ZipPartitions3 is ZipPartitions for three RDDs.
func (r RDD[T]) ZipPartitions3[A, B, U any](a RDD[A], b RDD[B],
	f func(*Task, iter.Seq[T], iter.Seq[A], iter.Seq[B], func(U)) error, opts ...Option,
) RDD[U] {
	return zipPartitions[T, A, B, B, U](r.node, f, opts, a.node, b.node)
}

// ZipPartitions4 is ZipPartitions for four RDDs.
func (r RDD[T]) ZipPartitions4[A, B, C, U any](a RDD[A], b RDD[B], c RDD[C],
	f func(*Task, iter.Seq[T], iter.Seq[A], iter.Seq[B], iter.Seq[C], func(U)) error, opts ...Option,
) RDD[U] {
	return zipPartitions[T, A, B, C, U](r.node, f, opts, a.node, b.node, c.node)
}

// ZipPartitions is [RDD.ZipPartitions].
func (p PairRDD[K, V]) ZipPartitions[A, U any](other RDD[A],
	f func(t *Task, in iter.Seq[Pair[K, V]], other iter.Seq[A], emit func(U)) error, opts ...Option,
) RDD[U] {
	return zipPartitions[Pair[K, V], A, A, A, U](p.node, f, opts, other.node)
}

// ZipPartitions3 is ZipPartitions for three RDDs.
func (p PairRDD[K, V]) ZipPartitions3[A, B, U any](a RDD[A], b RDD[B],
	f func(*Task, iter.Seq[Pair[K, V]], iter.Seq[A], iter.Seq[B], func(U)) error, opts ...Option,
) RDD[U] {
	return zipPartitions[Pair[K, V], A, B, B, U](p.node, f, opts, a.node, b.node)
}

// ZipPartitions4 is ZipPartitions for four RDDs.
func (p PairRDD[K, V]) ZipPartitions4[A, B, C, U any](a RDD[A], b RDD[B], c RDD[C],
	f func(*Task, iter.Seq[Pair[K, V]], iter.Seq[A], iter.Seq[B], iter.Seq[C], func(U)) error, opts ...Option,
) RDD[U] {
	return zipPartitions[Pair[K, V], A, B, C, U](p.node, f, opts, a.node, b.node, c.node)
}

// ZipWithIndex numbers the records from 0. With more than one partition it first runs a job to count them.
func (r RDD[T]) ZipWithIndex[B Both[T, int64]]() RDD[B] {
	return number[T, B]("ZipWithIndex", r.node, true)
}

// ZipWithIndex numbers the pairs from 0. With more than one partition it first runs a job to count them.
func (p PairRDD[K, V]) ZipWithIndex[B Both[Pair[K, V], int64]]() RDD[B] {
	return number[Pair[K, V], B]("ZipWithIndex", p.node, true)
}

// ZipWithUniqueID gives record i of partition k the number i*n + k, for n partitions. It runs no job.
func (r RDD[T]) ZipWithUniqueID[B Both[T, int64]]() RDD[B] {
	return number[T, B]("ZipWithUniqueID", r.node, false)
}

// ZipWithUniqueID gives pair i of partition k the number i*n + k, for n partitions. It runs no job.
func (p PairRDD[K, V]) ZipWithUniqueID[B Both[Pair[K, V], int64]]() RDD[B] {
	return number[Pair[K, V], B]("ZipWithUniqueID", p.node, false)
}

func number[T, B any](name string, input *lineage.Node, consecutive bool) RDD[B] {
	o := begin(name, input)
	return rddAt[B](o.node(codec.RecordsOf[B](), func(ctx context.Context, n *lineage.Node) (_ lineage.Layout, err error) {
		op := &operator.Number[T]{Step: int64(input.NumPartitions())}
		if consecutive {
			op.First, err = operationOn(n.Origin, input).offsets(ctx)
		}
		return narrowLayout(input, op, false), err
	}, o.input))
}

// offsets returns how many records come before each partition of the input.
func (o *operation) offsets(ctx context.Context) ([]int64, error) {
	offsets, n := []int64{0}, o.input.NumPartitions()
	if n <= 1 {
		return offsets, nil
	}
	counts, err := gather[int64](ctx, o, operator.Count{}, lineage.AllPartitions(n-1)...)
	for i, count := range counts {
		offsets = append(offsets, offsets[i]+count)
	}
	return offsets, err
}

// Cartesian pairs every record with every record of other.
func (r RDD[T]) Cartesian[U any, B Both[T, U]](other RDD[U]) RDD[B] {
	return rddAt[B](cartesian(r.node, other.node, codec.RecordsOf[B](), operator.CrossJoin[T, U]{}))
}

// Cartesian pairs every pair with every record of other.
func (p PairRDD[K, V]) Cartesian[U any, B Both[Pair[K, V], U]](other RDD[U]) RDD[B] {
	return rddAt[B](cartesian(p.node, other.node, codec.RecordsOf[B](), operator.CrossJoin[Pair[K, V], U]{}))
}

func cartesian(left, right *lineage.Node, records codec.Records, joiner keyed.Joiner) *lineage.Node {
	o := begin("Cartesian", left)
	if o.other(right) != nil {
		o.encodable(right.Records)
	}
	return o.node(records, func(context.Context, *lineage.Node) (lineage.Layout, error) {
		width := right.NumPartitions()
		l := lineage.Layout{Partitions: left.NumPartitions() * width, Operator: &keyed.Cartesian{Joiner: joiner, Width: width}}
		l.Dependencies = []scheduler.Dependency{
			{Parent: left, Narrow: func(partition int) []int { return []int{partition / width} }},
			{Parent: right, Narrow: func(partition int) []int { return []int{partition % width} }},
		}
		return l, checkPartitions(max(l.Partitions, 1))
	}, left, right)
}
