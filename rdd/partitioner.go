package rdd

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// Partitioner says which partition holds each key. An operation by key need not shuffle an input
// that already has its partitioner. The zero Partitioner is none.
type Partitioner struct {
	partitions int
	kind       string
	key        reflect.Type // nil if it takes any
	build      func(*operation) keyed.Partitioner
}

// HashPartitioner places keys by a hash of their value, which is the same in every process and run.
func HashPartitioner(n int) Partitioner { return partitionerOf(keyed.Hash(n), nil) }

// CustomPartitioner places each key in partition f(key), from 0 to n-1. Two are the same
// partitioner if they have the same n, the same function and equal captured values.
func CustomPartitioner[K any](n int, f func(K) int) Partitioner {
	return Partitioner{n, "custom", reflect.TypeFor[K](), func(o *operation) keyed.Partitioner {
		return &operator.Partitioner[K]{Partitions: n, Function: o.snapshot(f)}
	}}
}

// RangePartitioner samples the keys of p, and places keys in at most n ranges of about equal size,
// in their natural order. There are fewer ranges if there are too few distinct keys.
func RangePartitioner[K, V any](ctx context.Context, p PairRDD[K, V], n int, opts ...Option) (Partitioner, error) {
	o := begin("RangePartitioner", p.node).with(opts, descendingOption)
	o.fail(checkPartitions(n))
	ordering := o.natural(o.encodable(codec.RecordsOf[K]()))
	if err := o.settle(ctx); err != nil {
		return Partitioner{}, err
	}
	ranges, err := keyed.SampleRange(ctx, o.origin, o.input, ordering, n)
	if err != nil {
		return Partitioner{}, o.origin.Wrap(err)
	}
	return partitionerOf(ranges, reflect.TypeFor[K]()), nil
}

func partitionerOf(p lineage.Partitioner, key reflect.Type) Partitioner {
	kind := "custom"
	switch p.(type) {
	case nil:
		return Partitioner{}
	case keyed.Hash:
		kind, key = "hash", nil
	case *keyed.Range:
		kind = "range"
	}
	return Partitioner{p.NumPartitions(), kind, key, func(*operation) keyed.Partitioner { return p.(keyed.Partitioner) }}
}

// NumPartitions is 0 for the zero Partitioner.
func (p Partitioner) NumPartitions() int { return p.partitions }

// String is "hash(n)", "range(n)", "custom(n)" or "none".
func (p Partitioner) String() string {
	if p.build == nil {
		return "none"
	}
	return fmt.Sprintf("%s(%d)", p.kind, p.partitions)
}

// use readies p for keys of the given type.
func (o *operation) use(p Partitioner, key reflect.Type) keyed.Partitioner {
	if p.build == nil {
		o.fail(errors.New("the partitioner is a zero value"))
		return nil
	}
	if p.key != nil && p.key != key {
		o.fail(fmt.Errorf("the partitioner is for keys of type %v, not %v", p.key, key))
	}
	o.fail(checkPartitions(p.partitions))
	return p.build(o)
}

// hashable admits a type whose values must be told apart as keys.
func (o *operation) hashable(key codec.Records) codec.Records {
	if key != nil {
		o.fail(key.Type().CheckKey())
	}
	return key
}

// A fallback chooses the partitioner of an operation that has been given none.
type fallback func(g *lineage.Graph, inputs []*lineage.Layout) keyed.Partitioner

func sparkDefault(g *lineage.Graph, inputs []*lineage.Layout) keyed.Partitioner {
	return keyed.Default(conf.DefaultParallelism.Get(g.Settings), inputs...)
}

// likeReceiver keeps the first input's partitioner, or else its number of partitions.
func likeReceiver(_ *lineage.Graph, inputs []*lineage.Layout) keyed.Partitioner {
	return keyed.Default(0, inputs[0])
}

// A keying is how an operation by key treats its inputs.
type keying struct {
	key      codec.Records
	fallback fallback
	// wholeRecords says that each record is its own key. The partitioners of the inputs are then
	// for other keys, and the result has none.
	wholeRecords bool
	// ordered says that a partition keeps the order of its records, rather than being cut by hash.
	ordered  bool
	combiner keyed.Combiner
}

// byKey adds the RDD that build's operator makes from the input and others, each arranged by key.
func (o *operation) byKey(k keying, records codec.Records, build func([]*keyed.Exchange) lineage.Operator, others ...*lineage.Node) *lineage.Node {
	inputs := []*lineage.Node{o.input}
	for _, other := range others {
		inputs = append(inputs, o.other(other))
	}
	written := make([]codec.Records, len(inputs))
	for i := 0; i < len(inputs) && o.err == nil; i++ {
		if written[i] = inputs[i].Records; k.combiner != nil {
			written[i] = records
		}
		o.encodable(written[i])
	}
	if !k.ordered {
		o.hashable(k.key)
	}
	var given keyed.Partitioner
	if o.partitioner != nil {
		given = o.use(*o.partitioner, k.key.Type().Reflect())
	} else if o.partitions != 0 {
		given = keyed.Hash(o.partitions)
	}
	return o.node(records, func(_ context.Context, n *lineage.Node) (lineage.Layout, error) {
		p := k.choose(n.Graph, given, inputs)
		l := lineage.Layout{Partitions: p.NumPartitions()}
		if !k.wholeRecords {
			// A function that is given a key with a slice or a pointer could change it.
			l.Partitioner, l.ByHash = p, !k.ordered && !k.key.Type().Mutable()
		}
		var exchanges []*keyed.Exchange
		for i, input := range inputs {
			e := &keyed.Exchange{Key: k.key, Partitioner: p, Buckets: keyed.BucketsFor(l.Partitions), Always: k.wholeRecords, Combiner: k.combiner}
			if k.ordered {
				e.Buckets = 1
			}
			exchanges, l.Dependencies = append(exchanges, e), append(l.Dependencies, e.Connect(n, input, written[i]))
		}
		l.Operator = build(exchanges)
		return l, nil
	}, inputs...)
}

func (k keying) choose(g *lineage.Graph, given keyed.Partitioner, inputs []*lineage.Node) keyed.Partitioner {
	if given != nil {
		return given
	}
	layouts := make([]*lineage.Layout, len(inputs))
	for i, input := range inputs {
		if layouts[i] = input.Layout(); k.wholeRecords {
			layouts[i] = &lineage.Layout{Partitions: input.NumPartitions()}
		}
	}
	if k.fallback != nil {
		return k.fallback(g, layouts)
	}
	return sparkDefault(g, layouts)
}

// beginByKey starts an operation that takes Partitions or PartitionedBy.
func beginByKey(name string, input *lineage.Node, opts []Option) *operation {
	return begin(name, input).with(opts, partitionsOption, partitionerOption)
}

// PartitionBy places the pairs with partitioner, keeping their order within each partition.
// It does not shuffle if they are placed so already.
func (p PairRDD[K, V]) PartitionBy(partitioner Partitioner) PairRDD[K, V] {
	return pairsAt[K, V](begin("PartitionBy", p.node).partitionBy(codec.RecordsOf[K](), partitioner))
}

func (o *operation) partitionBy(key codec.Records, p Partitioner) *lineage.Node {
	o.partitioner = &p
	return o.byKey(keying{key: key, ordered: true}, o.input.Records, func([]*keyed.Exchange) lineage.Operator { return operator.Pass{} })
}
