package rdd

import (
	"context"
	"fmt"
	"math"

	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// Join pairs every value with every value of other under the same key.
// A side that already has the join's partitioner is not shuffled.
func (p PairRDD[K, V]) Join[W any, B Both[V, W]](other PairRDD[K, W], opts ...Option) PairRDD[K, B] {
	return cogroupByKey[K, B](beginByKey("Join", p.node, opts), &keyed.Join{Joiner: operator.InnerJoin[K, V, W]{}}, other.node)
}

// JoinWith is Join with f in place of Both, which keeps a chain of joins readable.
func (p PairRDD[K, V]) JoinWith[W, U any](other PairRDD[K, W], f func(K, V, W) U, opts ...Option) PairRDD[K, U] {
	o := beginByKey("JoinWith", p.node, opts)
	o.cogroup(keying{key: codec.RecordsOf[K]()}, codec.RecordsOf[Pair[K, Both[V, W]]](), &keyed.Join{Joiner: operator.InnerJoin[K, V, W]{}}, other.node)
	return deriveValues[K, U](o, &operator.MapValues[K, operator.Both[V, W], U]{User: o.adapted(f, operator.OfJoined[K, V, W, U]{})})
}

// LeftOuterJoin is Join that also keeps p's unmatched pairs.
func (p PairRDD[K, V]) LeftOuterJoin[W any, B Both[V, Maybe[W]]](other PairRDD[K, W], opts ...Option) PairRDD[K, B] {
	return cogroupByKey[K, B](beginByKey("LeftOuterJoin", p.node, opts), &keyed.Join{KeepLeft: true, Joiner: operator.LeftJoin[K, V, W]{}}, other.node)
}

// RightOuterJoin is Join that also keeps other's unmatched pairs.
func (p PairRDD[K, V]) RightOuterJoin[W any, B Both[Maybe[V], W]](other PairRDD[K, W], opts ...Option) PairRDD[K, B] {
	return cogroupByKey[K, B](beginByKey("RightOuterJoin", p.node, opts), &keyed.Join{KeepRight: true, Joiner: operator.RightJoin[K, V, W]{}}, other.node)
}

// FullOuterJoin is Join that keeps the unmatched pairs of both sides.
func (p PairRDD[K, V]) FullOuterJoin[W any, B Both[Maybe[V], Maybe[W]]](other PairRDD[K, W], opts ...Option) PairRDD[K, B] {
	kernel := &keyed.Join{KeepLeft: true, KeepRight: true, Joiner: operator.FullJoin[K, V, W]{}}
	return cogroupByKey[K, B](beginByKey("FullOuterJoin", p.node, opts), kernel, other.node)
}

// BroadcastJoin is Join without a shuffle, for a small side: the first action collects small and
// sends it to every executor. The result keeps p's partitions, order and partitioner.
func (p PairRDD[K, V]) BroadcastJoin[W any, B Both[V, W]](small PairRDD[K, W]) PairRDD[K, B] {
	join := keyed.Join{Joiner: operator.InnerJoin[K, V, W]{}}
	return pairsAt[K, B](begin("BroadcastJoin", p.node).broadcastJoin(small.node, codec.RecordsOf[K](), codec.RecordsOf[Pair[K, B]](), join))
}

// BroadcastLeftOuterJoin is BroadcastJoin that also keeps p's unmatched pairs.
func (p PairRDD[K, V]) BroadcastLeftOuterJoin[W any, B Both[V, Maybe[W]]](small PairRDD[K, W]) PairRDD[K, B] {
	join := keyed.Join{KeepLeft: true, Joiner: operator.LeftJoin[K, V, W]{}}
	return pairsAt[K, B](begin("BroadcastLeftOuterJoin", p.node).broadcastJoin(small.node, codec.RecordsOf[K](), codec.RecordsOf[Pair[K, B]](), join))
}

func (o *operation) broadcastJoin(small *lineage.Node, key, records codec.Records, join keyed.Join) *lineage.Node {
	large := o.input
	o.hashable(key)
	o.other(small)
	return o.node(records, func(ctx context.Context, n *lineage.Node) (lineage.Layout, error) {
		results, err := operationOn(n.Origin, small).run(ctx, action{operator: operator.Pass{}, records: small.Records})
		if err != nil {
			return lineage.Layout{}, err
		}
		op := &keyed.BroadcastJoin{Join: join, Key: key, Small: small.Records}
		var data []byte
		for _, result := range results {
			for _, chunk := range result {
				op.Rows, data = op.Rows+int(chunk.GetRecords()), append(data, chunk.GetData()...)
			}
		}
		if op.Rows > math.MaxInt32 {
			return lineage.Layout{}, fmt.Errorf("the small side has %d records: use Join", op.Rows)
		}
		published := n.Graph.Publish(data)
		op.Blob, op.Alive = published.Blob, closure.Handle{Bound: published}
		return narrowLayout(large, op, true), nil
	}, large, small)
}
