package recovery_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

// shuffles are ways to shuffle distinct numbers whose order, in other engines, differs between runs.
var shuffles = map[string]func(rdd.RDD[int64]) rdd.RDD[int64]{
	"Repartition": func(r rdd.RDD[int64]) rdd.RDD[int64] { return r.Repartition(7) },
	"ReduceByKey": func(r rdd.RDD[int64]) rdd.RDD[int64] {
		return r.MapToPair(func(id int64) (int64, int64) { return id, 1 }).ReduceByKey(rdd.Add[int64], rdd.Partitions(7)).Keys()
	},
}

// SPARK-23207, SPARK-23243.
func TestRepartitionAfterShuffleDealsAlikeOnRetry(t *testing.T) {
	for name, shuffle := range shuffles {
		t.Run(name, func(t *testing.T) {
			const n = 1_000_000
			c, dealers := start(t, 2), fault.NewGate(t, nil)
			dealt := fault.Before(shuffle(c.ids(n, 8)), dealers).Repartition(9)
			got := collect(c, fault.Before(dealt, c.killer(4, dealers)))
			wantEachOnce(t, got, n)
			wantRecomputed(t, dealers)
			if !slices.Equal(got, collect(c, shuffle(c.ids(n, 8)).Repartition(9))) {
				t.Error("the order differs from that of a run without a fault")
			}
		})
	}
}

// SPARK-3356, SPARK-12662.
func TestOrderAfterShuffleIsTheSameEveryTime(t *testing.T) {
	for name, shuffle := range shuffles {
		t.Run(name, func(t *testing.T) {
			const n = 30_000
			c := start(t, 3)
			maps := fault.NewGate(t, func(fault.Visit) error {
				time.Sleep(rand.N(10 * time.Millisecond))
				return nil
			})
			// A peer that stalls answers fetches after those that were asked later.
			stall := fault.NewGate(t, func(fault.Visit) error {
				visits := maps.Visits()
				peer := visits[rand.N(len(visits))].Executor
				peer.Freeze()
				time.AfterFunc(rand.N(10*time.Millisecond), func() { peer.Thaw() })
				return nil
			})
			shuffled := fault.Before(shuffle(fault.Before(c.ids(n, 8), maps)), stall)
			parts, numbered := shuffled.RandomSplit([]float64{1, 2}, 42), shuffled.ZipWithIndex()
			third, before := collect(c, parts[0]), collect(c, numbered)
			c.replace(maps.Visits()[0].Executor)
			wantEachOnce(t, append(third, collect(c, parts[1])...), n)
			if !slices.Equal(before, collect(c, numbered)) {
				t.Error("two evaluations of ZipWithIndex differ")
			}
			wantRecomputed(t, maps)
		})
	}
}

// BEAM-6652: the encoding of a map must not follow its order of iteration.
func TestRecordsWithMapsAreEqualAcrossProcesses(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	distinct := fault.Before(c.ids(600, 6), maps).Map(func(id int64) map[string]int64 {
		m := map[string]int64{}
		for _, i := range rand.Perm(20) {
			m[fmt.Sprint("field", i)] = id % 10
		}
		return m
	}).Distinct(rdd.Partitions(8))
	groups := distinct.Map(func(m map[string]int64) int64 { return m["field0"] })
	wantEachOnce(t, collect(c, fault.Before(groups, c.killer(3, maps))), 10)
	wantRecomputed(t, maps)
}

type place struct {
	City string
	Zone int32
}

// dask/dask#1850: a hash seeded per process sends one key to several reducers.
func TestKeysHashAlikeInEveryProcess(t *testing.T) {
	cities := []string{"Lyon", "Oslo", "Quito", "Kyoto", "Accra", "Perth"}
	t.Run("string", func(t *testing.T) {
		wantPlacement(t, func(i int64) string { return cities[i] }, []int{4, 0, 10, 5, 3, 7})
	})
	t.Run("struct", func(t *testing.T) {
		wantPlacement(t, func(i int64) place { return place{cities[i], int32(i)} }, []int{8, 7, 0, 8, 8, 9})
	})
}

// wantPlacement counts each key in every map task, and checks which of 11 partitions has its one row.
func wantPlacement[K comparable](t *testing.T, key func(int64) K, want []int) {
	type row struct {
		Key       K
		Count     int64
		Partition int
	}
	const each = 90
	c, maps, keys := start(t, 3), fault.NewGate(t, nil), len(want)
	counts := fault.Before(c.ids(each*keys, 9), maps).
		MapToPair(func(id int64) (K, int64) { return key(id % int64(keys)), 1 }).
		ReduceByKey(rdd.Add[int64], rdd.Partitions(11)).
		MapPartitions(func(task *rdd.Task, in iter.Seq[rdd.Pair[K, int64]], emit func(row)) error {
			for p := range in {
				emit(row{p.Key, p.Value, task.Partition()})
			}
			return nil
		})
	collect(c, counts)
	c.replace(maps.Visits()[0].Executor)
	rows := collect(c, counts)
	for i, partition := range want {
		if want := (row{key(int64(i)), each, partition}); len(rows) != keys || !slices.Contains(rows, want) {
			t.Errorf("got %v, want %d rows with %v", rows, keys, want)
		}
	}
	wantRecomputed(t, maps)
}

func TestOnlyWhatWasLostIsRecomputed(t *testing.T) {
	for name, keep := range map[string]func(rdd.RDD[int64]) rdd.RDD[int64]{
		"map outputs":       func(r rdd.RDD[int64]) rdd.RDD[int64] { return r.Repartition(5) },
		"cached partitions": func(r rdd.RDD[int64]) rdd.RDD[int64] { return r.Cache() },
		"on disk":           func(r rdd.RDD[int64]) rdd.RDD[int64] { return r.Persist(rdd.DiskOnly) },
	} {
		t.Run(name, func(t *testing.T) {
			const n = 12_000
			c, source := start(t, 3), fault.NewGate(t, nil)
			kept := keep(fault.Before(c.ids(n, 12), source))
			before, victim := collect(c, kept), c.executors[0]
			c.replace(victim)
			for range 2 {
				if !slices.Equal(before, collect(c, kept)) {
					t.Error("the records have changed")
				}
			}
			wantOnlyRecomputed(t, source, victim)
		})
	}
}

// wantOnlyRecomputed checks that each partition that victim had was computed once more, and no other.
func wantOnlyRecomputed(t *testing.T, g *fault.Gate, victim fault.Executor) {
	t.Helper()
	var lost []int
	for _, v := range g.Visits() {
		if v.Executor.PID == victim.PID {
			lost = append(lost, v.Partition)
		}
	}
	if slices.Sort(lost); len(lost) == 0 || !slices.Equal(g.Repeated(), lost) {
		t.Errorf("recomputed partitions %v, but the executor had %v", g.Repeated(), lost)
	}
}

func TestLossInTheMiddleOfAJobKeepsFinishedResults(t *testing.T) {
	const n = 12_000
	c, maps := start(t, 2), fault.NewGate(t, nil)
	reducers := c.killer(8, maps)
	wantEachOnce(t, collect(c, fault.Before(fault.Before(c.ids(n, 8), maps).Repartition(12), reducers)), n)
	wantOnlyRecomputed(t, maps, maps.Visits()[0].Executor)
	finished := 0
	for _, v := range reducers.Visits()[:8] {
		if reducers.Count(v.Partition) == 1 {
			finished++
		}
	}
	if finished < 7 {
		t.Errorf("7 reducers had finished, but only %d were kept", finished)
	}
}

func TestLosingEveryExecutorRebuildsTheWholeLineage(t *testing.T) {
	const n = 12_000
	c, source := start(t, 2), fault.NewGate(t, nil)
	deep := fault.Before(c.ids(n, 4), source)
	for i := range 6 { // more stages than any of them has attempts
		deep = deep.Repartition(3 + i).Cache()
	}
	before := collect(c, deep)
	for _, e := range c.executors {
		c.kill(e)
	}
	if !slices.Equal(before, collect(c, deep)) {
		t.Error("the records have changed")
	}
	if got := source.Repeated(); !slices.Equal(got, []int{0, 1, 2, 3}) {
		t.Errorf("recomputed partitions %v of the source, want each once", got)
	}
}

func TestFrozenExecutorIsNoticedByHeartbeat(t *testing.T) {
	const n = 12_000
	c, maps := start(t, 2, impatient), fault.NewGate(t, nil)
	victim := c.executors[0]
	// The other executor's task is left waiting for a fetch that will never be answered.
	freezer := fault.NewGate(t, func(v fault.Visit) error {
		if v.Number == 2 && !victim.Freeze() {
			t.Error("the executor was not there to freeze")
		}
		return nil
	})
	wantEachOnce(t, collect(c, fault.Before(fault.Before(c.ids(n, 8), maps).Repartition(8), freezer)), n)
	wantRecomputed(t, maps)
	fault.Await(t, "the frozen process has been ended", victim.Gone)
}
