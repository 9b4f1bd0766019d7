package memory_test

import (
	"cmp"
	"iter"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/iskra-engine/iskra/rdd"
)

var two = rdd.Partitions(2)

// A shape is a kind of data whose keys and values are of type T.
type shape[T cmp.Ordered] struct {
	records    int64
	key, value func(int64) T
	digest     func(T) uint64
	heavy      bool // one key has half the records
}

// keyOf gives most keys two records, far apart.
func keyOf(i, records int64, heavy bool) int64 {
	if heavy && i%2 == 0 {
		return 7
	}
	return int64(chain(uint64(i%(records/2)), 1) % uint64(8*records))
}

func (s shape[T]) pairs(app *rdd.App) rdd.PairRDD[T, T] {
	key, value, records, heavy := s.key, s.value, s.records, s.heavy
	return app.Range(0, records, rdd.Partitions(3)).MapToPair(func(i int64) (T, T) { return key(keyOf(i, records, heavy)), value(i) })
}

// others has a few records of the heavy key, and keys that pairs lacks.
func (s shape[T]) others(app *rdd.App) rdd.PairRDD[T, T] {
	key, value, records := s.key, s.value, s.records
	return app.Range(0, records/4, two).MapToPair(func(i int64) (T, T) {
		return key(keyOf(3*i+1, 2*records, i < 4)), value(-i)
	})
}

func (s shape[T]) operations(app *rdd.App) map[string]rdd.RDD[uint64] {
	left, right, digest := s.pairs(app), s.others(app), s.digest
	pair := func(k, v T) uint64 { return chain(digest(k), digest(v)) }
	all := func(k T, values []T) uint64 {
		sum := digest(k)
		for _, v := range values {
			sum = chain(sum, digest(v))
		}
		return sum
	}
	stream := func(k T, values iter.Seq[T], emit func(uint64)) error {
		sum := digest(k)
		for v := range values {
			sum = chain(sum, digest(v))
		}
		emit(sum)
		return nil
	}
	maybe := func(m rdd.Maybe[T]) uint64 {
		if !m.OK {
			return 1
		}
		return digest(m.Value)
	}
	outer := func(k T, l, r rdd.Maybe[T]) uint64 { return chain(chain(digest(k), maybe(l)), maybe(r)) }
	some := func(v T) rdd.Maybe[T] { return rdd.Maybe[T]{Value: v, OK: true} }
	inner := func(k T, b rdd.Both[T, T]) uint64 { return outer(k, some(b.Left), some(b.Right)) }
	one := rdd.HashPartitioner(1)
	operations := map[string]rdd.RDD[uint64]{
		"sort within":     left.RepartitionAndSortWithinPartitions(one, rdd.Descending()).Map(pair),
		"sort by func":    left.RepartitionAndSortWithinPartitionsFunc(one, func(a, b T) int { return cmp.Compare(a, b) }).Map(pair),
		"reduceByKey":     left.ReduceByKey(func(_, last T) T { return last }, two).Map(pair),
		"narrow reduce":   left.PartitionBy(one).ReduceByKey(func(first, _ T) T { return first }).Map(pair),
		"distinct":        left.Keys().Union(left.Keys()).Distinct(two).Map(digest),
		"subtractByKey":   left.SubtractByKey(right.Filter(func(_, v T) bool { return digest(v)%64 == 0 }), two).Map(pair),
		"subtract":        right.Keys().Subtract(left.Keys(), two).Map(digest),
		"intersection":    left.Keys().Intersection(right.Keys(), two).Map(digest),
		"mapGroups":       left.MapGroups(stream, two).Values(),
		"mapSortedGroups": left.MapSortedGroups(func(v T) uint64 { return digest(v) % 1000 }, stream, two).Values(),
		"join":            left.Join(right, two).Map(inner),
		"mirrored join":   right.Join(left, two).Map(inner),
		"left join": left.LeftOuterJoin(right, two).
			Map(func(k T, b rdd.Both[T, rdd.Maybe[T]]) uint64 { return outer(k, some(b.Left), b.Right) }),
		"right join": right.Filter(func(_, v T) bool { return digest(v)%64 == 0 }).RightOuterJoin(left, two).
			Map(func(k T, b rdd.Both[rdd.Maybe[T], T]) uint64 { return outer(k, b.Left, some(b.Right)) }),
		"full join": left.FullOuterJoin(right, two).
			Map(func(k T, b rdd.Both[rdd.Maybe[T], rdd.Maybe[T]]) uint64 { return outer(k, b.Left, b.Right) }),
	}
	inOrder := func(pairs rdd.PairRDD[T, T]) rdd.PairRDD[T, T] {
		return pairs.SubtractByKey(pairs.Filter(func(T, T) bool { return false }), two)
	}
	operations["aligned join"] = inOrder(left).Join(inOrder(right)).Map(inner)
	if s.heavy {
		// Only a key's own range of a sort can outgrow memory at this size, and it all combines into one entry.
		operations["sortByKey"] = left.Union(left).SortByKey(two).Map(pair)
		delete(operations, "reduceByKey")
		delete(operations, "narrow reduce")
		delete(operations, "distinct")
		return operations
	}
	operations["groupByKey"] = left.GroupByKey(two).Map(all)
	operations["cogroup"] = left.Cogroup(right, two).Map(func(k T, b rdd.Both[[]T, []T]) uint64 { return chain(all(k, b.Left), all(k, b.Right)) })
	operations["cartesian"] = app.Range(0, 3, rdd.Partitions(1)).Cartesian(left.Values().Union(left.Keys()).Coalesce(1)).
		Map(func(b rdd.Both[int64, T]) uint64 { return chain(uint64(b.Left), digest(b.Right)) })
	return operations
}

// compare runs the named operations, or all, with too little memory and with plenty.
func (s shape[T]) compare(t *testing.T, master string, names ...string) {
	starved, reference := s.operations(on(t, master, tiny)), s.operations(on(t, "local[2]", ample))
	for name, digests := range starved {
		if names != nil && !slices.Contains(names, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			want, spilledWithPlenty := summarize(t, reference[name])
			got, spilled := summarize(t, digests)
			if !slices.Equal(got, want) || want[0].Records == 0 {
				t.Errorf("got %v, and with ample memory %v", got, want)
			}
			if spilled == 0 || spilledWithPlenty != 0 {
				t.Errorf("spilled %d bytes, and with ample memory %d", spilled, spilledWithPlenty)
			}
		})
	}
}

func numbers(heavy bool) shape[uint64] {
	return shape[uint64]{
		records: 600_000, heavy: heavy, key: func(n int64) uint64 { return unmix(crowded(n)) },
		value: func(i int64) uint64 { return chain(uint64(i), 2) }, digest: func(x uint64) uint64 { return x },
	}
}

func texts(heavy bool) shape[string] {
	return shape[string]{
		records: 40_000, heavy: heavy, key: func(n int64) string { return stringWithHash(crowded(n), 0) },
		value:  func(i int64) string { return strings.Repeat(strconv.FormatInt(i, 36), 20+int(chain(uint64(i), 3)%150)) },
		digest: func(s string) uint64 { return xxh3.HashString(s) },
	}
}

func TestSpillingChangesNoOutput(t *testing.T) {
	// Operations on keys alone are left to the numbers, since the texts' bulk is in their values.
	onValues := []string{
		"sort within", "sort by func", "sortByKey", "reduceByKey", "narrow reduce", "subtractByKey", "mapGroups", "mapSortedGroups",
		"groupByKey", "cogroup", "cartesian", "join", "mirrored join", "left join", "right join", "full join", "aligned join",
	}
	t.Run("numbers", func(t *testing.T) {
		numbers(false).compare(t, "local[2]", "sort within", "reduceByKey", "distinct", "subtract", "intersection", "groupByKey", "join", "cartesian")
	})
	t.Run("numbers with a heavy key", func(t *testing.T) {
		numbers(true).compare(t, "local[2]", "sortByKey", "subtract", "intersection", "mapGroups", "full join")
	})
	t.Run("texts", func(t *testing.T) { texts(false).compare(t, "local[2]", onValues...) })
	t.Run("texts with a heavy key", func(t *testing.T) { texts(true).compare(t, "local[2]", onValues...) })
	t.Run("on a cluster", func(t *testing.T) { texts(true).compare(t, smallCluster, "sortByKey", "mapSortedGroups", "full join") })
}

func TestMapOutputSpills(t *testing.T) {
	sorted := func(app *rdd.App) ([]summary, int64) {
		spilled := app.Counter("spilled")
		s := texts(false)
		s.records *= 2
		parts, _ := summarize(t, s.pairs(app).Values().
			MapPartitions(func(task *rdd.Task, in iter.Seq[string], emit func(string)) error {
				for text := range in {
					emit(text)
				}
				spilled.Add(task.Memory().Spilled)
				return nil
			}).
			SortBy(func(text string) string { return text }, rdd.Partitions(5)).Map(s.digest))
		return parts, spilled.Value()
	}
	want, _ := sorted(on(t, "local[2]", ample))
	for _, master := range []string{"local[2]", smallCluster} {
		if got, spilled := sorted(on(t, master, tiny)); !slices.Equal(got, want) || spilled == 0 {
			t.Errorf("%s: got %v after spilling %d bytes, want %v", master, got, spilled, want)
		}
	}
}

func TestSpilledRunsAreNotKeptOpen(t *testing.T) {
	dir := t.TempDir()
	open := func() int { return len(must(os.ReadDir("/dev/fd"))) }
	// A working set of 3 MiB merges six runs at once, and this makes dozens.
	sorted := on(t, "local[1]", small, rdd.Conf{"spark.local.dir": dir}).Range(0, 12_000).
		MapToPair(func(i int64) (int64, [512]int64) { return -i, [512]int64{} }).RepartitionAndSortWithinPartitions(rdd.HashPartitioner(1))
	before := open()
	during := must(sorted.Keys().Map(func(int64) [2]int {
		files := countFiles(dir)
		return [2]int{files, open()}
	}).First(t.Context()))
	if during[0] < 4 || during[1] > before+2 {
		t.Errorf("with %d files spilled, the open files went from %d to %d", during[0], before, during[1])
	}
}

// SPARK-2043: merging spills missed keys whose hashes collided.
func TestCollidingKeysStayApart(t *testing.T) {
	const keys, copies = 1000, 3
	app := on(t, "local[2]", tiny)
	key := func(n int64) string { return stringWithHash(crowded(n%4), uint32(n)) }
	value := func(i int64) string { return strings.Repeat(strconv.FormatInt(i+10_000, 10), 1000) }
	left := app.Range(0, copies*keys, rdd.Partitions(copies)).MapToPair(func(i int64) (string, string) { return key(i % keys), value(i) })
	number := func(k string) int64 { return int64(k[8]) | int64(k[9])<<8 }

	check := func(name string, rows int64, wrong rdd.RDD[uint64]) {
		if parts, spilled := summarize(t, wrong); parts[0] != (summary{Records: rows}) || spilled == 0 {
			t.Errorf("%s: got %v after spilling %d bytes, want %d rows that are all right", name, parts, spilled, rows)
		}
	}
	one := rdd.Partitions(1)
	check("reduceByKey", keys, left.ReduceByKey(func(a, b string) string { return a + b[:5] }, one).Map(func(k, v string) uint64 {
		n := number(k)
		return uint64(strings.Compare(v, value(n)+value(n + keys)[:5]+value(n + 2*keys)[:5]))
	}))
	right := app.Range(0, keys, two).MapToPair(func(n int64) (string, int64) { return key(n), n })
	check("join", copies*keys, left.Join(right, one).Map(func(k string, b rdd.Both[string, int64]) uint64 {
		return uint64(number(k)^b.Right) | uint64((must(strconv.ParseInt(b.Left[:5], 10, 64))%keys)^b.Right)
	}))
}

// SPARK-26021: binary comparison told 0.0 from -0.0, and one NaN from another.
func TestZerosAndNaNsGroupWhenSpilled(t *testing.T) {
	const records = 40_000
	type boxed struct {
		Tag int8
		X   float64
	}
	app := on(t, "local[2]", tiny)
	floats := app.Range(0, records, two).MapToPair(func(i int64) (float64, string) {
		return []float64{0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(0xfff8000000000123)}[i%4], strings.Repeat("x", 300)
	})
	sameCounts(t, floats, app.Parallelize([]rdd.Pair[float64, int]{{Key: 0}, {Key: math.NaN()}}), records)
	sameCounts(t, floats.MapToPair(func(x float64, v string) (boxed, string) { return boxed{1, x}, v }),
		app.Parallelize([]rdd.Pair[boxed, int]{{Key: boxed{1, 0}}, {Key: boxed{1, math.NaN()}}}), records)
}

func sameCounts[K any](t *testing.T, pairs rdd.PairRDD[K, string], keys rdd.RDD[rdd.Pair[K, int]], records int64) {
	one := rdd.Partitions(1)
	groups, spilled := summarize(t, pairs.MapGroups(func(_ K, values iter.Seq[string], emit func(uint64)) error {
		missing := records / 2
		for range values {
			missing--
		}
		emit(uint64(missing))
		return nil
	}, one).Values())
	if groups[0] != (summary{Records: 2}) || spilled == 0 {
		t.Errorf("got %v after spilling %d bytes, want two groups of half the records each", groups, spilled)
	}
	rows, spilled := summarize(t, pairs.Join(rdd.AsPairs(keys), one).Map(func(K, rdd.Both[string, int]) uint64 { return 0 }))
	if rows[0].Records != records || spilled == 0 {
		t.Errorf("the join has %d rows after spilling %d bytes, want %d", rows[0].Records, spilled, records)
	}
}

func TestManyTasksShareTheLeastMemory(t *testing.T) {
	joined := func(app *rdd.App) []summary {
		s, many := numbers(true), rdd.Partitions(16)
		s.key = func(n int64) uint64 { return uint64(n) }
		pairs := s.pairs(app).Repartition(16).Persist(rdd.MemoryAndDisk)
		parts, _ := summarize(t, pairs.Join(pairs.ReduceByKey(rdd.Add, many), many).SortByKey(many).
			Map(func(k uint64, b rdd.Both[uint64, uint64]) uint64 { return chain(chain(k, b.Left), b.Right) }))
		return parts
	}
	if got, want := joined(on(t, "local[16]", small)), joined(on(t, "local[2]", ample)); !slices.Equal(got, want) {
		t.Errorf("got %v, and with ample memory %v", got, want)
	}
}
