//go:build integration && linux

package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/iskra-engine/iskra/rdd"
)

// These tell a child process which scenario to run, and in which directory.
const (
	scenarioVariable  = "CHAOS_SCENARIO"
	directoryVariable = "CHAOS_DIRECTORY"
)

// A scenario is a job that makes few enough file operations for each to be failed in turn.
type scenario struct {
	conf rdd.Conf
	// retries says that a task has more than one attempt, so that one fault in a task cannot fail the job.
	retries bool
	// needs lists operations without which the scenario has stopped testing what it is named for.
	needs []string
	run   func(ctx context.Context, app *rdd.App, output string) (answer string, _ error)
}

var (
	scratchOperations = []string{"mkdir", "create", "write", closeWritten, "open", "read", "rename", "remove"}
	saveOperations    = []string{"mkdir", "create", "write", closeWritten, "rename", "remove"}
)

func cramped(master string) rdd.Conf {
	return rdd.Conf{"spark.master": master, "spark.driver.memory": "64m", "spark.memory.fraction": "0.05"}
}

var scenarios = map[string]scenario{
	"spill":            {cramped("local[1]"), false, scratchOperations, sortWide},
	"spill with retry": {cramped("local[1,4]"), true, scratchOperations, sortWide},
	"cache":            {cramped("local[1,4]"), true, scratchOperations, cacheWide},
	"shuffle":          {rdd.Conf{"spark.master": "local-cluster[2,1,256]"}, true, scratchOperations, shuffleWide},
	"checkpoint":       {rdd.Conf{"spark.master": "local[1,4]"}, true, scratchOperations, checkpointWide},
	"save":             {rdd.Conf{"spark.master": "local[1]"}, false, saveOperations, saveWide},
	"save with retry":  {rdd.Conf{"spark.master": "local[2,4]"}, true, saveOperations, saveWide},
}

// wide returns distinct lines of about 1 KiB.
func wide(app *rdd.App, rows int64, partitions int) rdd.RDD[string] {
	return app.Range(0, rows, rdd.Partitions(partitions)).Map(func(id int64) string { return strings.Repeat(fmt.Sprintf("%016x", mix(id)), 64) })
}

func digestAll(ctx context.Context, r rdd.RDD[string]) (string, error) {
	lines, err := r.Collect(ctx)
	return digestRecords(lines), err
}

// sortWide has few keys, since each range of keys is read back by itself.
func sortWide(ctx context.Context, app *rdd.App, _ string) (string, error) {
	return digestAll(ctx, wide(app, 2200, 1).SortBy(func(line string) byte { return line[0] % 4 }, rdd.Partitions(1)))
}

func shuffleWide(ctx context.Context, app *rdd.App, _ string) (string, error) {
	return digestAll(ctx, wide(app, 2200, 2).Repartition(2))
}

// cacheWide stores more than fits, so that one RDD pushes the other to disk, and reads both back.
func cacheWide(ctx context.Context, app *rdd.App, _ string) (string, error) {
	a, b := wide(app, 1200, 1).Persist(rdd.MemoryAndDisk), wide(app, 1300, 1).Persist(rdd.MemoryAndDisk)
	return digestAll(ctx, a.Union(b, a, b))
}

func checkpointWide(ctx context.Context, app *rdd.App, _ string) (string, error) {
	return digestAll(ctx, wide(app, 400, 2).Checkpoint())
}

func saveWide(ctx context.Context, app *rdd.App, output string) (string, error) {
	return "saved", wide(app, 2400, 3).SaveAsTextFile(ctx, output)
}

// runScenario is the whole life of a child. It prints the answer, if the job gives one.
func runScenario(name string) {
	s, d := scenarios[name], disk{root: os.Getenv(directoryVariable)}
	conf := rdd.Conf{"spark.local.dir": d.scratch(), "spark.checkpoint.dir": d.checkpoints()}
	maps.Copy(conf, s.conf)
	check := func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, failurePrefix, err)
			os.Exit(1)
		}
	}
	check(submitToSupervisor())
	app, err := rdd.NewApp(context.Background(), conf)
	check(err)
	answer, err := s.run(context.Background(), app, d.output())
	if err == nil {
		fmt.Print(answer)
	}
	check(errors.Join(err, app.Close()))
	os.Exit(0)
}

const failurePrefix = "the job failed:"
