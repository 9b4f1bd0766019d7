package main // want package:"program"

import (
	"context"
	"flag"

	"github.com/iskra-engine/iskra/rdd"
)

var early, late int

// Only a library calls the function that calls rdd.Main, as with cobra.
func main() {
	command := flag.FlagSet{Usage: func() {
		early = 1
		rdd.Main(func(_ context.Context, app *rdd.App) error {
			late = 1 // want `package variable late `
			app.Parallelize([]int{1}).Map(func(int) int { return early + late })
			return nil
		})
	}}
	command.Parse([]string{"-h"})
}
