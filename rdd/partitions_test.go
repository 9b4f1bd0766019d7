package rdd_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
)

var update = flag.Bool("update", false, "rewrite the golden plans")

func TestPartitions(t *testing.T) {
	table{
		{"a sparse shuffle loses nothing (SPARK-4019)", func(t *testing.T, app *rdd.App) {
			seven, wide := byRemainder(app, 7, 7, 500), rdd.Partitions(2500)
			for _, r := range []rdd.PairRDD[int64, int64]{
				seven.ReduceByKey(rdd.Add, wide), seven.PartitionBy(rdd.HashPartitioner(2500)), seven.Repartition(2500), seven.SortByKey(wide),
			} {
				prints(t, must(r.Values().Collect(t.Context())), "0", "1", "2", "3", "4", "5", "6")
			}
		}},
		{"a union of unlike partitioners has none (SPARK-7103)", func(t *testing.T, app *rdd.App) {
			plain := byRemainder(app, 40, 4, 2)
			hashed := plain.PartitionBy(rdd.HashPartitioner(2))
			for _, other := range []rdd.PairRDD[int64, int64]{plain, plain.SortByKey(), plain.PartitionBy(rdd.HashPartitioner(3))} {
				union := hashed.Union(other)
				equal(t, must(union.Properties(t.Context())).Partitioner.String(), "none")
				prints(t, must(union.ReduceByKey(rdd.Add, rdd.Partitions(2)).Collect(t.Context())), "{0 360}", "{1 380}", "{2 400}", "{3 420}")
			}
		}},
		{"a partitioner of keys is not taken for one of whole pairs", func(t *testing.T, app *rdd.App) {
			plain := byRemainder(app, 100, 10, 2)
			hashed := plain.PartitionBy(rdd.HashPartitioner(2))
			equal(t, must(hashed.Subtract(plain).Count(t.Context())), 0)
			equal(t, must(hashed.Intersection(plain).Count(t.Context())), 100)
			equal(t, must(plain.Distinct().ReduceByKey(rdd.Add).Count(t.Context())), 10)
		}},
		{"range partitions are even", func(t *testing.T, app *rdd.App) {
			// Nearly all records are in one input partition.
			skewed := app.Range(0, 2_000_000, rdd.Partitions(40)).Filter(func(i int64) bool { return i < 50_000 || i%5000 == 0 })
			sizes := skewed.SortBy(func(i int64) int64 { return i }, rdd.Partitions(5)).Glom().Map(func(s []int64) int { return len(s) })
			if s := must(rdd.Stats(t.Context(), sizes)); s.Count != 5 || s.Max > 1.25*s.Mean {
				t.Errorf("partition sizes: %v", s)
			}
		}},
		{"10,000 chained maps (SPARK-4672)", func(t *testing.T, app *rdd.App) {
			r := app.Range(0, 4)
			for range 10_000 {
				r = r.Map(func(i int64) int64 { return i + 1 })
			}
			equal(t, must(r.Collect(t.Context())), []int64{10_000, 10_001, 10_002, 10_003})
		}},
	}.run(t)
}

// The plans show which pipelines shuffle: each "+-" is one.
func TestGoldenPlans(t *testing.T) {
	app := rddtest.App(t)
	source := func() rdd.PairRDD[int64, int64] { return byRemainder(app, 1000, 100, 4) }
	reduced := func() rdd.PairRDD[int64, int64] { return source().ReduceByKey(rdd.Add) }
	modulo := func(n int64) rdd.Partitioner {
		return rdd.CustomPartitioner(4, func(k int64) int { return int(k % n) })
	}
	negate := func(i int64) int64 { return -i }
	cached := source().SetName("pairs").Cache()
	var got strings.Builder
	for _, c := range []struct {
		name string
		plan interface{ DebugString() string }
	}{
		{"narrow operations fuse", source().MapValues(negate).Values().Union(app.Range(0, 1)).Coalesce(2)},
		{"a join shuffles both sides", source().Join(source())},
		{"a side with the partitioner is not shuffled", reduced().Join(source())},
		{"co-partitioned sides join in one stage", reduced().MapValues(negate).Join(reduced().Filter(func(_, _ int64) bool { return true }))},
		{"a new key drops the partitioner", reduced().MapToPair(func(k, v int64) (int64, int64) { return v, k }).ReduceByKey(rdd.Add)},
		{"another number of partitions shuffles again", reduced().GroupByKey(rdd.Partitions(3))},
		{"a union keeps a shared partitioner", reduced().Union(reduced()).ReduceByKey(rdd.Add)},
		{"distinct keeps a partitioner", reduced().Distinct()},
		{"equal custom partitioners", source().PartitionBy(modulo(4)).ReduceByKey(rdd.Add, rdd.PartitionedBy(modulo(4)))},
		{"unequal custom partitioners", source().PartitionBy(modulo(4)).ReduceByKey(rdd.Add, rdd.PartitionedBy(modulo(3)))},
		{"a sort leaves a range partitioner", source().SortByKey().ReduceByKey(rdd.Add)},
		{"a range filter prunes partitions", source().SortByKey().FilterByRange(3, 5)},
		{"a broadcast join does not shuffle", source().BroadcastJoin(reduced())},
		{"a shared parent is drawn once", cached.Zip(cached.Values())},
	} {
		fmt.Fprintf(&got, "# %s\n%s\n", c.name, c.plan.DebugString())
	}
	fmt.Fprintf(&got, "# DOT\n%s", source().SetName(`"<&\`).Join(reduced()).DOT())
	plans := regexp.MustCompile(`\[\d+\] at \w+_test\.go:\d+`).ReplaceAllString(got.String(), "")
	const path = "testdata/plans.txt"
	if *update {
		equal(t, os.WriteFile(path, []byte(plans), 0o600), nil)
	}
	if want := string(must(os.ReadFile(path))); plans != want {
		t.Errorf("the plans have changed; if that is right, run with -update:\n%s", plans)
	}
}
