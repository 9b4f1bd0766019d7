package recovery_test

import (
	"math/rand/v2"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

// These tests change a partition between two jobs that make up one answer.

func TestChangedMapOutputFailsAll(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	_, err := streamAcrossLoss(c, scattered(c, maps), maps)
	wantError(t, err, "All", "not deterministic")
	wantRecomputed(t, maps)
}

func TestTakeNeverMixesVersions(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	ids, err := fault.Before(scattered(c, maps), c.killer(1, maps)).Take(c.ctx, 2*scatteredIDs)
	if err != nil {
		wantError(t, err, "not deterministic")
	} else {
		wantEachOnce(t, ids, scatteredIDs)
	}
	wantRecomputed(t, maps)
}

func TestZipWithIndexNeverUsesStaleOffsets(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	indexes := scattered(c, maps).ZipWithIndex().Map(func(b rdd.Both[int64, int64]) int64 { return b.Right })
	wantEachOnce(t, collect(c, indexes), scatteredIDs)
	c.replace(maps.Visits()[0].Executor)
	if got, err := indexes.Collect(c.ctx); err != nil {
		wantError(t, err, "not deterministic")
	} else {
		wantEachOnce(t, got, scatteredIDs)
	}
	wantRecomputed(t, maps)
}

func TestChangedCachedPartitionRedoesItsConsumers(t *testing.T) {
	const n = 2000
	c, source := start(t, 2), fault.NewGate(t, nil)
	tags := fault.Before(c.ids(n, 4), source).MapToPair(func(id int64) (int64, uint64) { return id, rand.Uint64() }).Persist(rdd.DiskOnly)
	early := tags.PartitionBy(rdd.HashPartitioner(3))
	collect(c, early.Keys())
	c.damage(fault.Delete, 0) // the map outputs are small, and stay in memory
	agreeing := early.JoinWith(tags, func(_ int64, a, b uint64) bool { return a == b }).Filter(func(_ int64, same bool) bool { return same })
	wantEachOnce(t, collect(c, agreeing.Keys()), n)
	wantRecomputed(t, source)
}
