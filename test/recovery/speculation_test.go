package recovery_test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

var speculative = rdd.Conf{"spark.speculation": "true", "spark.speculation.quantile": "0.5"}

// photoFinish returns a gate that holds partition 1 until a copy of it arrives, and releases both.
func photoFinish(t *testing.T) (g *fault.Gate) {
	g = fault.NewGate(t, func(v fault.Visit) error {
		if v.Partition == 1 {
			fault.Await(t, "a speculative copy has caught up", func() bool { return g.Count(1) > 1 })
		}
		return nil
	})
	return g
}

func TestAccumulatorsCountOnceDespiteSpeculation(t *testing.T) {
	countInBothStages(start(t, 2, speculative), math.MaxInt, photoFinish(t), photoFinish(t))
}

// SPARK-4879.
func TestRacingAttemptsCommitOneFile(t *testing.T) {
	c, gate, dir := start(t, 2, speculative), photoFinish(t), filepath.Join(t.TempDir(), "out")
	if err := fault.After(c.ids(savedRows, 4), math.MaxInt, gate).SaveAsTextFile(c.ctx, dir); err != nil {
		t.Fatal(err)
	}
	fault.Executors(c.ctx, t, c.App, 2) // the loser has ended, and cleaned up whatever it will
	wantEachOnce(t, savedIDs(t, dir, 4), savedRows)
	wantRecomputed(t, gate)
}
