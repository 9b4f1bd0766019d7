// Pi estimates π from the share of random points in a square that fall inside its circle.
//
//	pi [-samples N]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"

	"github.com/iskra-engine/iskra/rdd"
)

var samples = flag.Int64("samples", 10_000_000, "how many points to throw")

func main() {
	flag.Parse()
	rdd.Main(func(ctx context.Context, app *rdd.App) error {
		if *samples < 1 {
			return errors.New("-samples must be at least 1")
		}
		inside, err := app.Range(0, *samples).Filter(func(int64) bool {
			x, y := rand.Float64(), rand.Float64()
			return x*x+y*y < 1
		}).Count(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("Pi is roughly %.4f\n", 4*float64(inside)/float64(*samples))
		return nil
	})
}
