// Pagerank prints the pages that a random surfer visits most. Each line of INPUT is a link: two page
// names, from and to. Without INPUT it ranks a small generated web.
//
//	pagerank [-iterations N] [INPUT]
package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/iskra-engine/iskra/rdd"
)

const damping = 0.85

var iterations = flag.Int("iterations", 20, "how many times to pass rank along the links")

func main() {
	flag.Parse()
	rdd.Main(run)
}

func run(ctx context.Context, app *rdd.App) error {
	lines := app.Range(1, 100).Map(func(i int64) string { return fmt.Sprintf("page%d page%d", i, i/3) })
	if flag.NArg() > 0 {
		lines = app.TextFile(flag.Arg(0))
	}
	// Everything is placed by one partitioner, so that the joins below shuffle nothing.
	byPage := rdd.PartitionedBy(rdd.HashPartitioner(app.DefaultParallelism()))
	edges := lines.Filter(func(line string) bool { return strings.TrimSpace(line) != "" }).TryMapToPair(parseLink).Distinct()
	links := edges.Cogroup(edges.MapToPair(func(from, to string) (string, string) { return to, from }), byPage).
		MapValues(func(outAndIn rdd.Both[[]string, []string]) []string { return outAndIn.Left }). // pages that link nowhere stay
		Cache()
	count, err := links.Count(ctx)
	if err != nil {
		return err
	}
	pages := float64(count)

	ranks := links.MapValues(func([]string) float64 { return 1 / pages })
	for range *iterations {
		received := links.Join(ranks).
			FlatMapToPair(func(page string, p rdd.Both[[]string, float64], emit func(string, float64)) {
				emit(page, 0) // even if nothing links to it
				for _, target := range p.Left {
					emit(target, damping*p.Right/float64(len(p.Left)))
				}
			}).
			ReduceByKey(rdd.Add, byPage)
		followed, err := rdd.Sum(ctx, received.Values())
		if err != nil {
			return err
		}
		// A surfer who follows no link jumps to any page.
		ranks = received.MapValues(func(rank float64) float64 { return rank + (1-followed)/pages })
	}

	top, err := ranks.Top(ctx, 10, func(p rdd.Pair[string, float64]) float64 { return p.Value })
	for _, p := range top {
		fmt.Printf("%.4f %s\n", p.Value, p.Key)
	}
	return err
}

func parseLink(line string) (from, to string, _ error) {
	names := strings.Fields(line)
	if len(names) != 2 {
		return "", "", fmt.Errorf("%q is not two page names", line)
	}
	return names[0], names[1], nil
}
