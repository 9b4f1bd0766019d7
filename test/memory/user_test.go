package memory_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/rdd"
)

func hoard(pieces int) (kept [][]byte) {
	for range pieces {
		kept = append(kept, bytes.Repeat([]byte{1}, mib))
	}
	return kept
}

func TestEngineGivesWayToUserCode(t *testing.T) {
	app := on(t, "local-cluster[1,1,64]")
	cached := app.Range(0, 2*mib, rdd.Partitions(8)).Persist(rdd.MemoryAndDisk)
	want := must(rdd.Sum(t.Context(), cached))
	readings := must(app.Range(0, 1, rdd.Partitions(1)).MapPartitions(func(task *rdd.Task, _ iter.Seq[int64], emit func(rdd.MemoryUsage)) error {
		emit(task.Memory())
		kept := hoard(36)
		for deadline := time.Now().Add(time.Minute); task.Memory().Storage > 8*mib && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			runtime.GC()
		}
		emit(task.Memory())
		runtime.KeepAlive(kept)
		return nil
	}).Collect(t.Context()))
	before, after := readings[0], readings[1]
	if before.Storage < 16*mib || before.User > before.UserRegion || after.Storage > 8*mib || after.User < 30*mib {
		t.Errorf("went from %+v to %+v, want the cache to make room for 36 MiB of user memory", before, after)
	}
	if got := must(rdd.Sum(t.Context(), cached)); got != want {
		t.Errorf("the evicted RDD sums to %d, want %d", got, want)
	}
}

func TestUserCodeThatExhaustsMemoryIsNamed(t *testing.T) {
	app := on(t, "local-cluster[1,1,64]", rdd.Conf{"spark.executor.memoryOverhead": "16m", "spark.task.maxFailures": "1"})
	err := app.Range(0, 1, rdd.Partitions(1)).Foreach(t.Context(), func(int64) {
		kept := hoard(128)
		time.Sleep(time.Minute)
		runtime.KeepAlive(kept)
	})
	wantError(t, err, "out of memory: user code holds", "spark.executor.memory", "partition 0 of Foreach at user_test.go", "memory_test.hoard")
}

// localJobVariable makes the test binary run one of localJobs under rdd.Main, which governs the whole process.
const localJobVariable = "MEMORY_TEST_JOB"

var localJobs = map[string]func(context.Context, *rdd.App) error{
	"stops": func(ctx context.Context, app *rdd.App) error {
		fmt.Println("the action returned:", app.Range(0, 1).ForeachPartition(ctx, func(task *rdd.Task, _ iter.Seq[int64]) error {
			kept := hoard(100)
			for task.Context().Err() == nil {
				runtime.GC()
			}
			runtime.KeepAlive(kept)
			return nil
		}))
		fmt.Println("the next counts", must(app.Range(0, 10).Count(ctx)))
		return nil
	},
	"grows": func(ctx context.Context, app *rdd.App) error {
		return app.Range(0, 1).Foreach(ctx, func(int64) {
			for kept := hoard(1); ; time.Sleep(5 * time.Millisecond) {
				if len(kept) < 256 {
					kept = append(kept, hoard(1)...)
				}
			}
		})
	},
}

func TestLocalDriverFailsItsTasksBeforeItExits(t *testing.T) {
	for job, want := range map[string]struct {
		code   int
		output []string
	}{
		"stops": {0, []string{"the action returned: ForeachPartition at user_test.go", "out of memory", "spark.driver.memory", "the next counts 10"}},
		"grows": {52, []string{"iskra: out of memory", "spark.driver.memory", "memory_test.hoard"}},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, must(os.Executable()))
		cmd.Env = append(os.Environ(), localJobVariable+"="+job, `ISKRA_SUBMITTED={"spark.master": "local[1]", "spark.driver.memory": "64m", "spark.driver.memoryOverhead": "16m"}`)
		output, _ := cmd.CombinedOutput()
		for _, part := range want.output {
			if code := cmd.ProcessState.ExitCode(); code != want.code || !strings.Contains(string(output), part) {
				t.Fatalf("%s: got status %d, want %d and %q in\n%s", job, code, want.code, part, output)
			}
		}
	}
}
