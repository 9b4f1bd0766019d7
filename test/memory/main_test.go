// Package memory_test runs jobs in far too little memory, through the public API.
package memory_test

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestMain(m *testing.M) {
	if job := localJobs[os.Getenv(localJobVariable)]; job != nil {
		rdd.Main(job)
		return
	}
	harness.Main(m)
}

const (
	mib          = 1 << 20
	smallCluster = "local-cluster[2,1,64]"
)

var (
	// small is the least memory that Iskra takes, with 26 MiB for execution and storage.
	small = rdd.Conf{"spark.driver.memory": "64m", "spark.executor.memory": "64m"}
	// tiny leaves 4 MiB of that, so that a few more make a task spill.
	tiny  = rdd.Conf{"spark.driver.memory": "64m", "spark.executor.memory": "64m", "spark.memory.fraction": "0.1"}
	ample = rdd.Conf{"spark.driver.memory": "8g", "spark.executor.memory": "8g"}
)

func on(t *testing.T, master string, conf ...rdd.Conf) *rdd.App {
	t.Helper()
	return rddtest.App(t, append(conf, rdd.Conf{"spark.master": master})...)
}

// must is for calls that the test cannot go on without; the panic shows the error and the line.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// eventually collects garbage until check has nothing to complain of.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		runtime.GC()
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// countFiles counts the files under dir, which may be changing.
func countFiles(dir string) (files int) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files++
		}
		return nil
	})
	return files
}

func atMostFiles(dir string, most int) func() error {
	return func() error {
		if files := countFiles(dir); files > most {
			return fmt.Errorf("%s holds %d files, want at most %d", dir, files, most)
		}
		return nil
	}
}

// usage reads the memory of one executor.
func usage(t *testing.T, app *rdd.App) rdd.MemoryUsage {
	return must(app.Range(0, 1, rdd.Partitions(1)).MapPartitions(func(task *rdd.Task, _ iter.Seq[int64], emit func(rdd.MemoryUsage)) error {
		emit(task.Memory())
		return nil
	}).First(t.Context()))
}

func chain(sum, next uint64) uint64 {
	sum = (sum ^ next) * 0x9e3779b97f4a7c15
	return sum ^ sum>>29
}

// A summary stands for a partition's records, in order.
type summary struct {
	Records, Spilled int64
	Checksum         uint64
}

// summarize also says how much the tasks of the last stage spilled.
func summarize(t *testing.T, digests rdd.RDD[uint64]) (parts []summary, spilled int64) {
	t.Helper()
	parts, err := digests.MapPartitions(func(task *rdd.Task, in iter.Seq[uint64], emit func(summary)) error {
		var s summary
		for digest := range in {
			s.Records, s.Checksum = s.Records+1, chain(s.Checksum, digest)
		}
		s.Spilled = task.Memory().Spilled
		emit(s)
		return nil
	}).Collect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i := range parts {
		spilled, parts[i].Spilled = spilled+parts[i].Spilled, 0
	}
	return parts, spilled
}
