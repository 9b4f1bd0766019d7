// Package recovery_test breaks real executor processes at exact points, through the public API,
// and checks both the answer and that the fault happened.
package recovery_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
	"github.com/iskra-engine/iskra/test/fault"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var impatient = rdd.Conf{"spark.executor.heartbeatInterval": "100ms", "spark.network.timeout": "3s"}

// A cluster is an application whose executors, of one slot each, have all started.
type cluster struct {
	*rdd.App
	t         *testing.T
	ctx       context.Context
	executors []fault.Executor
}

// start also makes the test parallel, since most of its time is spent waiting.
func start(t *testing.T, executors int, conf ...rdd.Conf) *cluster {
	t.Helper()
	t.Parallel()
	base := rdd.Conf{"spark.master": fmt.Sprintf("local-cluster[%d,1,512]", executors), "spark.locality.wait": "100ms"}
	c := &cluster{App: rddtest.App(t, append([]rdd.Conf{base}, conf...)...), t: t, ctx: fault.Context(t)}
	c.executors = fault.Executors(c.ctx, t, c.App, executors)
	return c
}

func (c *cluster) ids(n, partitions int) rdd.RDD[int64] {
	return c.Range(0, int64(n), rdd.Partitions(partitions))
}

func (c *cluster) kill(e fault.Executor) {
	if !e.Kill() {
		c.t.Errorf("process %d was not there to kill", e.PID)
	}
}

// replace kills an idle executor, and waits for its successor.
func (c *cluster) replace(e fault.Executor) {
	c.t.Helper()
	c.kill(e)
	fault.Await(c.t, "the executor has ended", e.Gone)
	c.executors = fault.Executors(c.ctx, c.t, c.App, len(c.executors))
}

// killer returns a gate that kills, at the visit of the given number, the executor that first passed maps.
// With two slots, all but one of the earlier visitors have finished by then.
func (c *cluster) killer(number int, maps *fault.Gate) *fault.Gate {
	return fault.NewGate(c.t, func(v fault.Visit) error {
		if v.Number == number {
			c.kill(maps.Visits()[0].Executor)
		}
		return nil
	})
}

// damage harms every file in the application's scratch directories.
func (c *cluster) damage(harm fault.Damage, place float64) {
	files := fault.Files(c.Conf()["spark.local.dir"])
	if len(files) == 0 {
		c.t.Error("there is no scratch file to damage")
	}
	for _, path := range files {
		if err := harm(path, place); err != nil && !errors.Is(err, fs.ErrNotExist) { // those of dropped RDDs go at any time
			c.t.Error(err)
		}
	}
}

func collect[T any](c *cluster, r rdd.RDD[T]) []T {
	c.t.Helper()
	records, err := r.Collect(c.ctx)
	if err != nil {
		c.t.Fatal(err)
	}
	return records
}

// wantEachOnce checks that ids holds 0 to n-1, in any order.
func wantEachOnce(t *testing.T, ids []int64, n int) {
	t.Helper()
	seen := make([]bool, n)
	distinct := 0
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			distinct++
		}
	}
	if distinct != n || len(ids) != n {
		t.Errorf("of %d records, %d are lost and %d doubled", n, n-distinct, len(ids)-distinct)
	}
}

func wantRecomputed(t *testing.T, g *fault.Gate) {
	t.Helper()
	if len(g.Repeated()) == 0 {
		t.Error("no partition was computed again, so the fault missed")
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got error %v, want one that says %q", err, parts)
	}
}
