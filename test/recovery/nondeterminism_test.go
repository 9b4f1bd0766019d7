package recovery_test

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

const scatteredIDs = 20_000

// scattered shuffles ids by random keys, so that a map task deals them differently each time.
func scattered(c *cluster, maps *fault.Gate) rdd.RDD[int64] {
	return fault.Before(c.ids(scatteredIDs, 6), maps).
		KeyBy(func(int64) uint64 { return rand.Uint64() }).PartitionBy(rdd.HashPartitioner(12)).Values()
}

// SPARK-54663.
func TestChangedMapOutputRedoesItsConsumers(t *testing.T) {
	for name, consume := range map[string]func(*cluster, rdd.RDD[int64]) []int64{
		"Collect":         collect[int64],
		"another shuffle": func(c *cluster, r rdd.RDD[int64]) []int64 { return collect(c, r.Repartition(5)) },
		"Cache": func(c *cluster, r rdd.RDD[int64]) []int64 {
			wantEachOnce(c.t, collect(c, r.Cache()), scatteredIDs)
			return collect(c, r)
		},
		"SaveAsTextFile": func(c *cluster, r rdd.RDD[int64]) []int64 {
			dir := filepath.Join(c.t.TempDir(), "out")
			if err := r.SaveAsTextFile(c.ctx, dir); err != nil {
				c.t.Fatal(err)
			}
			return savedIDs(c.t, dir, 12)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, maps := start(t, 2), fault.NewGate(t, nil)
			reducers := c.killer(5, maps)
			wantEachOnce(t, consume(c, fault.Before(scattered(c, maps), reducers)), scatteredIDs)
			wantRecomputed(t, maps)
			if got := reducers.Repeated(); len(got) < 5 {
				t.Errorf("only reducers %v ran again, though five had started on the old output", got)
			}
		})
	}
}

func TestChangedMapOutputReachesDescendantsFromEarlierJobs(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	last := scattered(c, maps).Cache().Repartition(5).Repartition(7).Cache()
	wantEachOnce(t, collect(c, last), scatteredIDs)
	c.replace(maps.Visits()[0].Executor)
	wantEachOnce(t, collect(c, last), scatteredIDs)
	wantRecomputed(t, maps)
}

func TestChangedMapOutputFailsForeach(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	ids := scattered(c, maps)
	wantError(t, fault.Before(ids, c.killer(5, maps)).Foreach(c.ctx, func(int64) {}), "Foreach", "not deterministic")
	wantRecomputed(t, maps)
	wantEachOnce(t, collect(c, ids), scatteredIDs)
}

func TestCheckpointLetsForeachGoOn(t *testing.T) {
	c, maps := start(t, 2, rdd.Conf{"spark.checkpoint.dir": t.TempDir()}), fault.NewGate(t, nil)
	// One loss falls while the checkpoint is written, and one while it is read.
	ids := fault.Before(scattered(c, maps), c.killer(5, maps)).Checkpoint()
	readers := fault.NewGate(t, func(v fault.Visit) error {
		if v.Number == 5 {
			c.kill(v.Executor)
		}
		return nil
	})
	seen := c.Accumulator("seen", nil, func(a, b []int64) []int64 { return append(a, b...) })
	if err := fault.Before(ids, readers).Foreach(c.ctx, func(id int64) { seen.Add([]int64{id}) }); err != nil {
		t.Fatal(err)
	}
	wantEachOnce(t, seen.Value(), scatteredIDs)
	wantRecomputed(t, maps)
	wantRecomputed(t, readers)
}

func TestUnchangedMapOutputLetsForeachAndAllGoOn(t *testing.T) {
	const n = 12_000
	c, maps := start(t, 2), fault.NewGate(t, nil)
	ids, seen := fault.Before(c.ids(n, 6), maps).Repartition(12), c.Counter("seen")
	if err := fault.Before(ids, c.killer(5, maps)).Foreach(c.ctx, func(int64) { seen.Add(1) }); err != nil || seen.Value() != n {
		t.Fatalf("Foreach saw %d of %d records: %v", seen.Value(), n, err)
	}
	earlier := len(maps.Visits())
	streamed, err := streamAcrossLoss(c, ids, maps)
	if err != nil {
		t.Fatal(err)
	}
	wantEachOnce(t, streamed, n)
	if earlier == 6 || len(maps.Visits()) == earlier {
		t.Error("no partition was computed again, so a fault missed")
	}
}

// streamAcrossLoss ranges over r, and loses the latest map output once it has the first record.
func streamAcrossLoss(c *cluster, r rdd.RDD[int64], maps *fault.Gate) (ids []int64, _ error) {
	for id, err := range r.All(c.ctx) {
		if err != nil {
			return ids, err
		}
		if ids = append(ids, id); len(ids) == 1 {
			visits := maps.Visits()
			c.kill(visits[len(visits)-1].Executor)
		}
	}
	return ids, nil
}
