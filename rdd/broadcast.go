package rdd

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// An ownership is the driver's side of a broadcast, accumulator or resource. A mistake in making one
// is returned by the first action that uses it.
type ownership struct {
	graph *lineage.Graph
	err   error
}

func (o *operation) own() ownership { return ownership{o.graph, o.origin.Wrap(o.err)} }

// Usable implements [lineage.Owned].
func (o *ownership) Usable(g *lineage.Graph) error {
	if o.graph != g {
		return errors.New("it captures an accumulator, broadcast or resource of another App")
	}
	return o.err
}

// Broadcast is a read-only value sent once to each executor and shared by its tasks.
// It is freed when the program can no longer reach it.
type Broadcast[T any] struct{ handle *closure.Handle }

type broadcast struct{ value lineage.Snapshot }

// Bind implements [lineage.Shared]. In a task, the handle holds the executor's *T.
func (b *broadcast) Bind(c *lineage.Call) any { return c.OpenShared(&b.value) }

type ownedBroadcast struct {
	ownership
	*broadcast
	copy      func() (any, error)
	destroyed atomic.Bool
}

func (b *ownedBroadcast) Usable(g *lineage.Graph) error {
	if b.destroyed.Load() {
		return errors.New("the broadcast has been destroyed")
	}
	return b.ownership.Usable(g)
}

// Broadcast publishes v as it is now. Executors fetch it when a task first needs it, from the driver and from each other.
func (a *App) Broadcast[T any](v T) Broadcast[T] {
	return Broadcast[T]{a.begin("Broadcast").broadcast(&v)}
}

func (o *operation) broadcast(v any) *closure.Handle {
	b, g := new(broadcast), o.graph
	b.value, o.err = g.Share(v)
	owned := &ownedBroadcast{ownership: o.own(), broadcast: b, copy: sync.OnceValues(func() (any, error) { return g.Open(&b.value) })}
	return &closure.Handle{Descriptor: b, Bound: owned}
}

// Value returns the published value, which nobody may change. In the driver it panics if the value
// could not be published or has been destroyed.
func (b Broadcast[T]) Value() T {
	if v, ok := b.handle.Bound.(*T); ok {
		return *v
	}
	return *b.handle.Bound.(*ownedBroadcast).value().(*T)
}

func (b *ownedBroadcast) value() any {
	if err := b.Usable(b.graph); err != nil {
		panic(err)
	}
	v, err := b.copy()
	if err != nil {
		panic(err)
	}
	return v
}

// Destroy frees the value everywhere now; a job that still needs it fails. Only the driver may call it.
func (b Broadcast[T]) Destroy() {
	owned, ok := b.handle.Bound.(*ownedBroadcast)
	if !ok {
		panic("only the driver may destroy a broadcast")
	}
	owned.destroyed.Store(true)
	owned.graph.Destroy(&owned.broadcast.value)
}
