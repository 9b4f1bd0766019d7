package model_test

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/iskra-engine/iskra/rdd"
)

// A call is one step of a pipeline, on pairs of K and V.
type call[K, V any] struct {
	step
	a, b rdd.PairRDD[K, V]
	k    form[K]
	v    form[V]
}

// An operation turns one or two RDDs of pairs into another, both in the engine and in the model.
type operation[K, V any] struct {
	name    string
	promise promise
	engine  func(c call[K, V]) rdd.PairRDD[K, V]
	model   func(s step, a, b table) table
}

// options chooses among the ways to place keys.
func (c call[K, V]) options() []rdd.Option {
	return [][]rdd.Option{nil, nil, {rdd.Partitions(c.partitions)}, {rdd.PartitionedBy(c.modulo())}}[c.salt%4]
}

func (c call[K, V]) modulo() rdd.Partitioner {
	k, n := c.k, int64(c.partitions)
	return rdd.CustomPartitioner(c.partitions, func(key K) int { return int(k.read(key) % n) })
}

func (s step) descending() bool { return s.salt%2 == 1 }

func (s step) direction() []rdd.Option {
	if s.descending() {
		return []rdd.Option{rdd.Descending()}
	}
	return nil
}

func (s step) sortOptions() []rdd.Option { return append(s.direction(), rdd.Partitions(s.partitions)) }

// by orders rows as the step does.
func (s step) by(key func(row) int64) func(a, b row) int {
	if s.descending() {
		return func(a, b row) int { return cmp.Compare(key(b), key(a)) }
	}
	return func(a, b row) int { return cmp.Compare(key(a), key(b)) }
}

func keyOf(r row) int64 { return r.key }

// merger composes two values into the memory of the first.
func (c call[K, V]) merger() func(V, V) V {
	v := c.v
	return func(x, y V) V { return v.overwrite(x, compose(v.read(x), v.read(y))) }
}

func consumeAll[V any](v form[V], values []V) int64 {
	total := int64(identity)
	for _, value := range values {
		total = compose(total, v.consume(value))
	}
	return total
}

func consumeMaybe[V any](v form[V], m rdd.Maybe[V]) int64 {
	if !m.OK {
		return absent
	}
	return v.consume(m.Value)
}

func reduced(_ step, a, _ table) table   { return a.mapGroups(composeAll) }
func unchanged(_ step, a, _ table) table { return a }

func joined(keepLeft, keepRight bool) func(step, table, table) table {
	return func(_ step, a, b table) table { return a.join(b, keepLeft, keepRight) }
}

// spread makes up to two rows of one.
func spread(r row, keys int64) (out []row) {
	for i := range r.value % 3 {
		out = append(out, row{(r.key + i) % keys, mix(r.value, i)})
	}
	return out
}

var errRefused = errors.New("refused")

func narrowOperations[K, V any]() []operation[K, V] {
	type pairs = rdd.PairRDD[K, V]
	return []operation[K, V]{
		{"MapToPair", exactly, func(c call[K, V]) pairs {
			k, v, keys := c.k, c.v, c.keys
			return c.a.MapToPair(func(key K, value V) (K, V) {
				n := mix(k.consume(key), v.consume(value))
				return k.reused(n % keys), v.reused(n)
			})
		}, func(s step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{mix(r.key, r.value) % s.keys, mix(r.key, r.value)} })
		}},
		{"TryMapToPair", exactly, func(c call[K, V]) pairs {
			k, v, keys := c.k, c.v, c.keys
			return c.a.TryMapToPair(func(key K, value V) (K, V, error) {
				return k.overwrite(key, k.read(key)%keys), v.reused(v.consume(value)), nil
			})
		}, func(s step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{r.key % s.keys, r.value} })
		}},
		{"MapValues", exactly, func(c call[K, V]) pairs {
			v, salt := c.v, c.salt
			return c.a.MapValues(func(value V) V { return v.overwrite(value, mix(v.read(value)%5, salt)) })
		}, func(s step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{r.key, mix(r.value%5, s.salt)} })
		}},
		{"MapValuesWithKey", exactly, func(c call[K, V]) pairs {
			k, v := c.k, c.v
			return c.a.MapValuesWithKey(func(key K, value V) V { return v.reused(mix(k.read(key), v.consume(value))) })
		}, func(_ step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{r.key, mix(r.key, r.value)} })
		}},
		{"Filter", exactly, func(c call[K, V]) pairs {
			k, v, n := c.k, c.v, c.salt%5+2
			return c.a.Filter(func(key K, value V) bool { return (k.read(key)+v.read(value))%n != 0 })
		}, func(s step, a, _ table) table {
			return a.filter(func(r row) bool { return (r.key+r.value)%(s.salt%5+2) != 0 })
		}},
		{"FlatMapValues", exactly, func(c call[K, V]) pairs {
			v, w := c.v, c.v.clone()
			return c.a.FlatMapValues(func(value V) []V {
				n := v.consume(value)
				return []V{v.reused(mix(n, 0)), w.reused(mix(n, 1))}[:n%3]
			})
		}, func(_ step, a, _ table) table {
			return a.flatMap(func(r row) []row { return []row{{r.key, mix(r.value, 0)}, {r.key, mix(r.value, 1)}}[:r.value%3] })
		}},
		{"FlatMapToPair", exactly, func(c call[K, V]) pairs {
			k, v, keys := c.k, c.v, c.keys
			return c.a.FlatMapToPair(func(key K, value V, emit func(K, V)) {
				for _, r := range spread(row{k.consume(key), v.consume(value)}, keys) {
					emit(k.reused(r.key), v.reused(r.value))
				}
			})
		}, func(s step, a, _ table) table { return a.flatMap(func(r row) []row { return spread(r, s.keys) }) }},
		{"Map, FlatMap, FlatMapSeq and KeyBy", exactly, func(c call[K, V]) pairs {
			k, v, keys := c.k, c.v, c.keys
			return c.a.Map(func(key K, value V) V { return v.reused(mix(k.consume(key), v.consume(value))) }).
				FlatMap(func(value V) []V { return []V{v.reused(v.consume(value))} }).
				FlatMapSeq(func(value V) iter.Seq[V] { return slices.Values([]V{v.reused(v.consume(value))}) }).
				KeyBy(func(value V) K { return k.reused(v.read(value) % keys) })
		}, func(s step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{mix(r.key, r.value) % s.keys, mix(r.key, r.value)} })
		}},
		// It holds on to all its records, which must stay valid.
		{"MapPartitionsToPair", exactly, func(c call[K, V]) pairs {
			k, v := c.k, c.v
			return c.a.MapPartitionsToPair(func(t *rdd.Task, in iter.Seq2[K, V], emit func(K, V)) error {
				var held []rdd.Pair[K, V]
				for key, value := range in {
					held = append(held, rdd.KV(key, value))
				}
				for _, p := range slices.Backward(held) {
					emit(k.reused(k.consume(p.Key)), v.reused(mix(v.consume(p.Value), int64(t.Partition()))))
				}
				return nil
			}, rdd.KeepPartitioner())
		}, func(_ step, a, _ table) table {
			return a.mapPartitions(func(partition int, in []row) (out []row) {
				for _, r := range slices.Backward(in) {
					out = append(out, row{r.key, mix(r.value, int64(partition))})
				}
				return out
			})
		}},
		// It stops reading early.
		{"MapPartitions", exactly, func(c call[K, V]) pairs {
			return rdd.AsPairs(c.a.MapPartitions(func(_ *rdd.Task, in iter.Seq[rdd.Pair[K, V]], emit func(rdd.Pair[K, V])) error {
				n := 0
				for p := range in {
					if n++; n > 40 {
						break
					}
					emit(p)
				}
				return nil
			}))
		}, func(_ step, a, _ table) table {
			return a.mapPartitions(func(_ int, in []row) []row { return in[:min(len(in), 40)] })
		}},
		{"MapOrReject", exactly, func(c call[K, V]) pairs {
			k, v := c.k, c.v
			accepted, rejected := c.a.MapOrReject(func(key K, value V) (rdd.Pair[K, V], error) {
				if v.read(value)%4 == 0 {
					return rdd.Pair[K, V]{}, errRefused
				}
				return rdd.KV(k.reused(k.consume(key)), v.reused(v.consume(value))), nil
			})
			return rdd.AsPairs(accepted).Union(rejected.MapToPair(func(r rdd.Rejected[rdd.Pair[K, V]]) (K, V) {
				return r.Record.Key, v.reused(mix(v.consume(r.Record.Value), int64(len(r.Err))))
			}))
		}, func(_ step, a, _ table) table {
			rejected := a.filter(func(r row) bool { return r.value%4 == 0 })
			return append(a.filter(func(r row) bool { return r.value%4 != 0 }),
				rejected.mapRows(func(r row) row { return row{r.key, mix(r.value, int64(len(errRefused.Error())))} })...)
		}},
		{"Coalesce", inOrder, func(c call[K, V]) pairs { return c.a.Coalesce(c.partitions) }, unchanged},
		{"Repartition", inAnyOrder, func(c call[K, V]) pairs { return c.a.Repartition(c.partitions) }, unchanged},
		{"RandomSplit", inAnyOrder, func(c call[K, V]) pairs {
			parts := c.a.RandomSplit([]float64{1, 2, 0.1}, uint64(c.salt))
			return parts[0].Union(parts[1:]...)
		}, unchanged},
		// What is sampled twice must be two records.
		{"Sample and Distinct", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			sample := c.a.Sample(1.5, uint64(c.salt), rdd.WithReplacement())
			return sample.MapValues(func(value V) V { return v.reused(v.consume(value)) }).Union(c.a).Distinct()
		}, func(_ step, a, _ table) table { return a.distinct() }},
		{"Union", inKeyOrder, func(c call[K, V]) pairs { return c.a.Union(c.b) }, func(_ step, a, b table) table { return slices.Concat(a, b) }},
		{"Zip", exactly, func(c call[K, V]) pairs {
			v := c.v
			return c.a.Zip(c.a.Values()).MapToPair(func(b rdd.Both[rdd.Pair[K, V], V]) (K, V) {
				return b.Left.Key, v.reused(mix(v.consume(b.Left.Value), v.consume(b.Right)))
			})
		}, func(_ step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{r.key, mix(r.value, r.value)} })
		}},
		{"ZipPartitions", exactly, func(c call[K, V]) pairs {
			v := c.v
			return rdd.AsPairs(c.a.ZipPartitions(c.a.Values(), func(_ *rdd.Task, in iter.Seq[rdd.Pair[K, V]], values iter.Seq[V], emit func(rdd.Pair[K, V])) error {
				next, stop := iter.Pull(values)
				defer stop()
				for p := range in {
					value, _ := next()
					emit(rdd.KV(p.Key, v.reused(mix(v.consume(p.Value), v.consume(value)))))
				}
				return nil
			}))
		}, func(_ step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{r.key, mix(r.value, r.value)} })
		}},
		{"Cartesian", inAnyOrder, func(c call[K, V]) pairs {
			k, v := c.k, c.v
			return c.a.Cartesian(c.b.Values().Coalesce(2)).MapToPair(func(b rdd.Both[rdd.Pair[K, V], V]) (K, V) {
				return k.reused(k.consume(b.Left.Key)), v.reused(mix(v.consume(b.Left.Value), v.consume(b.Right)))
			})
		}, func(_ step, a, b table) table {
			right := b.rows()
			return a.flatMap(func(r row) (out []row) {
				for _, other := range right {
					out = append(out, row{r.key, mix(r.value, other.value)})
				}
				return out
			})
		}},
		{"ZipWithIndex", exactly, func(c call[K, V]) pairs { return c.numbered(c.a.ZipWithIndex()) }, func(_ step, a, _ table) table {
			i := int64(-1)
			return a.mapRows(func(r row) row { i++; return row{r.key, mix(r.value, i)} })
		}},
		{"ZipWithUniqueID", exactly, func(c call[K, V]) pairs { return c.numbered(c.a.ZipWithUniqueID()) }, func(_ step, a, _ table) table {
			return a.mapPartitions(func(partition int, in []row) (out []row) {
				for i, r := range in {
					out = append(out, row{r.key, mix(r.value, int64(i*len(a)+partition))})
				}
				return out
			})
		}},
	}
}

func (c call[K, V]) numbered(r rdd.RDD[rdd.Both[rdd.Pair[K, V], int64]]) rdd.PairRDD[K, V] {
	v := c.v
	return r.MapToPair(func(b rdd.Both[rdd.Pair[K, V], int64]) (K, V) {
		return b.Left.Key, v.reused(mix(v.consume(b.Left.Value), b.Right))
	})
}

func keyedOperations[K, V any]() []operation[K, V] {
	type pairs = rdd.PairRDD[K, V]
	return []operation[K, V]{
		{"PartitionBy a function", exactly, func(c call[K, V]) pairs { return c.a.PartitionBy(c.modulo()) },
			func(s step, a, _ table) table { return a.place(s.partitions) }},
		{"PartitionBy hash", inKeyOrder, func(c call[K, V]) pairs { return c.a.PartitionBy(rdd.HashPartitioner(c.partitions)) }, unchanged},
		{"ReduceByKey", inAnyOrder, func(c call[K, V]) pairs { return c.a.ReduceByKey(c.merger(), c.options()...) }, reduced},
		{"ReduceByKey into one buffer", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.ReduceByKey(func(x, y V) V { return v.reused(compose(v.read(x), v.read(y))) }, c.options()...)
		}, reduced},
		{"ReduceByKey to the last", inAnyOrder, func(c call[K, V]) pairs { return c.a.ReduceByKey(func(_, y V) V { return y }, c.options()...) },
			func(_ step, a, _ table) table {
				return a.mapGroups(func(values []int64) int64 { return values[len(values)-1] })
			}},
		{"FoldByKey", inAnyOrder, func(c call[K, V]) pairs { return c.a.FoldByKey(c.v.fresh(identity), c.merger(), c.options()...) }, reduced},
		{"AggregateByKey", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.AggregateByKey(nil, func(all []V, value V) []V { return append(all, value) }, func(x, y []V) []V { return append(x, y...) }, c.options()...).
				MapValues(func(all []V) V { return v.reused(consumeAll(v, all)) })
		}, reduced},
		{"CombineByKey", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.CombineByKey(func(value V) V { return v.reused(v.consume(value)) }, c.merger(), c.merger(), c.options()...)
		}, reduced},
		{"GroupByKey", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.GroupByKey(c.options()...).MapValues(func(all []V) V { return v.reused(consumeAll(v, all)) })
		}, reduced},
		{"GroupBy", inAnyOrder, func(c call[K, V]) pairs {
			k, v, keys := c.k, c.v, c.keys
			return c.a.Values().GroupBy(func(value V) K { return k.reused(v.read(value) % keys) }, c.options()...).
				MapValues(func(all []V) V { return v.reused(consumeAll(v, all)) })
		}, func(s step, a, _ table) table {
			return a.mapRows(func(r row) row { return row{r.value % s.keys, r.value} }).mapGroups(composeAll)
		}},
		{"MapGroups", inAnyOrder, func(c call[K, V]) pairs { return c.a.MapGroups(c.groupComposer(), c.options()...) }, reduced},
		// It stops reading early, and emits more than once.
		{"MapGroups of the first two", inKeyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.MapGroups(func(_ K, values iter.Seq[V], emit func(V)) error {
				n := 0
				for value := range values {
					emit(v.reused(v.consume(value)))
					if n++; n == 2 {
						break
					}
				}
				return nil
			}, c.options()...)
		}, func(_ step, a, _ table) table {
			seen := map[int64]int{}
			return a.filter(func(r row) bool { seen[r.key]++; return seen[r.key] <= 2 })
		}},
		{"MapSortedGroups", inAnyOrder, func(c call[K, V]) pairs {
			k, v := c.k, c.v
			return c.a.MapSortedGroups(func(value V) K { return k.reused(v.read(value) % 100) }, c.groupComposer(), append(c.options(), c.direction()...)...)
		}, func(s step, a, _ table) table {
			return table{sorted(a.rows(), s.by(func(r row) int64 { return r.value % 100 }))}.mapGroups(composeAll)
		}},
		{"SampleByKeyExact", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.SampleByKeyExact(func(K) float64 { return 0.5 }, uint64(c.salt)).MapValues(func(V) V { return v.reused(identity) })
		}, func(_ step, a, _ table) table {
			seen := map[int64]int{}
			return a.filter(func(r row) bool { seen[r.key]++; return seen[r.key]%2 == 1 }).mapRows(func(r row) row { return row{r.key, identity} })
		}},
		{"Distinct", inAnyOrder, func(c call[K, V]) pairs { return c.a.Distinct(rdd.Partitions(c.partitions)) },
			func(_ step, a, _ table) table { return a.distinct() }},
		{"Intersection", inAnyOrder, func(c call[K, V]) pairs { return c.a.Intersection(c.b) }, func(_ step, a, b table) table {
			other := b.set()
			return a.distinct().filter(func(r row) bool { return other[r] })
		}},
		{"Subtract", inAnyOrder, func(c call[K, V]) pairs { return c.a.Subtract(c.b) }, func(_ step, a, b table) table {
			other := b.set()
			return a.filter(func(r row) bool { return !other[r] })
		}},
		{"SubtractByKey", inKeyOrder, func(c call[K, V]) pairs { return c.a.SubtractByKey(c.b, c.options()...) }, func(_ step, a, b table) table {
			other := b.groups()
			return a.filter(func(r row) bool { return other[r.key] == nil })
		}},
		{"Cogroup", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.Cogroup(c.b, c.options()...).
				MapValues(func(b rdd.Both[[]V, []V]) V { return v.reused(compose(consumeAll(v, b.Left), consumeAll(v, b.Right))) })
		}, func(_ step, a, b table) table { return slices.Concat(a, b).mapGroups(composeAll) }},

		{"Join", inAnyOrder, func(c call[K, V]) pairs { return c.inner(c.a.Join(c.b, c.options()...)) }, joined(false, false)},
		{"BroadcastJoin", exactly, func(c call[K, V]) pairs { return c.inner(c.a.BroadcastJoin(c.b)) }, joined(false, false)},
		{"LeftOuterJoin", inAnyOrder, func(c call[K, V]) pairs { return c.left(c.a.LeftOuterJoin(c.b, c.options()...)) }, joined(true, false)},
		{"BroadcastLeftOuterJoin", exactly, func(c call[K, V]) pairs { return c.left(c.a.BroadcastLeftOuterJoin(c.b)) }, joined(true, false)},
		{"JoinWith", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.JoinWith(c.b, func(_ K, x, y V) V { return v.reused(mix(v.consume(x), v.consume(y))) }, c.options()...)
		}, joined(false, false)},
		{"RightOuterJoin", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.RightOuterJoin(c.b, c.options()...).
				MapValues(func(b rdd.Both[rdd.Maybe[V], V]) V { return v.reused(mix(consumeMaybe(v, b.Left), v.consume(b.Right))) })
		}, joined(false, true)},
		{"FullOuterJoin", inAnyOrder, func(c call[K, V]) pairs {
			v := c.v
			return c.a.FullOuterJoin(c.b, c.options()...).
				MapValues(func(b rdd.Both[rdd.Maybe[V], rdd.Maybe[V]]) V {
					return v.reused(mix(consumeMaybe(v, b.Left), consumeMaybe(v, b.Right)))
				})
		}, joined(true, true)},

		{"SortByKey", inOrder, func(c call[K, V]) pairs { return c.a.SortByKey(c.sortOptions()...) },
			func(s step, a, _ table) table { return table{sorted(a.rows(), s.by(keyOf))} }},
		{"SortByKeyFunc", inOrder, func(c call[K, V]) pairs {
			k := c.k
			return c.a.SortByKeyFunc(func(x, y K) int { return cmp.Compare(k.read(x)%10, k.read(y)%10) }, c.sortOptions()...)
		}, func(s step, a, _ table) table {
			return table{sorted(a.rows(), s.by(func(r row) int64 { return r.key % 10 }))}
		}},
		{"SortBy", inOrder, func(c call[K, V]) pairs {
			k, v := c.k, c.v
			return c.a.SortBy(func(_ K, value V) K { return k.reused(v.read(value) % 1000) }, c.sortOptions()...)
		}, func(s step, a, _ table) table {
			return table{sorted(a.rows(), s.by(func(r row) int64 { return r.value % 1000 }))}
		}},
		{"RepartitionAndSortWithinPartitions", exactly, func(c call[K, V]) pairs { return c.a.RepartitionAndSortWithinPartitions(c.modulo(), c.direction()...) },
			func(s step, a, _ table) table { return table{sorted(a.rows(), s.by(keyOf))}.place(s.partitions) }},
		{"FilterByRange", inOrder, func(c call[K, V]) pairs { return c.a.FilterByRange(c.k.fresh(c.salt%3), c.k.fresh(c.keys)) },
			func(s step, a, _ table) table {
				return a.filter(func(r row) bool { return s.salt%3 <= r.key && r.key <= s.keys })
			}},
	}
}

func (c call[K, V]) groupComposer() func(K, iter.Seq[V], func(V)) error {
	v := c.v
	return func(_ K, values iter.Seq[V], emit func(V)) error {
		emit(v.reused(consumeAll(v, slices.Collect(values))))
		return nil
	}
}

func (c call[K, V]) inner(joined rdd.PairRDD[K, rdd.Both[V, V]]) rdd.PairRDD[K, V] {
	v := c.v
	return joined.MapValues(func(b rdd.Both[V, V]) V { return v.reused(mix(v.consume(b.Left), v.consume(b.Right))) })
}

func (c call[K, V]) left(joined rdd.PairRDD[K, rdd.Both[V, rdd.Maybe[V]]]) rdd.PairRDD[K, V] {
	v := c.v
	return joined.MapValues(func(b rdd.Both[V, rdd.Maybe[V]]) V { return v.reused(mix(v.consume(b.Left), consumeMaybe(v, b.Right))) })
}
