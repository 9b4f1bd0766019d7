// Custom defines two RDDs of its own: a source, and one whose partitions read their neighbours.
// It prints the widest gaps between consecutive numbers: the primes below 100,000, or the lines of INPUT.
//
//	custom [INPUT]
package main

import (
	"context"
	"math/big"
	"os"
	"strconv"

	"github.com/iskra-engine/iskra/rdd"
)

func main() { rdd.Main(run) }

type gap struct{ From, To, Width int }

func run(ctx context.Context, app *rdd.App) error {
	numbers := primes(app, 100_000, 4)
	if len(os.Args) > 1 {
		numbers = app.TextFile(os.Args[1]).TryMap(strconv.Atoi)
	}
	pairs, err := consecutive(ctx, app, numbers.Cache())
	if err != nil {
		return err
	}
	return pairs.Map(func(p [2]int) gap { return gap{p[0], p[1], p[1] - p[0]} }).
		SortBy(func(g gap) [2]int { return [2]int{-g.Width, g.From} }).
		Show(ctx, 3)
}

// primes is a source: it has no dependencies, and each partition tries its own share of the numbers.
func primes(app *rdd.App, below, partitions int) rdd.RDD[int] {
	return app.Define(rdd.Definition{Name: "Primes", Partitions: partitions}, func(t *rdd.Task, emit func(int)) error {
		for n := below * t.Partition() / partitions; n < below*(t.Partition()+1)/partitions; n++ {
			if big.NewInt(int64(n)).ProbablyPrime(0) { // exact below 2⁶⁴
				emit(n)
			}
		}
		return nil
	})
}

// consecutive pairs each record with the next, without a shuffle. A partition depends on its own
// parent and on the later ones, which it reads only until it has found one more record.
func consecutive(ctx context.Context, app *rdd.App, r rdd.RDD[int]) (rdd.RDD[[2]int], error) {
	partitions, err := r.NumPartitions(ctx)
	parent := rdd.Narrow(r, func(first int) (reads []int) {
		for p := first; p < partitions; p++ {
			reads = append(reads, p)
		}
		return reads
	})
	definition := rdd.Definition{Name: "Consecutive", Dependencies: []rdd.Dependency{parent}}
	return app.Define(definition, func(t *rdd.Task, emit func([2]int)) error {
		previous, started := 0, false
		for n := range parent.ReadPartition(t, t.Partition()) {
			if started {
				emit([2]int{previous, n})
			}
			previous, started = n, true
		}
		for p := t.Partition() + 1; started && p < partitions; p++ {
			for n := range parent.ReadPartition(t, p) {
				emit([2]int{previous, n})
				return nil
			}
		}
		return nil
	}), err
}
