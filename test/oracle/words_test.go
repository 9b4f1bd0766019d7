package oracle_test

import (
	"context"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iskra-engine/iskra/rdd"
)

const seed = 1

// otherWords are the sources, the views, and the words for RDDs of other records.
var otherWords = map[string]func(m *machine, r any) any{
	"Empty":       func(m *machine, _ any) any { return m.app.Empty[int64]() },
	"Parallelize": func(m *machine, _ any) any { return m.app.Parallelize(input(m.args[0]), m.options()...) },
	"Range":       func(m *machine, _ any) any { return m.app.Range(m.long(0), m.long(1), m.options()...) },
	"TextFile":    func(m *machine, _ any) any { return m.app.TextFile(m.paths(), m.options()...) },
	"TextLines":   func(m *machine, _ any) any { return m.app.TextLines(m.paths(), m.options()...) },
	"dup":         func(m *machine, _ any) any { return m.stack[len(m.stack)-1] },
	"AsPairs":     func(_ *machine, r any) any { return rdd.AsPairs(r.(rdd.RDD[pair])) },
	"Count":       func(m *machine, r any) any { return must(r.(anyRDD).Count(m.ctx)) },
	"Reparallelize": func(m *machine, r any) any {
		m.called = append(m.called, "Parallelize")
		return m.app.Parallelize(r.([]int64))
	},
	"computed": func(m *machine, r any) any {
		must(r.(anyRDD).Count(m.ctx))
		return r
	},
	"IsCheckpointed": func(_ *machine, r any) any { return r.(interface{ IsCheckpointed() bool }).IsCheckpointed() },
	"Stats":          func(m *machine, r any) any { return stats(m, r.(reals)) },
	"Histogram":      func(m *machine, r any) any { return histogram(m, r.(reals)) },
	"HistogramOver":  func(m *machine, r any) any { return must(rdd.HistogramOver(m.ctx, r.(reals), m.floats())) },
	"Min":            func(m *machine, r any) any { return must(r.(reals).Min(m.ctx)) },
	"Max":            func(m *machine, r any) any { return must(r.(reals).Max(m.ctx)) },
	"SortBy": func(m *machine, r any) any {
		if lines, ok := r.(rdd.RDD[string]); ok {
			return lines.SortBy(func(line string) string { return line }, m.options()...)
		}
		return r.(reals).SortBy(func(x float64) float64 { return x }, m.options()...)
	},
	"Sizes": func(_ *machine, r any) any {
		return r.(rdd.PairRDD[int64, []int64]).MapValues(func(group []int64) int64 { return int64(len(group)) })
	},
	"Sums": func(_ *machine, r any) any {
		return r.(rdd.PairRDD[int64, rdd.Both[int64, int64]]).MapValues(func(b rdd.Both[int64, int64]) int64 { return b.Left + b.Right })
	},

	"partitions": func(m *machine, r any) any { return "[" + m.eachPartition(r, inOrder) + "]" },
	"placement":  func(m *machine, r any) any { return m.eachPartition(r, inAnyOrder) },
	"sortedRuns": func(m *machine, r any) any { return m.eachPartition(r, inKeyOrder) },
	"order":      func(m *machine, r any) any { return inOrder(m.records(r)) },
	"keyOrder":   func(m *machine, r any) any { return inKeyOrder(m.records(r)) },
	"bag":        func(m *machine, r any) any { return inAnyOrder(m.records(r)) },
	"shape": func(m *machine, r any) any {
		m.records(r)
		return text("-")
	},
	"subset": func(m *machine, r any) any {
		whole := m.records(r)
		return isSubset(m.records(m.others[0]), whole, m.has("replace"))
	},
}

var numberWords = map[string]func(m *machine, r numbers) any{
	"Map":           func(_ *machine, r numbers) any { return r.Map(triple) },
	"TryMap":        func(m *machine, r numbers) any { return r.TryMap(try(m.poison(), triple)) },
	"FlatMap":       func(_ *machine, r numbers) any { return r.FlatMap(spreader()) },
	"TryFlatMap":    func(m *machine, r numbers) any { return r.TryFlatMap(try(m.poison(), spreader())) },
	"FlatMapSeq":    func(_ *machine, r numbers) any { return r.FlatMapSeq(seqSpreader()) },
	"Filter":        func(_ *machine, r numbers) any { return r.Filter(kept) },
	"TryFilter":     func(m *machine, r numbers) any { return r.TryFilter(try(m.poison(), kept)) },
	"MapToPair":     func(_ *machine, r numbers) any { return r.MapToPair(split) },
	"FlatMapToPair": func(_ *machine, r numbers) any { return r.FlatMapToPair(spreadPairs) },
	"KeyBy":         func(_ *machine, r numbers) any { return r.KeyBy(quarter) },
	"MapPartitions": func(_ *machine, r numbers) any { return r.MapPartitions(runningSums) },
	"Glom":          func(_ *machine, r numbers) any { return r.Glom() },
	"Pipe":          func(m *machine, r numbers) any { return r.Pipe(m.args) },
	"MapOrReject": func(m *machine, r numbers) any {
		accepted, rejected := r.MapOrReject(try(m.poison(), triple))
		must(rejected.Count(m.ctx))
		return accepted
	},
	"TryMapToPair": func(m *machine, r numbers) any {
		bad := m.poison()
		return r.TryMapToPair(func(n int64) (int64, int64, error) { return n / 10, n % 10, bad.check(n) })
	},
	"MapPartitionsToPair": func(_ *machine, r numbers) any {
		return r.MapPartitionsToPair(func(t *rdd.Task, in iter.Seq[int64], emit func(k, v int64)) error {
			for n := range in {
				emit(n, int64(t.Partition()))
			}
			return nil
		})
	},
	"counted": func(m *machine, r numbers) any {
		counter := m.counter()
		return r.MapPartitions(func(_ *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
			counter.Add(1)
			for n := range in {
				emit(n)
			}
			return nil
		})
	},
	"Define": func(m *machine, r numbers) any {
		parent := rdd.OneToOne(r)
		if m.has("narrow") {
			parent = rdd.Narrow(r, func(i int) []int { return slices.Compact([]int{i, 0}) })
		}
		return m.app.Define(rdd.Definition{Dependencies: []rdd.Dependency{parent}}, func(t *rdd.Task, emit func(int64)) error {
			for n := range parent.Read(t) {
				emit(n)
			}
			return nil
		})
	},

	"Cache":           func(_ *machine, r numbers) any { return r.Cache() },
	"Persist":         func(_ *machine, r numbers) any { return r.Persist(rdd.DiskOnly) },
	"Unpersist":       func(_ *machine, r numbers) any { r.Unpersist(); return r },
	"LocalCheckpoint": func(_ *machine, r numbers) any { return r.LocalCheckpoint() },
	"Checkpoint": func(m *machine, r numbers) any {
		must(0, m.app.SetCheckpointDir(m.t.TempDir()))
		return r.Checkpoint()
	},
	"SetName": func(_ *machine, r numbers) any { return r.SetName("named") },

	"Coalesce":        func(m *machine, r numbers) any { return r.Coalesce(m.int()) },
	"Repartition":     func(m *machine, r numbers) any { return r.Repartition(m.int()) },
	"Union":           func(m *machine, r numbers) any { return r.Union(m.numbers(0)) },
	"Cartesian":       func(m *machine, r numbers) any { return r.Cartesian(m.numbers(0)) },
	"Zip":             func(m *machine, r numbers) any { return r.Zip(m.numbers(0)) },
	"ZipWithIndex":    func(_ *machine, r numbers) any { return r.ZipWithIndex() },
	"ZipWithUniqueID": func(_ *machine, r numbers) any { return r.ZipWithUniqueID() },
	"ZipPartitions": func(m *machine, r numbers) any {
		return r.ZipPartitions(m.numbers(0), func(_ *rdd.Task, a, b iter.Seq[int64], emit func(pair)) error { return weigh(emit, a, b) })
	},
	"ZipPartitions3": func(m *machine, r numbers) any {
		return r.ZipPartitions3(m.numbers(0), m.numbers(1),
			func(_ *rdd.Task, a, b, c iter.Seq[int64], emit func(pair)) error { return weigh(emit, a, b, c) })
	},
	"ZipPartitions4": func(m *machine, r numbers) any {
		return r.ZipPartitions4(m.numbers(0), m.numbers(1), m.numbers(2),
			func(_ *rdd.Task, a, b, c, d iter.Seq[int64], emit func(pair)) error { return weigh(emit, a, b, c, d) })
	},
	"Distinct":     func(m *machine, r numbers) any { return r.Distinct(m.options()...) },
	"Intersection": func(m *machine, r numbers) any { return r.Intersection(m.numbers(0), m.options()...) },
	"Subtract":     func(m *machine, r numbers) any { return r.Subtract(m.numbers(0), m.options()...) },
	"GroupBy":      func(m *machine, r numbers) any { return r.GroupBy(quarter, m.options()...) },
	"SortBy":       func(m *machine, r numbers) any { return r.SortBy(rank, m.options()...) },
	"SortFunc":     func(m *machine, r numbers) any { return r.SortFunc(byRank, m.options()...) },
	"Sample":       func(m *machine, r numbers) any { return r.Sample(m.floats()[0], seed, m.options()...) },
	"RandomSplit": func(m *machine, r numbers) any {
		parts := r.RandomSplit(m.floats(), seed)
		return parts[0].Union(parts[1:]...)
	},

	"Collect":          func(m *machine, r numbers) any { return must(r.Collect(m.ctx)) },
	"CollectPartition": func(m *machine, r numbers) any { return must(r.CollectPartition(m.ctx, m.int())) },
	"NumPartitions":    func(m *machine, r numbers) any { return must(r.NumPartitions(m.ctx)) },
	"First":            func(m *machine, r numbers) any { return must(r.First(m.ctx)) },
	"IsEmpty":          func(m *machine, r numbers) any { return must(r.IsEmpty(m.ctx)) },
	"Take":             func(m *machine, r numbers) any { return must(r.Take(m.ctx, m.int())) },
	"TakeOrdered":      func(m *machine, r numbers) any { return must(r.TakeOrdered(m.ctx, m.int(), rank)) },
	"Top":              func(m *machine, r numbers) any { return must(r.Top(m.ctx, m.int(), rank)) },
	"Min":              func(m *machine, r numbers) any { return must(r.Min(m.ctx)) },
	"Max":              func(m *machine, r numbers) any { return must(r.Max(m.ctx)) },
	"Reduce":           func(m *machine, r numbers) any { return must(r.Reduce(m.ctx, rdd.Add)) },
	"TreeReduce":       func(m *machine, r numbers) any { return must(r.TreeReduce(m.ctx, rdd.Add, m.options()...)) },
	"Fold":             func(m *machine, r numbers) any { return must(r.Fold(m.ctx, m.long(0), rdd.Add)) },
	"Aggregate":        func(m *machine, r numbers) any { return must(r.Aggregate(m.ctx, 0, addSquare, rdd.Add)) },
	"TreeAggregate": func(m *machine, r numbers) any {
		return must(r.TreeAggregate(m.ctx, 0, addSquare, rdd.Add, m.options()...))
	},
	"CountByValue":   func(m *machine, r numbers) any { return unordered{must(r.CountByValue(m.ctx))} },
	"Sum":            func(m *machine, r numbers) any { return must(rdd.Sum(m.ctx, r)) },
	"HistogramOver":  func(m *machine, r numbers) any { return must(rdd.HistogramOver(m.ctx, r, m.floats())) },
	"SaveAsTextFile": func(m *machine, r numbers) any { return m.saved(r.SaveAsTextFile) },
	"All": func(m *machine, r numbers) any {
		var all []int64
		for n, err := range r.All(m.ctx) {
			all = append(all, must(n, err))
		}
		return all
	},
	"TakeSample": func(m *machine, r numbers) any {
		sample := must(r.TakeSample(m.ctx, m.int(), seed, m.options()...))
		if m.has("unchecked") {
			return sample
		}
		return tuple(len(sample), isSubset(sample, must(r.Collect(m.ctx)), m.has("replace")))
	},
	// The estimate is rounded to a multiple of the argument.
	"CountApproxDistinct": func(m *machine, r numbers) any {
		unit := m.long(0)
		return (must(r.CountApproxDistinct(m.ctx, 0.005)) + unit/2) / unit * unit
	},
	"Foreach": func(m *machine, r numbers) any {
		sum, factor := m.app.Counter("sum"), m.app.Broadcast(int64(3))
		err := r.Foreach(m.ctx, func(n int64) { sum.Add(factor.Value() * n) })
		return must(sum.Value(), err)
	},
	"TryForeach": func(m *machine, r numbers) any {
		sum, bad := m.app.Accumulator("sum", int64(0), rdd.Add), m.poison()
		err := r.TryForeach(m.ctx, func(n int64) error {
			sum.Add(3 * n)
			return bad.check(n)
		})
		return must(sum.Value(), err)
	},
	"ForeachPartition": func(m *machine, r numbers) any {
		sum := m.app.Counter("sum")
		err := r.ForeachPartition(m.ctx, func(_ *rdd.Task, in iter.Seq[int64]) error {
			return weigh(func(weight pair) { sum.Add(1_000_000 + weight.Value) }, in)
		})
		return must(sum.Value(), err)
	},
	"Stats":     func(m *machine, r numbers) any { return stats(m, r) },
	"Histogram": func(m *machine, r numbers) any { return histogram(m, r) },
	"Reals": func(m *machine, r numbers) any {
		eleven := 2.75
		if m.has("nan") {
			eleven = math.NaN()
		} else if m.has("inf") {
			eleven = math.Inf(1)
		}
		return r.Map(func(n int64) float64 {
			if n == 11 {
				return eleven
			}
			return float64(n) / 4
		})
	},
}

var pairWords = map[string]func(m *machine, p pairs) any{
	"Map":              func(_ *machine, p pairs) any { return p.Map(ofPair(triple)) },
	"TryMap":           func(m *machine, p pairs) any { return p.TryMap(tryPair(m.poison(), triple)) },
	"FlatMap":          func(_ *machine, p pairs) any { return p.FlatMap(ofPair(spreader())) },
	"TryFlatMap":       func(m *machine, p pairs) any { return p.TryFlatMap(tryPair(m.poison(), spreader())) },
	"FlatMapSeq":       func(_ *machine, p pairs) any { return p.FlatMapSeq(ofPair(seqSpreader())) },
	"Filter":           func(_ *machine, p pairs) any { return p.Filter(ofPair(kept)) },
	"TryFilter":        func(m *machine, p pairs) any { return p.TryFilter(tryPair(m.poison(), kept)) },
	"MapToPair":        func(_ *machine, p pairs) any { return p.MapToPair(swap) },
	"KeyBy":            func(_ *machine, p pairs) any { return p.KeyBy(ofPair(quarter)) },
	"Glom":             func(_ *machine, p pairs) any { return p.Glom() },
	"Pipe":             func(m *machine, p pairs) any { return p.Pipe(m.args) },
	"Keys":             func(_ *machine, p pairs) any { return p.Keys() },
	"Values":           func(_ *machine, p pairs) any { return p.Values() },
	"Pairs":            func(_ *machine, p pairs) any { return p.Pairs() },
	"MapValues":        func(_ *machine, p pairs) any { return p.MapValues(triple) },
	"TryMapValues":     func(m *machine, p pairs) any { return p.TryMapValues(try(m.poison(), triple)) },
	"MapValuesWithKey": func(_ *machine, p pairs) any { return p.MapValuesWithKey(number) },
	"FlatMapValues":    func(_ *machine, p pairs) any { return p.FlatMapValues(spreader()) },
	"MapOrReject": func(m *machine, p pairs) any {
		accepted, rejected := p.MapOrReject(tryPair(m.poison(), triple))
		must(rejected.Count(m.ctx))
		return accepted
	},
	"TryMapToPair": func(m *machine, p pairs) any {
		bad := m.poison()
		return p.TryMapToPair(func(k, v int64) (int64, int64, error) { return v, k, bad.check(number(k, v)) })
	},
	"FlatMapToPair": func(_ *machine, p pairs) any {
		return p.FlatMapToPair(func(k, v int64, emit func(k, v int64)) { spreadPairs(number(k, v), emit) })
	},
	"MapPartitions": func(_ *machine, p pairs) any {
		return p.MapPartitions(func(t *rdd.Task, in iter.Seq[pair], emit func(int64)) error {
			return runningSums(t, numbersOf(in), emit)
		})
	},
	"MapPartitionsToPair": func(m *machine, p pairs) any {
		return p.MapPartitionsToPair(func(t *rdd.Task, in iter.Seq2[int64, int64], emit func(k, v int64)) error {
			for k, v := range in {
				emit(k, v+int64(t.Partition()))
			}
			return nil
		}, m.options()...)
	},
	"counted": func(m *machine, p pairs) any {
		counter := m.counter()
		return p.MapPartitionsToPair(func(_ *rdd.Task, in iter.Seq2[int64, int64], emit func(k, v int64)) error {
			counter.Add(1)
			for k, v := range in {
				emit(k, v)
			}
			return nil
		}, rdd.KeepPartitioner())
	},
	"Define": func(m *machine, p pairs) any {
		parent := rdd.Shuffled(p, m.partitioner())
		definition := rdd.Definition{Dependencies: []rdd.Dependency{parent}, Partitioner: m.partitioner()}
		return m.app.Define(definition, func(t *rdd.Task, emit func(pair)) error {
			for record := range parent.Read(t) {
				emit(record)
			}
			return nil
		})
	},

	"Cache":           func(_ *machine, p pairs) any { return p.Cache() },
	"Persist":         func(_ *machine, p pairs) any { return p.Persist(rdd.DiskOnly) },
	"Unpersist":       func(_ *machine, p pairs) any { p.Unpersist(); return p },
	"LocalCheckpoint": func(_ *machine, p pairs) any { return p.LocalCheckpoint() },
	"Checkpoint": func(m *machine, p pairs) any {
		must(0, m.app.SetCheckpointDir(m.t.TempDir()))
		return p.Checkpoint()
	},
	"SetName": func(_ *machine, p pairs) any { return p.SetName("named") },

	"Coalesce":        func(m *machine, p pairs) any { return p.Coalesce(m.int()) },
	"Repartition":     func(m *machine, p pairs) any { return p.Repartition(m.int()) },
	"Union":           func(m *machine, p pairs) any { return p.Union(m.pairs(0)) },
	"Cartesian":       func(m *machine, p pairs) any { return p.Cartesian(m.numbers(0)) },
	"Zip":             func(m *machine, p pairs) any { return p.Zip(m.numbers(0)) },
	"ZipWithIndex":    func(_ *machine, p pairs) any { return p.ZipWithIndex() },
	"ZipWithUniqueID": func(_ *machine, p pairs) any { return p.ZipWithUniqueID() },
	"ZipPartitions": func(m *machine, p pairs) any {
		return p.ZipPartitions(m.numbers(0),
			func(_ *rdd.Task, a iter.Seq[pair], b iter.Seq[int64], emit func(pair)) error {
				return weigh(emit, numbersOf(a), b)
			}, m.options()...)
	},
	"ZipPartitions3": func(m *machine, p pairs) any {
		return p.ZipPartitions3(m.numbers(0), m.numbers(1),
			func(_ *rdd.Task, a iter.Seq[pair], b, c iter.Seq[int64], emit func(pair)) error {
				return weigh(emit, numbersOf(a), b, c)
			})
	},
	"ZipPartitions4": func(m *machine, p pairs) any {
		return p.ZipPartitions4(m.numbers(0), m.numbers(1), m.numbers(2),
			func(_ *rdd.Task, a iter.Seq[pair], b, c, d iter.Seq[int64], emit func(pair)) error {
				return weigh(emit, numbersOf(a), b, c, d)
			})
	},
	"Distinct":     func(m *machine, p pairs) any { return p.Distinct(m.options()...) },
	"Intersection": func(m *machine, p pairs) any { return p.Intersection(m.pairs(0), m.options()...) },
	"Subtract":     func(m *machine, p pairs) any { return p.Subtract(m.pairs(0), m.options()...) },

	"PartitionBy": func(m *machine, p pairs) any { return p.PartitionBy(m.partitioner()) },
	"RangePartitioner": func(m *machine, p pairs) any {
		return p.PartitionBy(must(rdd.RangePartitioner(m.ctx, p, m.int(), m.options()...)))
	},
	"GroupBy":        func(m *machine, p pairs) any { return p.GroupBy(ofPair(quarter), m.options()...) },
	"GroupByKey":     func(m *machine, p pairs) any { return p.GroupByKey(m.options()...) },
	"ReduceByKey":    func(m *machine, p pairs) any { return p.ReduceByKey(rdd.Add, m.options()...) },
	"FoldByKey":      func(m *machine, p pairs) any { return p.FoldByKey(0, rdd.Add, m.options()...) },
	"AggregateByKey": func(m *machine, p pairs) any { return p.AggregateByKey(0, addSquare, rdd.Add, m.options()...) },
	"CombineByKey": func(m *machine, p pairs) any {
		return p.CombineByKey(func(v int64) int64 { return v + 1000 }, func(sum, v int64) int64 { return sum + v + 1000 }, rdd.Add, m.options()...)
	},
	"CountApproxDistinctByKey": func(m *machine, p pairs) any { return p.CountApproxDistinctByKey(0.01, m.options()...) },
	"MapGroups":                func(_ *machine, p pairs) any { return p.MapGroups(groupSummer()) },
	"MapSortedGroups":          func(_ *machine, p pairs) any { return p.MapSortedGroups(rank, groupSummer()) },

	"Join":           func(m *machine, p pairs) any { return p.Join(m.pairs(0), m.options()...) },
	"LeftOuterJoin":  func(m *machine, p pairs) any { return p.LeftOuterJoin(m.pairs(0), m.options()...) },
	"RightOuterJoin": func(m *machine, p pairs) any { return p.RightOuterJoin(m.pairs(0), m.options()...) },
	"FullOuterJoin":  func(m *machine, p pairs) any { return p.FullOuterJoin(m.pairs(0), m.options()...) },
	"JoinWith": func(m *machine, p pairs) any {
		return p.JoinWith(m.pairs(0), func(_, v, w int64) int64 { return v + w })
	},
	"BroadcastJoin":          func(m *machine, p pairs) any { return p.BroadcastJoin(m.pairs(0)) },
	"BroadcastLeftOuterJoin": func(m *machine, p pairs) any { return p.BroadcastLeftOuterJoin(m.pairs(0)) },
	"SubtractByKey":          func(m *machine, p pairs) any { return p.SubtractByKey(m.pairs(0), m.options()...) },
	"Cogroup":                func(m *machine, p pairs) any { return p.Cogroup(m.pairs(0), m.options()...) },
	"Cogroup3":               func(m *machine, p pairs) any { return p.Cogroup3(m.pairs(0), m.pairs(1)) },
	"Cogroup4":               func(m *machine, p pairs) any { return p.Cogroup4(m.pairs(0), m.pairs(1), m.pairs(2)) },

	"SortBy":        func(m *machine, p pairs) any { return p.SortBy(ofPair(rank), m.options()...) },
	"SortByKey":     func(m *machine, p pairs) any { return p.SortByKey(m.options()...) },
	"SortByKeyFunc": func(m *machine, p pairs) any { return p.SortByKeyFunc(byRemainder, m.options()...) },
	"FilterByRange": func(m *machine, p pairs) any { return p.FilterByRange(m.long(0), m.long(1)) },
	"SortFunc": func(m *machine, p pairs) any {
		return p.SortFunc(func(a, b pair) int { return byRank(number(a.Key, a.Value), number(b.Key, b.Value)) }, m.options()...)
	},
	"RepartitionAndSortWithinPartitions": func(m *machine, p pairs) any {
		return p.RepartitionAndSortWithinPartitions(m.partitioner(), m.flags()...)
	},
	"RepartitionAndSortWithinPartitionsFunc": func(m *machine, p pairs) any {
		return p.RepartitionAndSortWithinPartitionsFunc(m.partitioner(), byRemainder, m.flags()...)
	},

	"Sample":           func(m *machine, p pairs) any { return p.Sample(m.floats()[0], seed, m.options()...) },
	"SampleByKey":      func(m *machine, p pairs) any { return p.SampleByKey(m.fraction(), seed, m.options()...) },
	"SampleByKeyExact": func(m *machine, p pairs) any { return p.SampleByKeyExact(m.fraction(), seed, m.options()...) },
	"RandomSplit": func(m *machine, p pairs) any {
		parts := p.RandomSplit(m.floats(), seed)
		return parts[0].Union(parts[1:]...)
	},

	"Min":            func(m *machine, p pairs) any { return must(p.Min(m.ctx)) },
	"Max":            func(m *machine, p pairs) any { return must(p.Max(m.ctx)) },
	"CountByValue":   func(m *machine, p pairs) any { return unordered{must(p.CountByValue(m.ctx))} },
	"CountByKey":     func(m *machine, p pairs) any { return unordered{must(p.CountByKey(m.ctx))} },
	"Lookup":         func(m *machine, p pairs) any { return unordered{must(p.Lookup(m.ctx, m.long(0)))} },
	"CollectAsMap":   func(m *machine, p pairs) any { return unordered{must(rdd.CollectAsMap(m.ctx, p))} },
	"SaveAsTextFile": func(m *machine, p pairs) any { return m.saved(p.SaveAsTextFile) },
}

func (w word) fraction() func(int64) float64 {
	fraction := w.floats()[0]
	return func(int64) float64 { return fraction }
}

func (w word) paths() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(w.args), func(arg string) bool { return !strings.Contains(arg, "/") }), ",")
}

func (m *machine) counter() rdd.Accumulator[int64] {
	m.computed = new(m.app.Counter("partitions"))
	return *m.computed
}

// saved returns the name and content of each file that save writes.
func (m *machine) saved(save func(context.Context, string, ...rdd.Option) error) any {
	dir := filepath.Join(m.t.TempDir(), "out")
	must(0, save(m.ctx, dir))
	if m.has("twice") {
		must(0, save(m.ctx, dir))
	}
	files := map[string]string{}
	for _, file := range must(os.ReadDir(dir)) {
		files[file.Name()] = string(must(os.ReadFile(filepath.Join(dir, file.Name()))))
	}
	return unordered{files}
}

func stats[N rdd.Number](m *machine, r rdd.RDD[N]) any {
	s := must(rdd.Stats(m.ctx, r))
	return tuple(s.Count, s.Mean, s.Min, s.Max, s.Variance(), s.Stdev(), s.SampleVariance(), s.SampleStdev())
}

func histogram[N rdd.Number](m *machine, r rdd.RDD[N]) any {
	edges, counts, err := rdd.Histogram(m.ctx, r, m.int())
	return tuple(edges, must(counts, err))
}
