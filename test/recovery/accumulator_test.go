package recovery_test

import (
	"errors"
	"math"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

const countedRows = 10_000

// countInBothStages adds 1 for each row in a map stage and again in an action, and checks the totals.
// Tasks visit the gates after n rows, when they have already added.
func countInBothStages(c *cluster, n int, maps, reducers *fault.Gate) {
	c.t.Helper()
	inMap, inAction := c.Counter("map"), c.Counter("action")
	counted := c.ids(countedRows, 4).Map(func(id int64) int64 {
		inMap.Add(1)
		return id
	})
	shuffled := fault.After(counted, n, maps).Repartition(4)
	if err := fault.After(shuffled, n, reducers).Foreach(c.ctx, func(int64) { inAction.Add(1) }); err != nil {
		c.t.Fatal(err)
	}
	for _, total := range []rdd.Accumulator[int64]{inMap, inAction} {
		if total.Value() != countedRows {
			c.t.Errorf("the %s counted %d rows of %d", total.Name(), total.Value(), countedRows)
		}
	}
	wantRecomputed(c.t, maps)
	wantRecomputed(c.t, reducers)
}

// SPARK-3628, SPARK-22681.
func TestAccumulatorsCountOnceDespiteFailedTasks(t *testing.T) {
	failTwice := func(v fault.Visit) error {
		if v.Repeat < 2 {
			return errors.New("injected")
		}
		return nil
	}
	countInBothStages(start(t, 2), 2000, fault.NewGate(t, failTwice), fault.NewGate(t, failTwice))
}

func TestAccumulatorsCountOnceDespiteARerunStage(t *testing.T) {
	c, maps := start(t, 2), fault.NewGate(t, nil)
	countInBothStages(c, math.MaxInt, maps, fault.NewGate(t, func(v fault.Visit) error {
		if v.Number == 2 {
			c.kill(v.Executor)
		}
		return nil
	}))
}

// The retry reads what the failed attempt cached, and so does not run the function that adds.
func TestAccumulatorsCountAPartitionThatAFailedTaskCached(t *testing.T) {
	c := start(t, 1)
	rows := c.Counter("rows")
	cached := c.ids(countedRows, 4).Map(func(id int64) int64 {
		rows.Add(1)
		return id
	}).Cache()
	gate := fault.NewGate(t, func(v fault.Visit) error {
		if v.Repeat == 0 {
			return errors.New("injected")
		}
		return nil
	})
	wantEachOnce(t, collect(c, fault.After(cached, math.MaxInt, gate)), countedRows)
	if rows.Value() != countedRows {
		t.Errorf("counted %d rows of %d", rows.Value(), countedRows)
	}
	wantRecomputed(t, gate)
}
