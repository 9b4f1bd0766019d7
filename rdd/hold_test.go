package rdd_test

import (
	"runtime"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
)

// Local mode frees the shuffles behind the RDDs that the program holds, so it must count those exactly.
func TestOnlyTheProgramHoldsAnRDD(t *testing.T) {
	type pairs = rdd.PairRDD[int64, int64]
	left := func(b rdd.Both[int64, int64]) int64 { return b.Left }
	for name, round := range map[string]func(pairs) pairs{
		"Join":          func(p pairs) pairs { return p.Join(p.Repartition(2)).MapValues(left) },
		"BroadcastJoin": func(p pairs) pairs { return p.BroadcastJoin(p.Repartition(2)).MapValues(left) },
		"SortByKey":     func(p pairs) pairs { return p.SortByKey() },
		"Coalesce":      func(p pairs) pairs { return p.Union(p).Coalesce(2).Distinct() },
		"RandomSplit":   func(p pairs) pairs { return p.RandomSplit([]float64{9, 1}, 1)[0] },
		"SampleByKeyExact": func(p pairs) pairs {
			return p.MapToPair(func(k, _ int64) (int64, int64) { return 0, k }).SampleByKeyExact(func(int64) float64 { return 0.9 }, 1)
		},
		"RangePartitioner": func(p pairs) pairs { return p.PartitionBy(must(rdd.RangePartitioner(t.Context(), p, 2))) },
		"ZipWithIndex": func(p pairs) pairs {
			return p.Keys().ZipWithIndex().MapToPair(func(b rdd.Both[int64, int64]) (int64, int64) { return b.Left, b.Right })
		},
	} {
		t.Run(name, func(t *testing.T) {
			app := rddtest.App(t, rdd.Conf{"spark.master": "local[2]"})
			p := app.Range(0, 100, rdd.Partitions(2)).KeyBy(func(i int64) int64 { return i })
			parent := rdd.OneToOne(p.Keys())
			for range 4 {
				p = round(p)
			}
			must(p.Count(t.Context()))
			runtime.GC()
			equal(t, app.Held(), 2)
			runtime.KeepAlive([]any{p, parent})
		})
	}
}
