package memory_test

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/harness"
)

// computations counts in local mode, where an accumulator would hide a partition that is computed again.
var computations atomic.Int64

// bulk has partitions of the given size, and counts how often one is computed.
func bulk(app *rdd.App, partitions, bytesEach int64) rdd.RDD[int64] {
	each := bytesEach / 8
	return app.Range(0, partitions*each, rdd.Partitions(int(partitions))).Map(func(i int64) int64 {
		if i%each == 0 {
			computations.Add(1)
		}
		return i
	})
}

// pass checks that r holds 0, 1, ... and returns how many partitions had to be computed.
func pass(t *testing.T, r rdd.RDD[int64]) int64 {
	t.Helper()
	before := computations.Load()
	got := must(r.Aggregate(t.Context(), [2]int64{},
		func(a [2]int64, i int64) [2]int64 { return [2]int64{a[0] + 1, a[1] + i} },
		func(a, b [2]int64) [2]int64 { return [2]int64{a[0] + b[0], a[1] + b[1]} }))
	if n := got[0]; n == 0 || got[1] != n*(n-1)/2 {
		t.Fatalf("%d records sum to %d", n, got[1])
	}
	return computations.Load() - before
}

// dask/dask#3674: changing a result in place altered the stored data.
func TestNothingChangesACachedPartition(t *testing.T) {
	harness.Each(t, func(t *testing.T, app *rdd.App) {
		for level := rdd.NotPersisted; level <= rdd.MemoryAndDiskSer2; level++ {
			rows := app.Range(0, 100, two).MapToPair(func(i int64) (int64, []int64) { return i % 3, []int64{i, 1} }).Persist(level)
			if got := rows.StorageLevel(); got != level {
				t.Errorf("persisted at %v, and the level is %v", level, got)
			}
			for range 2 { // as the cache is filled, and as it is read
				must(rows.ReduceByKey(func(a, b []int64) []int64 {
					a[0] += b[0]
					return a
				}).Collect(t.Context()))
				for i, row := range must(rows.Collect(t.Context())) {
					if !slices.Equal(row.Value, []int64{int64(i), 1}) {
						t.Fatalf("%v: row %d is %v", level, i, row.Value)
					}
					row.Value[1] = -1
				}
			}
			if rows.Unpersist(); rows.StorageLevel() != rdd.NotPersisted {
				t.Errorf("%v: the level has outlasted Unpersist", level)
			}
		}
	}, rdd.Conf{"spark.memory.offHeap.size": "8m"})
}

func TestLevelCannotChange(t *testing.T) {
	app := on(t, "local[2]")
	_, err := app.Range(0, 1).Cache().Persist(rdd.DiskOnly).Count(t.Context())
	wantError(t, err, "Persist at persist_test.go", "call Unpersist first")
	_, err = app.Range(0, 1).Persist(99).Count(t.Context())
	wantError(t, err, "99 is not a storage level")
}

func TestWhereEachLevelKeepsWhatDoesNotFit(t *testing.T) {
	type places struct{ memory, offHeap, disk, recomputed bool }
	for level, want := range map[rdd.StorageLevel]places{
		rdd.MemoryOnly:    {memory: true, recomputed: true},
		rdd.MemoryAndDisk: {memory: true, disk: true},
		rdd.DiskOnly:      {disk: true},
		rdd.OffHeap:       {offHeap: true, disk: true},
	} {
		t.Run(level.String(), func(t *testing.T) {
			dir := t.TempDir()
			app := on(t, "local[2]", small, rdd.Conf{"spark.local.dir": dir, "spark.memory.offHeap.size": "16m"})
			r := bulk(app, 12, 3*mib).Persist(level)
			pass(t, r)
			again, used := pass(t, r), usage(t, app)
			files := countFiles(dir)
			if got := (places{used.Storage > 16*mib, used.OffHeap > 8*mib, files > 0, again > 0}); got != want || again > 6 || used.OffHeap > 16*mib {
				t.Errorf("got %+v, want %+v; %d partitions were computed again, with %+v", got, want, again, used)
			}
			r.Unpersist()
			eventually(t, atMostFiles(dir, 0))
			eventually(t, nothingStored(t, app))
		})
	}
}

func nothingStored(t *testing.T, app *rdd.App) func() error {
	return func() error {
		if used := usage(t, app); used.Storage+used.OffHeap > 0 {
			return fmt.Errorf("the executor still holds %+v", used)
		}
		return nil
	}
}

func TestLeastRecentlyUsedIsEvicted(t *testing.T) {
	app := on(t, "local[1]", small)
	a, b, c := bulk(app, 1, 10*mib).Cache(), bulk(app, 1, 10*mib).Cache(), bulk(app, 1, 10*mib).Cache()
	var got []int64
	for _, r := range []rdd.RDD[int64]{a, b, a, c, a, c, b} {
		got = append(got, pass(t, r))
	}
	if want := []int64{1, 1, 0, 1, 0, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("the passes computed %v, want %v", got, want)
	}
}

func TestTasksGoToTheirCachedPartitions(t *testing.T) {
	app := on(t, smallCluster, rdd.Conf{"spark.locality.wait": "1m"})
	var writers rdd.RDD[int]
	eventually(t, func() error { // until both executors have started
		writers = app.Range(0, 16, rdd.Partitions(16)).Map(func(int64) int { return os.Getpid() }).Cache()
		if pids := must(writers.Collect(t.Context())); slices.Min(pids) == slices.Max(pids) {
			return fmt.Errorf("only process %d runs tasks", pids[0])
		}
		return nil
	})
	if moved := must(writers.Filter(func(writer int) bool { return writer != os.Getpid() }).Count(t.Context())); moved > 0 {
		t.Errorf("%d partitions were read on another executor", moved)
	}
}

func TestUnreachableCacheIsFreed(t *testing.T) {
	app := on(t, "local[1]", small)
	pass(t, bulk(app, 2, mib).Cache())
	eventually(t, nothingStored(t, app))
}

// A partition that fills storage must not starve the shuffle that it feeds, while it is cached or read.
func TestShuffleBehindAHugeCachedPartition(t *testing.T) {
	for _, level := range []rdd.StorageLevel{rdd.MemoryOnly, rdd.MemoryAndDisk} {
		t.Run(level.String(), func(t *testing.T) {
			app := on(t, "local[2]", tiny)
			sum := func(r rdd.RDD[int64]) {
				pass(t, r.MapToPair(func(i int64) (int64, int64) { return i, i }).ReduceByKey(rdd.Add, two).Values())
			}
			fits := bulk(app, 1, 15*mib/4).Persist(level)
			if pass(t, fits); pass(t, fits) != 0 {
				t.Fatal("the partition does not fit")
			}
			before := computations.Load()
			if sum(fits); computations.Load() != before {
				t.Error("the partition was lost while it was being read")
			}
			sum(bulk(app, 2, 5*mib).Persist(level))
		})
	}
}
