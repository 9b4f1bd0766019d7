// Kmeans prints the centres of k clusters. Each line of INPUT is a point: two numbers.
// Without INPUT it clusters points scattered around (0,0), (10,20) and (20,40).
//
//	kmeans [-k N] [INPUT]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/iskra-engine/iskra/rdd"
)

const maxIterations = 100

var k = flag.Int("k", 3, "how many clusters to find")

type point struct{ x, y float64 }

// A cluster is the sum of its points.
type cluster struct {
	point
	size float64
}

func main() {
	flag.Parse()
	rdd.Main(run)
}

func run(ctx context.Context, app *rdd.App) error {
	points := app.Range(0, 30_000).Map(scatter)
	if flag.NArg() > 0 {
		points = app.TextFile(flag.Arg(0)).TryMap(parsePoint)
	}
	points = points.Cache()

	// Start from points far apart: each is the farthest from those before it.
	centres, err := points.Take(ctx, min(*k, 1))
	for err == nil && len(centres) > 0 && len(centres) < *k {
		var farthest []point
		farthest, err = points.Top(ctx, 1, func(p point) float64 { return distance(p, centres[nearest(p, centres)]) })
		centres = append(centres, farthest...)
	}
	if err != nil {
		return err
	}

	for i, moved := 0, len(centres) > 0; moved && i < maxIterations; i++ {
		// The function takes the centres as they are now, so the loop below may change them.
		clusters, err := points.MapToPair(func(p point) (int, cluster) { return nearest(p, centres), cluster{p, 1} }).
			ReduceByKey(func(a, b cluster) cluster { return cluster{point{a.x + b.x, a.y + b.y}, a.size + b.size} }).
			Collect(ctx)
		if err != nil {
			return err
		}
		moved = false
		for _, c := range clusters {
			mean := point{c.Value.x / c.Value.size, c.Value.y / c.Value.size}
			moved = moved || mean != centres[c.Key]
			centres[c.Key] = mean
		}
	}

	slices.SortFunc(centres, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	for _, c := range centres {
		fmt.Printf("%.2f %.2f\n", c.x, c.y)
	}
	return nil
}

func distance(a, b point) float64 { return math.Hypot(a.x-b.x, a.y-b.y) }

func nearest(p point, centres []point) (best int) {
	for i, c := range centres {
		if distance(p, c) < distance(p, centres[best]) {
			best = i
		}
	}
	return best
}

// scatter is seeded by its argument, so a task that runs again makes the same points.
func scatter(i int64) point {
	random, blob := rand.New(rand.NewPCG(1, uint64(i))), float64(i%3)
	return point{10*blob + random.NormFloat64(), 20*blob + random.NormFloat64()}
}

func parsePoint(line string) (p point, _ error) {
	if _, err := fmt.Sscanln(line, &p.x, &p.y); err != nil {
		return p, fmt.Errorf("%q is not two numbers: %w", line, err)
	}
	return p, nil
}
