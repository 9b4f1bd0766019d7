package library // want package:"program"

import (
	"context"

	"github.com/iskra-engine/iskra/rdd"
)

var least int

func Each[T any](ctx context.Context, r rdd.RDD[T], f func(T)) { r.Foreach(ctx, f) }

// Nothing calls these, but whatever does has an RDD, and so is the driver.

func AtLeast(r rdd.RDD[int], n int) rdd.RDD[int] {
	least = n // want `sets package variable library.least `
	return r.Filter(func(x int) bool { return x >= least })
}

type Job struct{ rows int }

func (j *Job) Run(ctx context.Context, r rdd.RDD[int]) int {
	r.Foreach(ctx, func(int) { j.rows++ }) // want `captured variable j `
	return j.rows
}
