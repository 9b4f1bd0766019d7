package rdd

import (
	"iter"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// cogroup is the second of the two primitives that operations by key stand on.
func (o *operation) cogroup(k keying, records codec.Records, kernel keyed.Kernel, others ...*lineage.Node) *lineage.Node {
	return o.byKey(k, records, func(e []*keyed.Exchange) lineage.Operator { return &keyed.Cogroup{Exchanges: e, Kernel: kernel} }, others...)
}

func cogroupByKey[K, W any](o *operation, kernel keyed.Kernel, others ...*lineage.Node) PairRDD[K, W] {
	return pairsAt[K, W](o.cogroup(keying{key: codec.RecordsOf[K]()}, codec.RecordsOf[Pair[K, W]](), kernel, others...))
}

func groupOf[K any](columns ...operator.Column) keyed.Kernel {
	return &operator.Group[K]{Columns: columns}
}

// GroupByKey gathers each key's values, in the order of their partitions and positions.
// A key's values must fit in memory; see MapGroups. S exists to defer instantiation; callers never write it.
func (p PairRDD[K, V]) GroupByKey[S []V](opts ...Option) PairRDD[K, S] {
	return cogroupByKey[K, S](beginByKey("GroupByKey", p.node, opts), groupOf[K](operator.ValuesOf[K, V]{}))
}

// GroupBy gathers the records that have the same key.
func (r RDD[T]) GroupBy[K any, S []T](key func(T) K, opts ...Option) PairRDD[K, S] {
	o := beginByKey("GroupBy", r.node, opts)
	o.narrow(codec.RecordsOf[Pair[K, T]](), &operator.KeyBy[T, K]{User: o.user(key)})
	return cogroupByKey[K, S](o, groupOf[K](operator.ValuesOf[K, T]{}))
}

// GroupBy gathers the pairs that have the same new key.
func (p PairRDD[K, V]) GroupBy[L any, S []Pair[K, V]](key func(K, V) L, opts ...Option) PairRDD[L, S] {
	o := beginByKey("GroupBy", p.node, opts)
	o.narrow(codec.RecordsOf[Pair[L, Pair[K, V]]](), keyPairsBy(o, key))
	return cogroupByKey[L, S](o, groupOf[L](operator.ValuesOf[L, Pair[K, V]]{}))
}

// MapGroups streams each key's values to f, so a group may be larger than memory.
// values may be ranged over once, during the call. What f emits is paired with the key.
func (p PairRDD[K, V]) MapGroups[W any](f func(key K, values iter.Seq[V], emit func(W)) error, opts ...Option) PairRDD[K, W] {
	o := beginByKey("MapGroups", p.node, opts)
	return cogroupByKey[K, W](o, &operator.MapGroups[K, V, W]{User: o.user(f)})
}

// MapSortedGroups is MapGroups with each key's values in the natural order of by: a stable secondary sort.
func (p PairRDD[K, V]) MapSortedGroups[O, W any](by func(V) O, f func(key K, values iter.Seq[V], emit func(W)) error, opts ...Option) PairRDD[K, W] {
	o := begin("MapSortedGroups", p.node).with(opts, partitionsOption, partitionerOption, descendingOption)
	sort := &operator.SortValues[K, V, O]{User: o.user(by), Ordering: o.natural(o.encodable(codec.RecordsOf[O]()))}
	return cogroupByKey[K, W](o, &operator.MapGroups[K, V, W]{User: o.user(f), Arranger: sort})
}

// Cogroup gathers each key's values from both sides. A side without any has a nil slice.
func (p PairRDD[K, V]) Cogroup[W any, B Both[[]V, []W]](other PairRDD[K, W], opts ...Option) PairRDD[K, B] {
	return cogroupByKey[K, B](beginByKey("Cogroup", p.node, opts), groupOf[K](operator.ValuesOf[K, V]{}, operator.ValuesOf[K, W]{}), other.node)
}

// Triple holds the three sides of a cogroup.
type Triple[A, B, C any] struct {
	First  A
	Second B
	Third  C
}

// Quad holds the four sides of a cogroup.
type Quad[A, B, C, D any] struct {
	First  A
	Second B
	Third  C
	Fourth D
}

// Cogroup3 is Cogroup for three RDDs.
func (p PairRDD[K, V]) Cogroup3[W, X any, G Triple[[]V, []W, []X]](second PairRDD[K, W], third PairRDD[K, X], opts ...Option) PairRDD[K, G] {
	kernel := groupOf[K](operator.ValuesOf[K, V]{}, operator.ValuesOf[K, W]{}, operator.ValuesOf[K, X]{})
	return cogroupByKey[K, G](beginByKey("Cogroup3", p.node, opts), kernel, second.node, third.node)
}

// Cogroup4 is Cogroup for four RDDs.
func (p PairRDD[K, V]) Cogroup4[W, X, Y any, G Quad[[]V, []W, []X, []Y]](
	second PairRDD[K, W], third PairRDD[K, X], fourth PairRDD[K, Y], opts ...Option,
) PairRDD[K, G] {
	kernel := groupOf[K](operator.ValuesOf[K, V]{}, operator.ValuesOf[K, W]{}, operator.ValuesOf[K, X]{}, operator.ValuesOf[K, Y]{})
	return cogroupByKey[K, G](beginByKey("Cogroup4", p.node, opts), kernel, second.node, third.node, fourth.node)
}
