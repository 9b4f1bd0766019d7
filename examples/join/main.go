// Join runs two map stages side by side and one result stage, and prints its lineage.
package main

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/iskra-engine/iskra/rdd"
)

func main() { rdd.Main(threeStageJoin) }

func threeStageJoin(ctx context.Context, app *rdd.App) error {
	digits := []int{1, 2, 3, 4, 5}
	next := app.Parallelize(digits).MapToPair(func(x int) (int, int) { return x, x + 1 })
	tens := app.Parallelize(digits).MapToPair(func(x int) (int, int) { return x, x * 10 })

	type joined = rdd.Pair[int, rdd.Both[int, int]]
	sums := tens.Join(next).
		Filter(func(k int, _ rdd.Both[int, int]) bool { return k%2 == 0 }).
		MapPartitions(func(_ *rdd.Task, in iter.Seq[joined], emit func([2]int)) error {
			for p := range in {
				emit([2]int{p.Key, p.Value.Left + p.Value.Right})
			}
			return nil
		})
	rows, err := sums.Take(ctx, 2)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b [2]int) int { return a[0] - b[0] }) // a join's order is that of its keys' hashes
	for _, row := range rows {
		fmt.Printf("(%d,%d)\n", row[0], row[1])
	}
	fmt.Print("\n", sums.DebugString())
	return nil
}
