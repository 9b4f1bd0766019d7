package recovery_test

import (
	"errors"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

var excluding = rdd.Conf{"spark.excludeOnFailure.enabled": "true"}

// SPARK-15865.
func TestTaskExcludedEverywhereEndsTheJob(t *testing.T) {
	attempts := failAlways(start(t, 2, excluding))
	if len(attempts) < 2 || len(attempts) > 4 || attempts[0].Executor.PID == attempts[1].Executor.PID {
		t.Errorf("the attempts were %v, want two to four that start on different executors", attempts)
	}
}

func TestBadExecutorIsExcluded(t *testing.T) {
	const n, partitions = 400, 40
	c := start(t, 2, excluding)
	bad := c.executors[0].PID
	gate := fault.NewGate(t, func(v fault.Visit) error {
		if v.Executor.PID == bad {
			return errors.New("a bad disk")
		}
		return nil
	})
	wantEachOnce(t, collect(c, fault.Before(c.ids(n, partitions), gate)), n)
	if failures := len(gate.Repeated()); failures < 1 || failures > 2 {
		t.Errorf("the bad executor was given %d tasks, want one or two", failures)
	}
}
