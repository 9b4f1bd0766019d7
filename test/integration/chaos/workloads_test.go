//go:build integration && linux

package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

// A workload builds a lineage, and returns the actions that digest its whole answer.
// They can be run again after a failure. Most of its map outputs are over 1 MiB, and so are files.
type workload struct {
	name  string
	build func(setting) func(context.Context) (string, error)
}

type setting struct {
	app    *rdd.App
	gate   *fault.Gate // which every stage visits
	level  rdd.StorageLevel
	output string
}

var workloads = []workload{{"report", report}, {"ranks", ranks}, {"scatter", scatter}, {"checkpoint", checkpointed}}

type order struct {
	ID, Customer, Cents int64
	Note                string
}

func orders(s setting, counted rdd.Accumulator[int64]) rdd.RDD[order] {
	return fault.After(s.app.Range(0, 16_000, rdd.Partitions(4)), 2000, s.gate).Map(func(id int64) order {
		counted.Add(1)
		return order{id, int64(mix(id) % 900), int64(mix(-id) % 10_000), strings.Repeat(fmt.Sprintf("%016x", mix(id)), 18)}
	})
}

// save digests what it saved. After a failure, there must be nothing.
func save(ctx context.Context, lines rdd.RDD[string], dir string) (string, error) {
	failure := lines.SaveAsTextFile(ctx, dir)
	digest, err := digestDir(dir)
	if failure != nil && digest != "" {
		return "", errors.New("a save that failed has left output")
	}
	return digest, errors.Join(failure, err, os.RemoveAll(dir))
}

// report caches, reduces, joins, sorts and saves.
func report(s setting) func(context.Context) (string, error) {
	read, joined := s.app.Counter("read"), s.app.Counter("joined")
	all := orders(s, read).Persist(s.level)
	totals := all.MapToPair(func(o order) (int64, int64) { return o.Customer, o.Cents }).ReduceByKey(rdd.Add[int64], rdd.Partitions(3))
	lines := fault.Before(all, s.gate).KeyBy(func(o order) int64 { return o.Customer }).
		JoinWith(totals, func(_ int64, o order, total int64) string {
			joined.Add(o.Cents)
			return fmt.Sprint(total, o.ID, " ", o.Note)
		}).Values()
	// The keys tie, so the order also shows that of the shuffles.
	sorted := fault.After(lines, 1000, s.gate).SortBy(func(line string) string { return line[:3] }, rdd.Partitions(5))
	return func(ctx context.Context) (string, error) {
		saved, err := save(ctx, fault.After(sorted, 1500, s.gate), s.output)
		return fmt.Sprint(saved, " counters: ", read.Value(), joined.Value()), err
	}
}

// ranks iterates over a cached graph. Its floating-point sums show any change of order.
func ranks(s setting) func(context.Context) (string, error) {
	const pages = 3000
	links := fault.Before(s.app.Range(0, pages, rdd.Partitions(3)), s.gate).MapToPair(func(page int64) (int64, []int64) {
		targets := make([]int64, 32)
		for i := range targets {
			targets[i] = int64(mix(page*32+int64(i)) % pages)
		}
		return page, targets
	}).PartitionBy(rdd.HashPartitioner(3)).Persist(s.level)
	type share = rdd.Pair[int64, [4]float64]
	rank := links.MapValues(func([]int64) float64 { return 1 })
	for range 3 {
		shares := links.Join(rank).FlatMap(func(_ int64, b rdd.Both[[]int64, float64]) (shares []share) {
			for i, target := range b.Left {
				shares = append(shares, share{Key: target, Value: [4]float64{b.Right / float64(10+i)}})
			}
			return shares
		})
		rank = rdd.AsPairs(fault.After(shares, math.MaxInt, s.gate)).GroupByKey(rdd.Partitions(3)).MapValues(func(shares [][4]float64) (sum float64) {
			for _, share := range shares {
				sum += share[0]
			}
			return sum
		})
	}
	return func(ctx context.Context) (string, error) {
		records, err := fault.Before(rank.Pairs(), s.gate).Collect(ctx)
		return digestRecords(records), err
	}
}

// scatter has one answer, but reaches it through map outputs that differ each time they are computed.
func scatter(s setting) func(context.Context) (string, error) {
	return scatterThrough(s, func(r rdd.RDD[order]) rdd.RDD[order] { return r })
}

// checkpointed is scatter with its lineage cut in the middle.
func checkpointed(s setting) func(context.Context) (string, error) {
	return scatterThrough(s, rdd.RDD[order].Checkpoint)
}

func scatterThrough(s setting, keep func(rdd.RDD[order]) rdd.RDD[order]) func(context.Context) (string, error) {
	read := s.app.Counter("read")
	scattered := orders(s, read).KeyBy(func(order) uint64 { return rand.Uint64() }).PartitionBy(rdd.HashPartitioner(4)).Values().Persist(s.level)
	indexes := s.app.Counter("indexes") // whichever order has which, each index must come up once
	numbered := scattered.ZipWithIndex().Map(func(b rdd.Both[order, int64]) order {
		indexes.Add(int64(mix(b.Right) >> 32))
		return b.Left
	})
	dealt := fault.After(keep(numbered), 1000, s.gate).Repartition(4)
	totals := fault.Before(dealt, s.gate).MapToPair(func(o order) (int64, int64) { return o.Customer, o.ID + int64(o.Note[200]) }).
		ReduceByKey(rdd.Add[int64], rdd.Partitions(5)).Map(func(customer, total int64) string { return fmt.Sprint(customer, total) })
	return func(ctx context.Context) (string, error) {
		saved, err := save(ctx, fault.Before(totals, s.gate), s.output)
		return fmt.Sprint(saved, " counters: ", read.Value(), indexes.Value()), err
	}
}
