// Command recovery measures what the loss of an executor costs: it times a job of several stages
// on four executors, without a fault and with one of them killed halfway.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/iskra-engine/iskra/rdd"
)

const (
	executors = 4
	target    = 1.5
)

func main() {
	rdd.Init()
	rows := flag.Int64("rows", 24_000_000, "the number of input rows")
	reps := flag.Int("reps", 4, "the number of pairs of runs")
	flag.Parse()
	if err := compare(context.Background(), *rows, max(*reps, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "recovery:", err)
		os.Exit(1)
	}
}

// compare alternates the two kinds of run, so that drift in the machine's speed affects both alike.
func compare(ctx context.Context, rows int64, reps int) error {
	var ratios []float64
	fmt.Printf("%-12s %-12s %-12s %s\n", "fault-free", "killed at", "with a kill", "ratio")
	for range reps {
		want, clean, err := measure(ctx, rows, 0)
		if err != nil {
			return err
		}
		got, killed, err := measure(ctx, rows, clean/2)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("the answer after the kill is %v, not %v", got, want)
		}
		ratio := killed.Seconds() / clean.Seconds()
		ratios = append(ratios, ratio)
		fmt.Printf("%-12v %-12v %-12v %.2fx\n", clean.Round(time.Millisecond), (clean / 2).Round(time.Millisecond), killed.Round(time.Millisecond), ratio)
	}
	slices.Sort(ratios)
	fmt.Printf("median ratio: %.2fx (target: under %.1fx)\n", (ratios[(reps-1)/2]+ratios[reps/2])/2, target)
	return nil
}

// measure times the job on a new application with default settings, once its executors have started.
// Unless killAfter is zero, it kills one of them that long into the job.
func measure(ctx context.Context, rows int64, killAfter time.Duration) (_ answer, _ time.Duration, err error) {
	app, err := rdd.NewApp(ctx, rdd.Conf{"spark.master": fmt.Sprintf("local-cluster[%d,1,1024]", executors), "spark.log.level": "error"})
	if err != nil {
		return answer{}, 0, err
	}
	defer func() { err = errors.Join(err, app.Close()) }()
	victim, err := awaitExecutors(ctx, app)
	if err != nil {
		return answer{}, 0, err
	}
	if killAfter > 0 {
		killed := make(chan error, 1)
		timer := time.AfterFunc(killAfter, func() { killed <- victim.Kill() })
		defer func() {
			if timer.Stop() {
				killed <- errors.New("the job ended before the kill")
			}
			err = errors.Join(err, <-killed)
		}()
	}
	start := time.Now()
	result, err := job(ctx, app, rows)
	return result, time.Since(start), err
}

// awaitExecutors runs tiny jobs until every executor takes part in one, and returns one of them.
func awaitExecutors(ctx context.Context, app *rdd.App) (*os.Process, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("the executors have not all started"))
	defer cancel()
	processes := app.Range(0, executors, rdd.Partitions(executors)).Map(func(int64) int { return os.Getpid() })
	for {
		ids, err := processes.Collect(ctx)
		if err != nil {
			return nil, err
		}
		if slices.Sort(ids); len(slices.Compact(ids)) == executors {
			return os.FindProcess(ids[0])
		}
	}
}
