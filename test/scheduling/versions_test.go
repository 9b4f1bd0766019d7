package scheduling_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

const tagged = 2000

// fickle returns ids with random tags, behind a shuffle, and a function that makes some tags change.
func (c *cluster) fickle() (tags rdd.PairRDD[int64, uint64], change func()) {
	maps := fault.NewGate(c.t, nil)
	c.t.Cleanup(func() {
		if len(maps.Repeated()) == 0 {
			c.t.Error("no map output was computed again")
		}
	})
	tags = fault.Before(c.ids(tagged, 4), maps).MapToPair(func(id int64) (int64, uint64) { return id, rand.Uint64() })
	return tags.PartitionBy(rdd.HashPartitioner(3)), func() { c.kill(maps.Visits()[0].Executor, 2) }
}

func TestBroadcastTableIsCollectedAgain(t *testing.T) {
	c := start(t, 2)
	tags, change := c.fickle()
	agreeing := tags.BroadcastJoin(tags).Filter(func(_ int64, b rdd.Both[uint64, uint64]) bool { return b.Left == b.Right }).Keys()
	c.wantIDs(agreeing, tagged)
	change()
	c.wantIDs(agreeing, tagged)
}

func TestIndexesAreCountedAgain(t *testing.T) {
	c := start(t, 2)
	tags, change := c.fickle()
	indexes := tags.Values().Filter(func(tag uint64) bool { return tag%2 == 0 }).ZipWithIndex().
		Map(func(b rdd.Both[uint64, int64]) int64 { return b.Right }).Repartition(2).Cache()
	for _, before := range []func(){func() {}, change} {
		before()
		collect(c, tags.Keys())
		c.wantIDs(indexes, len(collect(c, tags.Values().Filter(func(tag uint64) bool { return tag%2 == 0 }))))
	}
}

func TestOldRangeBoundsStillSort(t *testing.T) {
	c := start(t, 2)
	tags, change := c.fickle()
	sorted := tags.Values().SortBy(func(tag uint64) uint64 { return tag })
	collect(c, sorted)
	change()
	if want := slices.Sorted(slices.Values(collect(c, tags.Values()))); !slices.Equal(collect(c, sorted), want) {
		t.Error("the sorted RDD is not the new version in order")
	}
}

func TestRedonePartitionThatAddsNothingTakesBackItsCount(t *testing.T) {
	c := start(t, 2)
	gate, counter := fault.NewGate(t, nil), c.Counter("records")
	door := gate.Door
	firstTimeOnly := c.ids(10, 1).MapPartitions(func(task *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
		repeat, err := door.Visit(task)
		for id := range in {
			if repeat == 0 {
				counter.Add(1)
				emit(id)
			}
		}
		return err
	}).Repartition(2)
	if n := len(collect(c, firstTimeOnly)); n != 10 || counter.Value() != 10 {
		t.Fatalf("%d records, %d counted", n, counter.Value())
	}
	c.kill(gate.Visits()[0].Executor, 2)
	if n := len(collect(c, firstTimeOnly)); n != 0 || counter.Value() != 0 {
		t.Errorf("%d records, %d counted; want none", n, counter.Value())
	}
}
