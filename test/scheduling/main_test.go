// Package scheduling_test runs the scheduler's features on real executor processes, through the public API.
package scheduling_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
	"github.com/iskra-engine/iskra/test/fault"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type cluster struct {
	*rdd.App
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, master string, conf ...rdd.Conf) *cluster {
	t.Helper()
	t.Parallel()
	return &cluster{rddtest.App(t, append(conf, rdd.Conf{"spark.master": master})...), t, fault.Context(t)}
}

// start returns once all its executors, of one slot each, have come.
func start(t *testing.T, executors int, conf ...rdd.Conf) *cluster {
	t.Helper()
	c := open(t, fmt.Sprintf("local-cluster[%d,1,512]", executors), conf...)
	c.await(executors)
	return c
}

func (c *cluster) await(executors int) []fault.Executor {
	c.t.Helper()
	return fault.Executors(c.ctx, c.t, c.App, executors)
}

// kill ends an executor, and waits until the driver has replaced it.
func (c *cluster) kill(e fault.Executor, executors int) {
	c.t.Helper()
	if !e.Kill() {
		c.t.Fatalf("process %d was not there to kill", e.PID)
	}
	fault.Await(c.t, "the executor has ended", e.Gone)
	c.await(executors)
}

func (c *cluster) ids(n, partitions int) rdd.RDD[int64] {
	return c.Range(0, int64(n), rdd.Partitions(partitions))
}

func collect[T any](c *cluster, r rdd.RDD[T]) []T {
	c.t.Helper()
	records, err := r.Collect(c.ctx)
	if err != nil {
		c.t.Fatal(err)
	}
	return records
}

// wantIDs checks that r holds each of 0 to n-1 once.
func (c *cluster) wantIDs(r rdd.RDD[int64], n int) {
	c.t.Helper()
	ids := collect(c, r)
	slices.Sort(ids)
	if distinct := len(slices.Compact(slices.Clone(ids))); len(ids) != n || distinct != n || ids[0] != 0 || ids[n-1] != int64(n-1) {
		c.t.Errorf("got %d records, %d of them distinct; want 0 to %d", len(ids), distinct, n-1)
	}
}

func (c *cluster) wantComputedOnce(g *fault.Gate) {
	c.t.Helper()
	if again := g.Repeated(); len(again) > 0 {
		c.t.Errorf("partitions %v were computed again", again)
	}
}
