package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/iskra-engine/iskra/internal/bench/resident"
	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

const (
	inputBytes = 5_000_000_000
	smallMiB   = 256
	overhead   = 64
	ampleMiB   = 8192
)

var parts = rdd.Partitions(8)

// A row is what an operation's output record comes to.
type row struct {
	// Proof sums, over all rows, to a number that a plain loop over the input can work out.
	Proof int64
	// Order rises through a sort's output, and in a group depends on the order of the values.
	Order int64
}

// An outcome is what some rows come to, in order.
type outcome struct {
	Proof, Chain int64
	Unsorted     int64
	First, Last  int64
	Rows         int64
}

type partition struct {
	outcome
	Peak int64
}

func (o *outcome) append(next outcome, sorted bool) {
	if next.Rows == 0 {
		return
	}
	if o.Rows == 0 {
		o.First = next.First
	} else if sorted && next.First < o.Last {
		o.Unsorted++
	}
	o.Proof, o.Chain, o.Unsorted = o.Proof+next.Proof, o.Chain*spec.Prime+next.Chain, o.Unsorted+next.Unsorted
	o.Last, o.Rows = next.Last, o.Rows+next.Rows
}

type measurement struct {
	outcome
	seconds float64
	peak    int64
}

func measure(ctx context.Context, executorMiB int64, w workload) measurement {
	return on(ctx, 2, executorMiB, rdd.Conf{"spark.executor.memoryOverhead": fmt.Sprint(overhead)}, func(app *rdd.App) (m measurement) {
		start, sorted := time.Now(), w.sorted
		partitions := spec.Must(w.rows(app).MapPartitions(func(_ *rdd.Task, rows iter.Seq[row], emit func(partition)) error {
			var o outcome
			for r := range rows {
				o.append(outcome{Proof: r.Proof, Chain: r.Proof + r.Order, First: r.Order, Last: r.Order, Rows: 1}, sorted)
			}
			emit(partition{o, resident.Peak()})
			return nil
		}).Collect(ctx))
		m.seconds = time.Since(start).Seconds()
		for _, p := range partitions {
			m.append(p.outcome, sorted)
			m.peak = max(m.peak, p.Peak)
		}
		return m
	})
}

func spilling(ctx context.Context) (err error) {
	header := fmt.Sprintf("%.1f GB on local-cluster[2,1,%d] with %d MiB of overhead, against executors of %d MiB\n%-28s %9s %8s %8s %9s  %s\n",
		float64(spec.Scaled(inputBytes))/1e9, smallMiB, overhead, ampleMiB, "workload", "peak MiB", "seconds", "ample", "slowdown", "answer")
	for _, w := range workloads() {
		if !chosen(w.name) {
			continue
		}
		fmt.Print(header)
		header = ""
		small, ample := measure(ctx, smallMiB, w), measure(ctx, ampleMiB, w)
		verdict, failed := "right, identical", true
		switch {
		case small.Proof != w.proof() || small.Unsorted > 0:
			verdict = "WRONG"
		case small.outcome != ample.outcome:
			verdict = "DIFFERS with ample memory"
		case small.peak > (smallMiB+overhead)*mib:
			verdict += "; OVER THE LIMIT"
		default:
			failed = false
		}
		fmt.Printf("%-28s %9d %8.1f %8.1f %8.2fx  %s\n", w.name, small.peak/mib, small.seconds, ample.seconds, small.seconds/ample.seconds, verdict)
		if failed {
			err = errors.Join(err, fmt.Errorf("%s: %s", w.name, verdict))
		}
	}
	return err
}
