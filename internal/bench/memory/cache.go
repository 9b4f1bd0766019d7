package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

const (
	cachedBytes = 2_000_000_000
	passes      = 3
)

type point struct{ X, Y, Z, W int64 }

func pointAt(i int64) point { return point{i, i >> 1, i >> 2, i >> 3} }

// add is a variable, so that the plain loop calls a function value as the engine must.
var add = func(sum int64, p point) int64 { return sum + p.X*p.Y + p.Z*p.W }

type cpu struct{ Collector, Total float64 }

// cpuTime reads the one executor's, in seconds.
func cpuTime(ctx context.Context, app *rdd.App) cpu {
	return spec.Must(app.Range(0, 1, rdd.Partitions(1)).MapPartitions(func(_ *rdd.Task, _ iter.Seq[int64], emit func(cpu)) error {
		collector := []metrics.Sample{{Name: "/cpu/classes/gc/total:cpu-seconds"}}
		metrics.Read(collector)
		var used syscall.Rusage
		err := syscall.Getrusage(syscall.RUSAGE_SELF, &used)
		emit(cpu{collector[0].Value.Float64(), time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()})
		return err
	}).First(ctx))
}

func bestOf(pass func() int64) (seconds float64, sum int64) {
	seconds = math.Inf(1)
	for range passes {
		start := time.Now()
		sum = pass()
		seconds = min(seconds, time.Since(start).Seconds())
	}
	return seconds, sum
}

func caching(ctx context.Context) error {
	n := spec.Scaled(cachedBytes) / 32
	points := make([]point, n)
	for i := range points {
		points[i] = pointAt(int64(i))
	}
	loop, want := bestOf(func() (sum int64) {
		for _, p := range points {
			sum = add(sum, p)
		}
		return sum
	})
	runtime.GC()

	fmt.Printf("\n%.1f GB cached on one executor with one core\n", float64(n*32)/1e9)
	executorMiB := 512 + 3*spec.Scaled(cachedBytes)/mib
	got := on(ctx, 1, executorMiB, nil, func(app *rdd.App) int64 {
		cached := app.Range(0, n, parts).Map(pointAt).Cache()
		spec.Must(cached.Count(ctx))
		seconds, sum := bestOf(func() int64 { return spec.Must(cached.Aggregate(ctx, 0, add, rdd.Add)) })
		used := cpuTime(ctx, app)
		fmt.Printf("flat:    a pass takes %.3f s, and a loop over a slice %.3f s: %.2fx; the collector takes %.2f%% of CPU time\n",
			seconds, loop, seconds/loop, 100*used.Collector/used.Total)
		return sum
	})
	s := texts()
	n = spec.Scaled(cachedBytes) / s.recordBytes
	value := s.value
	gotTexts := on(ctx, 1, executorMiB, nil, func(app *rdd.App) int64 {
		cached := app.Range(0, n, parts).Map(value).Cache()
		spec.Must(cached.Count(ctx))
		seconds, sum := bestOf(func() int64 { return spec.Must(rdd.Sum(ctx, cached.Map(read))) })
		used := cpuTime(ctx, app)
		fmt.Printf("strings: a pass takes %.3f s; the collector takes %.2f%% of CPU time\n", seconds, 100*used.Collector/used.Total)
		return sum
	})
	if got != want || gotTexts != n*(n-1)/2 {
		return errors.New("cache: WRONG")
	}
	return nil
}
