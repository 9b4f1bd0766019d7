package scheduling_test

import (
	"errors"
	"iter"
	"sync/atomic"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

var tasksInProcess atomic.Int32

// Among thousands of quick tasks, one waits until those after it have run. Some of them have been sent ahead to its executor.
func TestTasksThatAreSentAheadKeepToTheSlotsAndAreNotHeldUp(t *testing.T) {
	const n, slow, followers = 4000, 2000, 16
	c := start(t, 2, rdd.Conf{"spark.task.maxFailures": "1"})
	var gate *fault.Gate
	gate = fault.NewGate(t, func(v fault.Visit) error {
		if v.Partition == slow {
			fault.Await(t, "the later tasks have run", func() bool { return len(gate.Visits()) > followers })
		}
		return nil
	})
	door := gate.Door
	c.wantIDs(c.ids(n, n).MapPartitions(func(task *rdd.Task, _ iter.Seq[int64], emit func(int64)) (err error) {
		defer tasksInProcess.Add(-1)
		if tasksInProcess.Add(1) > 1 || task.Attempt() > 0 {
			return errors.New("two tasks are running in one slot, or a return has counted as an attempt")
		}
		if p := task.Partition(); p >= slow && p <= slow+followers {
			_, err = door.Visit(task)
		}
		emit(int64(task.Partition()))
		return err
	}), n)
	c.wantComputedOnce(gate)
}
