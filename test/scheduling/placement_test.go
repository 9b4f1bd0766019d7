package scheduling_test

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

func TestSpeculationFinishesAJobWhoseTaskNeverWould(t *testing.T) {
	c := start(t, 2, rdd.Conf{"spark.speculation": "true", "spark.speculation.quantile": "0.5"})
	release := make(chan struct{})
	defer close(release)
	gate := fault.NewGate(t, func(v fault.Visit) error {
		if v.Number == 0 {
			<-release
		}
		return nil
	})
	counter := c.Counter("records")
	counted := c.ids(400, 4).Map(func(id int64) int64 { counter.Add(1); return id }).Cache()
	c.wantIDs(fault.After(counted, 1000, gate), 400) // the straggler has cached its partition, and the copy reads that
	if slow := gate.Visits()[0].Partition; gate.Count(slow) != 2 || counter.Value() != 400 {
		t.Errorf("the slow partition ran %d times, and %d records were counted", gate.Count(slow), counter.Value())
	}
}

func TestTasksGoToTheirCachedPartitions(t *testing.T) {
	c := start(t, 3, rdd.Conf{"spark.locality.wait": "1h"})
	made, read := fault.NewGate(t, nil), fault.NewGate(t, nil)
	cached := fault.Before(c.ids(90, 9), made).Cache()
	c.wantIDs(cached, 90)
	c.wantIDs(fault.Before(cached, read), 90)
	c.wantComputedOnce(made)
	holders := map[int]int{}
	for _, v := range made.Visits() {
		holders[v.Partition] = v.Executor.PID
	}
	for _, v := range read.Visits() {
		if v.Executor.PID != holders[v.Partition] {
			t.Errorf("partition %d is cached in process %d, but was read in %d", v.Partition, holders[v.Partition], v.Executor.PID)
		}
	}
}

func TestTaskCPUsLimitsWhatRunsAtOnce(t *testing.T) {
	c := open(t, "local-cluster[1,5,512]", rdd.Conf{"spark.task.cpus": "2"})
	var running atomic.Int32
	var gate *fault.Gate
	gate = fault.NewGate(t, func(v fault.Visit) error {
		if running.Add(1) > 2 {
			t.Error("three tasks of two cores each are running on five")
		}
		defer running.Add(-1)
		fault.Await(t, "a second task runs", func() bool { return len(gate.Visits()) >= v.Number/2*2+2 })
		return nil
	})
	c.wantIDs(fault.Before(c.ids(20, 20), gate), 20)
}

func TestFairPoolsShareSlotsByWeight(t *testing.T) {
	pools := filepath.Join(t.TempDir(), "pools.xml")
	if err := os.WriteFile(pools, []byte(`<allocations><pool name="heavy"><weight>3</weight></pool></allocations>`), 0o600); err != nil {
		t.Fatal(err)
	}
	c := open(t, "local-cluster[1,4,512]", rdd.Conf{"spark.scheduler.mode": "FAIR", "spark.scheduler.allocation.file": pools})
	var jobs sync.WaitGroup
	run := func(pool string, tasks int, g *fault.Gate) {
		jobs.Go(func() {
			if n, err := fault.Before(c.ids(tasks, tasks), g).Count(rdd.WithPool(c.ctx, pool)); n != int64(tasks) || err != nil {
				t.Errorf("pool %s: %d, %v", pool, n, err)
			}
		})
	}
	// The earlier job has every slot, and gives up one at a time. The later one keeps those that it gets.
	turns, end := make(chan struct{}), make(chan struct{})
	light := fault.NewGate(t, func(fault.Visit) error { <-turns; return nil })
	heavy := fault.NewGate(t, func(fault.Visit) error { <-end; return nil })
	started := func() int { return len(light.Visits()) + len(heavy.Visits()) }
	turn := func() {
		before := started()
		turns <- struct{}{}
		fault.Await(t, "the slot is taken again", func() bool { return started() > before })
	}
	run("light", 500, light)
	fault.Await(t, "the first job has every slot", func() bool { return started() == 4 })
	run("heavy", 8, heavy)
	for len(heavy.Visits()) < 3 && started() < 480 {
		turn()
	}
	for range 10 {
		turn()
	}
	if n := len(heavy.Visits()); n != 3 {
		t.Errorf("the pool of weight 3 has %d of 4 slots", n)
	}
	close(turns)
	close(end)
	jobs.Wait()
}
