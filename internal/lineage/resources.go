package lineage

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// Resources holds the things that an executor opens once for all its tasks. It is safe for concurrent use.
type Resources struct {
	ctx context.Context

	mu      sync.Mutex
	slots   map[int64]*resource
	closers []func() error
}

type resource struct {
	sync.Mutex
	value any
	open  bool
}

// NewResources returns an empty set. ctx, which lasts as long as the executor, is what they are opened with.
func NewResources(ctx context.Context) *Resources {
	return &Resources{ctx: ctx, slots: map[int64]*resource{}}
}

// Get returns the resource with the given id, opening it if need be. After a failure the next call tries again.
func (r *Resources) Get(id int64, open func(context.Context) (value any, closer func() error, err error)) (any, error) {
	r.mu.Lock()
	slot := r.slots[id]
	if slot == nil {
		slot = new(resource)
		r.slots[id] = slot
	}
	r.mu.Unlock()

	slot.Lock()
	defer slot.Unlock()
	if !slot.open {
		value, closer, err := open(r.ctx)
		if err != nil {
			return nil, err
		}
		slot.value, slot.open = value, true
		r.mu.Lock()
		r.closers = append(r.closers, closer)
		r.mu.Unlock()
	}
	return slot.value, nil
}

// Close closes every resource, the newest first.
func (r *Resources) Close() (err error) {
	r.mu.Lock()
	closers := r.closers
	r.closers = nil
	r.mu.Unlock()
	for _, closer := range slices.Backward(closers) {
		err = errors.Join(err, closer())
	}
	return err
}
