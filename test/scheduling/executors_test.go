package scheduling_test

import (
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

var dynamic = rdd.Conf{
	"spark.dynamicAllocation.enabled":                 "true",
	"spark.dynamicAllocation.schedulerBacklogTimeout": "10ms",
	"spark.dynamicAllocation.executorIdleTimeout":     "200ms",
}

func gone(executors []fault.Executor) (n int) {
	for _, e := range executors {
		if e.Gone() {
			n++
		}
	}
	return n
}

func TestExecutorsComeWithTheLoadAndGoWithIt(t *testing.T) {
	c := open(t, "local-cluster[3,1,512]", dynamic)
	executors := c.await(3)
	fault.Await(t, "every idle executor has ended", func() bool { return gone(executors) == 3 })
	c.wantIDs(c.ids(100, 4).Repartition(2), 100)
}

func TestIdleExecutorHandsOverItsMapOutput(t *testing.T) {
	const n = 600_000 // so that each map output is in a file
	c := open(t, "local-cluster[2,1,512]", dynamic, rdd.Conf{"spark.storage.decommission.enabled": "true"})
	var maps *fault.Gate
	maps = fault.NewGate(t, func(fault.Visit) error {
		fault.Await(t, "both executors have a task", func() bool { return len(maps.Visits()) >= 2 })
		return nil
	})
	shuffled := fault.Before(c.ids(n, 2), maps).Repartition(3)
	c.wantIDs(shuffled, n)
	executors := []fault.Executor{maps.Visits()[0].Executor, maps.Visits()[1].Executor}
	fault.Await(t, "an idle executor has ended", func() bool { return gone(executors) > 0 })
	c.wantIDs(shuffled, n)
	c.wantComputedOnce(maps)
}

func TestReplicaOutlivesItsOriginal(t *testing.T) {
	for name, level := range map[string]rdd.StorageLevel{"memory": rdd.MemoryOnly2, "disk": rdd.DiskOnly2} {
		t.Run(name, func(t *testing.T) {
			const n = 400_000
			c := start(t, 2, rdd.Conf{"spark.locality.wait": "1h"})
			made := fault.NewGate(t, nil)
			cached := fault.Before(c.ids(n, 1), made).Persist(level)
			c.wantIDs(cached, n)
			// Tasks wait for a holder, so one runs elsewhere only once the copy is there.
			original, read := made.Visits()[0].Executor, fault.NewGate(t, nil)
			fault.Await(t, "the other executor holds a copy", func() bool {
				_, err := fault.Before(cached.Union(cached), read).Count(c.ctx)
				last := read.Visits()[len(read.Visits())-2:]
				return err != nil || last[0].Executor.PID != last[1].Executor.PID
			})
			c.kill(original, 2)
			c.wantIDs(cached, n)
			c.wantComputedOnce(made)
		})
	}
}
