package main // want package:"program"

import (
	"context"

	"github.com/iskra-engine/iskra/jobs/layered/settings"
	"github.com/iskra-engine/iskra/jobs/library"
	"github.com/iskra-engine/iskra/rdd"
)

func main() {
	settings.Early = 1
	rdd.Main(func(ctx context.Context, app *rdd.App) error {
		settings.Limit = 10 // want `sets package variable settings.Limit at main.go:14.*read it at settings.go:10`
		settings.SetScale(2)
		r := app.Parallelize([]int{1}).Map(settings.Apply) // want `sets package variable settings.scale at settings.go:8`
		r.Foreach(ctx, settings.Count)                     // want `change package variable settings.calls at settings.go:12`
		sum := 0
		library.Each(ctx, r, func(x int) { sum += x }) // want `tasks of Foreach \(library.go:\d+\) change captured variable sum `
		println(sum, settings.Calls())
		return nil
	})
}
