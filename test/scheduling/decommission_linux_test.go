package scheduling_test

import (
	"syscall"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

func TestDecommissionedExecutorLosesNoWork(t *testing.T) {
	const n = 40_000
	c := start(t, 2, rdd.Conf{"spark.decommission.enabled": "true", "spark.storage.decommission.enabled": "true", "spark.task.maxFailures": "1"})
	made, maps := fault.NewGate(t, nil), fault.NewGate(t, nil)
	cached := fault.Before(c.ids(n, 4), made).Cache()
	shuffled := fault.Before(cached, maps).Repartition(40)
	reduces := fault.NewGate(t, func(v fault.Visit) error {
		if v.Number == 2 { // in the middle of the stage that reads from it
			return syscall.Kill(maps.Visits()[0].Executor.PID, syscall.SIGPWR)
		}
		return nil
	})
	c.wantIDs(fault.Before(shuffled, reduces), n)
	fault.Await(t, "the executor has left", maps.Visits()[0].Executor.Gone)
	c.await(2)
	c.wantIDs(shuffled, n)
	c.wantIDs(cached, n)
	for _, g := range []*fault.Gate{made, maps, reduces} {
		c.wantComputedOnce(g)
	}
}
