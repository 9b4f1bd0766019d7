package memory_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/harness"
)

type counts = rdd.PairRDD[int64, int64]

var checkpoints = map[string]func(counts) counts{"Checkpoint": counts.Checkpoint, "LocalCheckpoint": counts.LocalCheckpoint}

func TestCheckpointFixesTheRecordsAndCutsTheLineage(t *testing.T) {
	harness.Each(t, func(t *testing.T, app *rdd.App) {
		must(0, app.SetCheckpointDir(t.TempDir()))
		for name, checkpoint := range checkpoints {
			for _, usedBefore := range []bool{false, true} {
				random := app.Range(0, 1000, two).MapToPair(func(i int64) (int64, int64) { return i, 0 }).
					PartitionBy(rdd.HashPartitioner(3)).MapValues(func(int64) int64 { return rand.Int64() })
				if usedBefore {
					must(random.Count(t.Context()))
				}
				if checkpoint(random); random.IsCheckpointed() {
					t.Errorf("%s is not lazy", name)
				}
				first := must(random.Values().Collect(t.Context()))
				random.Unpersist()
				if len(first) != 1000 || !slices.Equal(first, must(random.Values().Collect(t.Context()))) {
					t.Errorf("%s: the records have changed", name)
				}
				plan := random.ReduceByKey(rdd.Add).DebugString()
				if !random.IsCheckpointed() || !strings.Contains(plan, name+"[") || strings.Contains(plan, "Range") || strings.Contains(plan, "+-") {
					t.Errorf("%s: want no ancestors and no shuffle in\n%s", name, plan)
				}
			}
			if n := must(checkpoint(rdd.AsPairs(app.Empty[rdd.Pair[int64, int64]]())).Count(t.Context())); n != 0 {
				t.Errorf("%s of nothing has %d records", name, n)
			}
		}
	})
}

// SPARK-4672: an iterative job's lineage grew without end.
func TestIteratingWithCheckpointsStaysFlat(t *testing.T) {
	const keys, iterations, every = 64, 1000, 50
	for name, checkpoint := range checkpoints {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			app := on(t, "local[2]", ample, rdd.Conf{"spark.checkpoint.dir": dir, "spark.default.parallelism": "2"})
			state := app.Range(0, keys).MapToPair(func(i int64) (int64, int64) { return i, 0 })
			var lines []int
			for i := 1; i <= iterations; i++ {
				state = state.MapToPair(func(k, v int64) (int64, int64) { return (k + 1) % keys, v + 1 }).ReduceByKey(rdd.Add).Cache()
				if i%every == 0 {
					lines = append(lines, strings.Count(state.DebugString(), "\n"))
					checkpoint(state)
					if sum := must(rdd.Sum(t.Context(), state.Values())); sum != int64(i*keys) {
						t.Fatalf("after %d iterations the sum is %d", i, sum)
					}
				}
			}
			if slices.Max(lines) > 2*every+2 {
				t.Errorf("the lineage had %v RDDs", lines)
			}
			eventually(t, atMostFiles(dir, 3)) // two partitions and the marker
			eventually(t, func() error {
				if stored := usage(t, app).Storage; stored > 4*keys*16 {
					return fmt.Errorf("the executor still stores %d bytes", stored)
				}
				return nil
			})
			runtime.KeepAlive(state)
			must(0, app.Close())
			if left := must(os.ReadDir(dir)); len(left) > 0 {
				t.Errorf("closing left %v", left)
			}
		})
	}
}

func TestCheckpointFilesCanBeKept(t *testing.T) {
	dir := t.TempDir()
	app := on(t, "local[2]", rdd.Conf{"spark.checkpoint.dir": dir, "spark.cleaner.referenceTracking.cleanCheckpoints": "false"})
	must(app.Range(0, 10, two).Checkpoint().Count(t.Context()))
	must(0, app.Close())
	if parts := must(filepath.Glob(dir + "/rdd-*/part-*")); len(parts) != 2 {
		t.Errorf("closing left %v, want two parts", parts)
	}
}

func TestCheckpointFailuresAreExplained(t *testing.T) {
	app := on(t, "local[2]")
	r := app.Range(0, 1000, two).Map(func(i int64) string { return strconv.FormatInt(i, 10) }).Checkpoint()
	_, err := r.Count(t.Context())
	wantError(t, err, "Checkpoint at checkpoint_test.go", "SetCheckpointDir", "spark.checkpoint.dir")

	dir := t.TempDir()
	must(0, app.SetCheckpointDir(dir))
	must(r.Count(t.Context()))
	part := must(filepath.Glob(dir + "/rdd-*/part-00001"))[0]
	must(0, os.Remove(part))
	_, err = r.Count(t.Context())
	wantError(t, err, "read checkpoint "+part, "lineage has been cut")
}

func TestOnlyACheckpointInFilesSurvivesItsExecutor(t *testing.T) {
	app := on(t, "local-cluster[1,1,64]", rdd.Conf{"spark.checkpoint.dir": t.TempDir()})
	pids := func() rdd.RDD[int] {
		return app.Range(0, 1, rdd.Partitions(1)).Map(func(int64) int { return os.Getpid() })
	}
	inFiles, local := pids().Checkpoint(), pids().LocalCheckpoint()
	pid := must(inFiles.First(t.Context()))
	must(local.First(t.Context()))
	must(0, syscall.Kill(pid, syscall.SIGKILL))
	if got := must(inFiles.First(t.Context())); got != pid {
		t.Errorf("the checkpoint holds %d, want %d", got, pid)
	}
	_, err := local.First(t.Context())
	wantError(t, err, "LocalCheckpoint at checkpoint_test.go", "partition 0 of the local checkpoint is lost")
}
