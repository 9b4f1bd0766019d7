package scheduling_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
	"github.com/iskra-engine/iskra/test/harness"
)

// changingBetweenJobs returns the ids in three partitions, which they change after the first job over them.
func (c *cluster) changingBetweenJobs(record func(id int64, version int) int64) rdd.RDD[int64] {
	maps := fault.NewGate(c.t, nil)
	door := maps.Door
	scattered := c.ids(tagged, 4).MapPartitions(func(task *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
		repeat, err := door.Visit(task)
		for id := range in {
			emit(record(id, repeat))
		}
		return err
	}).KeyBy(func(int64) uint64 { return rand.Uint64() }).PartitionBy(rdd.HashPartitioner(3)).Values()
	return fault.Before(scattered, fault.NewGate(c.t, func(v fault.Visit) error {
		if v.Number == 3 && !maps.Visits()[0].Executor.Kill() {
			c.t.Error("there was no executor to kill")
		}
		return nil
	}))
}

func TestTakeSampleCountsAgain(t *testing.T) {
	c := start(t, 2)
	ids, err := c.changingBetweenJobs(func(id int64, _ int) int64 { return id }).TakeSample(c.ctx, tagged, 1)
	if slices.Sort(ids); err != nil || len(slices.Compact(ids)) != tagged {
		t.Errorf("got %d of %d records, and %v", len(ids), tagged, err)
	}
}

func TestHistogramFindsItsEdgesAgain(t *testing.T) {
	c := start(t, 2)
	_, counts, err := rdd.Histogram(c.ctx, c.changingBetweenJobs(func(id int64, version int) int64 { return id + int64(version)*tagged }), 1)
	if err != nil || counts[0] != tagged {
		t.Errorf("counted %v of %d records, and %v", counts, tagged, err)
	}
}

func TestIndexesOfWhatIsNeverTheSameAreRefused(t *testing.T) {
	c := open(t, harness.Local)
	_, err := c.ids(100_000, 20).Filter(func(int64) bool { return rand.IntN(2) == 0 }).ZipWithIndex().Count(c.ctx)
	if err == nil || !strings.Contains(err.Error(), "not deterministic") {
		t.Errorf("got %v", err)
	}
}
