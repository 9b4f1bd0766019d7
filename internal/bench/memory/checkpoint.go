package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/iskra-engine/iskra/internal/bench/resident"
	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

const (
	iterations      = 1000
	checkpointEvery = 50
	reportEvery     = 200
)

// checkpointing runs a job whose every iteration shuffles and caches, and never unpersists.
func checkpointing(ctx context.Context) error {
	keys := spec.Scaled(200_000)
	dir := spec.Must(os.MkdirTemp("", "iskra-bench-"))
	defer os.RemoveAll(dir)
	fmt.Printf("\n%d iterations over %d keys on local-cluster[2,1,%d], with a checkpoint every %d\n%10s %14s %14s %18s\n",
		iterations, keys, smallMiB, checkpointEvery, "iterations", "ms each", "peak disk MiB", "executor peak MiB")
	return on(ctx, 2, smallMiB, rdd.Conf{"spark.local.dir": dir, "spark.checkpoint.dir": dir}, func(app *rdd.App) error {
		state := app.Range(0, keys).MapToPair(func(k int64) (int64, int64) { return k, 0 })
		var elapsed time.Duration
		var disk int64
		for i := int64(1); i <= iterations; i++ {
			start := time.Now()
			state = state.MapToPair(func(k, v int64) (int64, int64) { return (k + 1) % keys, v + 1 }).ReduceByKey(rdd.Add).Cache()
			if i%checkpointEvery == 0 {
				state.Checkpoint()
			}
			if sum := spec.Must(rdd.Sum(ctx, state.Values())); sum != i*keys {
				return fmt.Errorf("checkpoint: WRONG after %d iterations", i)
			}
			if elapsed += time.Since(start); i%checkpointEvery == checkpointEvery-1 {
				disk = max(disk, bytesUnder(dir))
			}
			if i%reportEvery == 0 {
				peak := spec.Must(state.Values().Aggregate(ctx, 0, func(peak, _ int64) int64 {
					if peak == 0 {
						return resident.Peak()
					}
					return peak
				}, func(a, b int64) int64 { return max(a, b) }))
				fmt.Printf("%10d %14.2f %14.1f %18d\n", i, elapsed.Seconds()*1000/reportEvery, float64(disk)/mib, peak/mib)
				elapsed, disk = 0, 0
			}
		}
		return nil
	})
}

// bytesUnder skips the files that are removed as it walks.
func bytesUnder(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
