package rdd

import (
	"context"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

// Distinct drops repeated records, by the equality of keys.
func (r RDD[T]) Distinct(opts ...Option) RDD[T] { return rddAt[T](distinct(r.node, opts)) }

// Distinct drops repeated pairs. If p has a partitioner and the number of partitions stays, it keeps it and does not shuffle.
func (p PairRDD[K, V]) Distinct(opts ...Option) PairRDD[K, V] {
	return pairsAt[K, V](distinct(p.node, opts))
}

func distinct(input *lineage.Node, opts []Option) *lineage.Node {
	o := begin("Distinct", input).with(opts, partitionsOption)
	parent, records, asked := o.input, o.hashable(o.input.Records), o.partitions
	return o.node(records, func(_ context.Context, n *lineage.Node) (lineage.Layout, error) {
		l := lineage.Layout{Partitions: max(asked, 1)}
		if asked == 0 {
			l.Partitions = max(parent.NumPartitions(), 1)
		}
		e := keyed.Exchange{
			Key: records, Partitioner: keyed.Hash(l.Partitions), Buckets: keyed.BucketsFor(l.Partitions), Always: true, Combiner: keyed.Distinct{Records: records},
		}
		// Equal pairs have equal keys, so any partitioner has already put them together.
		if existing, ok := parent.Layout().Partitioner.(keyed.Partitioner); ok && existing.NumPartitions() == l.Partitions {
			e.Partitioner, e.Always, l.Partitioner = existing, false, existing
		}
		l.Dependencies = []scheduler.Dependency{e.Connect(n, parent, records)}
		l.Operator = &keyed.Combine{Exchange: e}
		return l, nil
	}, parent)
}

// Intersection holds, once each, the records found in both.
func (r RDD[T]) Intersection(other RDD[T], opts ...Option) RDD[T] {
	return rddAt[T](intersection(r.node, other.node, opts))
}

// Intersection holds, once each, the pairs found in both.
func (p PairRDD[K, V]) Intersection(other PairRDD[K, V], opts ...Option) PairRDD[K, V] {
	return pairsAt[K, V](intersection(p.node, other.node, opts))
}

func intersection(input, other *lineage.Node, opts []Option) *lineage.Node {
	o := begin("Intersection", input).with(opts, partitionsOption)
	return o.cogroup(keying{key: o.input.Records, wholeRecords: true}, o.input.Records, keyed.Subtract{Intersect: true}, other)
}

// Subtract drops every copy of the records found in other, and keeps the repeats of the rest.
func (r RDD[T]) Subtract(other RDD[T], opts ...Option) RDD[T] {
	return rddAt[T](subtract(r.node, other.node, opts))
}

// Subtract drops every copy of the pairs found in other, and keeps the repeats of the rest.
func (p PairRDD[K, V]) Subtract(other PairRDD[K, V], opts ...Option) PairRDD[K, V] {
	return pairsAt[K, V](subtract(p.node, other.node, opts))
}

func subtract(input, other *lineage.Node, opts []Option) *lineage.Node {
	o := begin("Subtract", input).with(opts, partitionsOption)
	return o.cogroup(keying{key: o.input.Records, wholeRecords: true, fallback: likeReceiver}, o.input.Records, keyed.Subtract{}, other)
}

// SubtractByKey drops the pairs whose key is found in other.
func (p PairRDD[K, V]) SubtractByKey[W any](other PairRDD[K, W], opts ...Option) PairRDD[K, V] {
	o := beginByKey("SubtractByKey", p.node, opts)
	return pairsAt[K, V](o.cogroup(keying{key: codec.RecordsOf[K](), fallback: likeReceiver}, o.input.Records, keyed.Subtract{}, other.node))
}
