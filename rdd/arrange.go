package rdd

import (
	"context"
	"slices"

	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

// Union appends the partitions of others.
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	o := begin("Union", r.node)
	inputs := []*lineage.Node{o.input}
	for _, other := range others {
		inputs = append(inputs, o.other(other.node))
	}
	return rddAt[T](o.union(inputs))
}

// Union appends the partitions of others, or merges them index by index where all share a partitioner.
func (p PairRDD[K, V]) Union(others ...PairRDD[K, V]) PairRDD[K, V] {
	o := begin("Union", p.node)
	inputs := []*lineage.Node{o.input}
	for _, other := range others {
		inputs = append(inputs, o.other(other.node))
	}
	return pairsAt[K, V](o.union(inputs))
}

func (o *operation) union(all []*lineage.Node) *lineage.Node {
	return o.node(o.input.Records, func(context.Context, *lineage.Node) (lineage.Layout, error) {
		inputs := slices.DeleteFunc(slices.Clone(all), func(n *lineage.Node) bool { return n.NumPartitions() == 0 })
		op := new(operator.Union)
		l := lineage.Layout{Operator: op}
		if len(inputs) == 0 {
			return l, nil
		}
		shared := inputs[0].Layout().Partitioner
		if shared != nil && !slices.ContainsFunc(inputs, func(n *lineage.Node) bool { return !shared.Equal(n.Layout().Partitioner) }) {
			l.Partitions, l.Partitioner = shared.NumPartitions(), shared
		}
		for i, input := range inputs {
			d := lineage.Narrow(input)
			if l.Partitioner == nil {
				l.Partitions += input.NumPartitions()
				op.Ends, d.Narrow = append(op.Ends, l.Partitions), func(partition int) []int { return op.Parts(i, partition) }
			}
			l.Dependencies = append(l.Dependencies, d)
		}
		return l, checkPartitions(l.Partitions)
	}, all...)
}

// Repartition spreads the records evenly over n partitions.
func (r RDD[T]) Repartition(n int) RDD[T] { return rddAt[T](repartition(r.node, n)) }

// Repartition spreads the pairs evenly over n partitions, whatever their keys.
func (p PairRDD[K, V]) Repartition(n int) PairRDD[K, V] { return pairsAt[K, V](repartition(p.node, n)) }

func repartition(input *lineage.Node, n int) *lineage.Node {
	o := begin("Repartition", input)
	o.fail(checkPartitions(n))
	return o.deal(&operator.Deal{Partitions: n})
}

func (o *operation) deal(op *operator.Deal) *lineage.Node {
	parent := o.input
	return o.node(o.encodable(parent.Records), func(_ context.Context, n *lineage.Node) (lineage.Layout, error) {
		return lineage.Layout{
			Partitions: op.Partitions, Operator: operator.Pass{}, Dependencies: []scheduler.Dependency{n.ShuffleFrom(parent, op, parent.Records, 1)},
		}, nil
	}, parent)
}

// Coalesce merges neighbouring partitions down to n without a shuffle. It never adds any.
func (r RDD[T]) Coalesce(n int) RDD[T] { return rddAt[T](coalesce(r.node, n)) }

// Coalesce merges neighbouring partitions down to n without a shuffle. It never adds any.
func (p PairRDD[K, V]) Coalesce(n int) PairRDD[K, V] { return pairsAt[K, V](coalesce(p.node, n)) }

func coalesce(input *lineage.Node, n int) *lineage.Node {
	o := begin("Coalesce", input)
	o.fail(checkPartitions(n))
	parent := o.input
	return o.node(parent.Records, func(context.Context, *lineage.Node) (lineage.Layout, error) {
		op := &operator.Coalesce{From: parent.NumPartitions(), To: min(n, parent.NumPartitions())}
		return lineage.Layout{Partitions: op.To, Operator: op, Dependencies: []scheduler.Dependency{{Parent: parent, Narrow: op.Parts}}}, nil
	}, parent)
}
