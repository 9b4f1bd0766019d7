package rdd

import (
	"context"

	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Resource is something that cannot be shipped, such as a connection pool, held once by each executor.
// Its tasks share it, so it must be safe for concurrent use.
type Resource[T any] struct{ handle *closure.Handle }

type resource struct {
	id          int64
	open, close lineage.Snapshot
}

type boundResource struct {
	id          int64
	open, close any
}

// Bind implements [lineage.Shared].
func (r *resource) Bind(c *lineage.Call) any {
	return &boundResource{r.id, c.Open(&r.open), c.Open(&r.close)}
}

// PerExecutor declares a Resource: opened on first use, closed when the executor stops.
// open's context lasts until then. close may be nil.
func (a *App) PerExecutor[T any](open func(context.Context) (T, error), close func(T) error) Resource[T] {
	o := a.begin("PerExecutor")
	r := &resource{id: o.graph.NextID(), open: o.snapshot(open)}
	if close != nil {
		r.close = o.snapshot(close)
	}
	return Resource[T]{&closure.Handle{Descriptor: r, Bound: new(o.own())}}
}

// Get returns this executor's instance. If opening it fails, the next Get tries again.
func (r Resource[T]) Get(t *Task) (instance T, _ error) {
	bound := r.handle.Bound.(*boundResource)
	v, err := t.running().Resources.Get(bound.id, func(ctx context.Context) (any, func() error, error) {
		instance, err := bound.open.(func(context.Context) (T, error))(ctx)
		return &instance, func() error {
			if closer, ok := bound.close.(func(T) error); ok {
				return closer(instance)
			}
			return nil
		}, err
	})
	if err != nil {
		return instance, err
	}
	return *v.(*T), nil
}
