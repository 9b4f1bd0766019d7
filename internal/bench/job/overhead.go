package main

import (
	"context"

	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

func tasks(ctx context.Context, app *rdd.App, _ string) spec.Checksum {
	n := spec.Scaled(10_000)
	return total(ctx, app.Range(0, n, rdd.Partitions(int(n))).Map(spec.Mix))
}

func jobs(ctx context.Context, app *rdd.App, _ string) spec.Checksum {
	var sum int64
	for j := range spec.Scaled(300) {
		sum += spec.Must(rdd.Sum(ctx, app.Parallelize([]int64{2 * j, 2*j + 1}, rdd.Partitions(2)).Map(spec.Mix)))
	}
	return spec.IntChecksum(sum)
}

func start(ctx context.Context, app *rdd.App, _ string) spec.Checksum {
	return sumByKey(ctx, app, 1000, 10, rdd.Partitions(2))
}
