// Command memory measures what Iskra's memory limit costs, and whether it holds. It runs on Linux,
// and exits 1 if an answer is wrong or an executor outgrows its container.
//
// SCALE multiplies the sizes. WORKLOADS is a regular expression that picks lines by name, such as
// "sort", "strings" or "cache|checkpoint".
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"

	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

const mib = 1 << 20

var chosen = regexp.MustCompile(os.Getenv("WORKLOADS")).MatchString

func main() {
	rdd.Init()
	ctx := context.Background()
	err := spilling(ctx)
	if chosen("cache") {
		err = errors.Join(err, caching(ctx))
	}
	if chosen("checkpoint") {
		err = errors.Join(err, checkpointing(ctx))
	}
	spec.Check(err)
}

// on runs use with new executors, whose peak sizes owe nothing to earlier work.
func on[T any](ctx context.Context, executors int, executorMiB int64, conf rdd.Conf, use func(*rdd.App) T) T {
	settings := rdd.Conf{"spark.master": fmt.Sprintf("local-cluster[%d,1,%d]", executors, executorMiB), "spark.task.maxFailures": "1"}
	maps.Copy(settings, conf)
	app := spec.Must(rdd.NewApp(ctx, settings))
	defer func() { spec.Check(app.Close()) }()
	return use(app)
}
