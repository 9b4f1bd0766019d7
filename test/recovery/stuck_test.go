package recovery_test

import (
	"context"
	"errors"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
	"github.com/iskra-engine/iskra/test/harness"
)

// cancelStuck fills two slots with tasks that last as long as the test, and cancels their job.
func cancelStuck(t *testing.T, app *rdd.App) *fault.Gate {
	t.Helper()
	ctx, cancel := context.WithCancel(fault.Context(t))
	defer cancel()
	gate := fault.NewGate(t, func(v fault.Visit) error {
		if v.Number == 1 {
			cancel()
		}
		<-t.Context().Done()
		return nil
	})
	if _, err := fault.Before(app.Range(0, 2, rdd.Partitions(2)), gate).Count(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("the cancelled job returned %v", err)
	}
	return gate
}

// SPARK-18761.
func TestExecutorsWithStuckTasksAreReplaced(t *testing.T) {
	c := start(t, 2, rdd.Conf{"spark.task.reaper.killTimeout": "200ms"})
	stuck := cancelStuck(t, c.App)
	wantEachOnce(t, collect(c, c.ids(100, 4)), 100)
	for _, v := range stuck.Visits() {
		fault.Await(t, "the stuck executor has ended", v.Executor.Gone)
	}
}

func TestLocalModeReportsStuckTasks(t *testing.T) {
	t.Parallel()
	app, err := rdd.NewApp(t.Context(), rdd.Conf{"spark.master": harness.Local, "spark.local.dir": t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	cancelStuck(t, app)
	wantError(t, app.Close(), "ignore cancellation")
}
