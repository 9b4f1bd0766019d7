package lineage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/scheduler"
	pb "github.com/iskra-engine/iskra/proto"
)

// Basis ties together jobs whose results are used as one, and goes stale if what they read changes.
// It implements [scheduler.Basis].
type Basis struct {
	id int64
	// Of one that a node rests on.
	node   *Node
	define Definition
}

func (g *Graph) newBasis() *Basis {
	b := &Basis{id: g.NextID()}
	freeWith(g, b, pb.Stored_STORED_BASIS, b.id)
	return b
}

// ID implements [scheduler.Basis].
func (b *Basis) ID() int64 { return b.id }

// Consistently calls try with a new basis for its jobs, until one lasts to its end.
func (g *Graph) Consistently(try func(*Basis) error) error {
	return g.whileStale(func() error { return try(g.newBasis()) })
}

func (g *Graph) whileStale(try func() error) error {
	for attempts := 1; ; attempts++ {
		err := try()
		if !errors.Is(err, scheduler.ErrStale) {
			return err
		}
		if attempts >= conf.StageMaxAttempts.Get(g.Settings) {
			return giveUp(err, fmt.Sprintf("that has happened %d times in this action", attempts))
		}
	}
}

// TooLate returns err in a form that [Graph.Consistently] does not answer by starting again.
func TooLate(err error) error {
	if errors.Is(err, scheduler.ErrStale) {
		return giveUp(err, "this action has already used the old output")
	}
	return err
}

func giveUp(stale error, why string) error {
	if named, ok := errors.AsType[*OriginError](stale); ok {
		stale = named.Err
	}
	return fmt.Errorf("%s, and %s: %s", stale.Error(), why, scheduler.Remedy)
}

type definingKey struct{ graph *Graph }

// BasisOf returns the basis for a job that a [Grounded] definition runs under ctx, and otherwise nil.
func (g *Graph) BasisOf(ctx context.Context) *Basis {
	basis, ok := ctx.Value(definingKey{g}).(*atomic.Pointer[Basis])
	if !ok {
		return nil
	}
	if basis.Load() == nil {
		basis.CompareAndSwap(nil, g.newBasis())
	}
	return basis.Load()
}

// Grounded makes a node rest on the jobs that its definition runs with [Graph.BasisOf].
// If what they read changes, the definition runs again, and all that was made from the node is redone.
func Grounded(define Definition) Definition {
	return func(ctx context.Context, n *Node) (l Layout, err error) {
		var basis atomic.Pointer[Basis]
		err = n.Graph.whileStale(func() error {
			basis.Store(nil)
			l, err = define(context.WithValue(ctx, definingKey{n.Graph}, &basis), n)
			return err
		})
		if b := basis.Load(); b != nil && err == nil && len(l.Dependencies) > 0 {
			b.node, b.define = n, define
			l.Dependencies = slices.Clone(l.Dependencies)
			l.Dependencies[0].Basis = b
		}
		return l, err
	}
}

// Renew gives the node that rests on b a new layout, with another basis.
func (b *Basis) Renew(ctx context.Context) error {
	old := b.node.Layout()
	if len(old.Dependencies) == 0 || old.Dependencies[0].Basis != b { // a checkpoint has replaced it
		return nil
	}
	fresh, err := Grounded(b.define)(ctx, b.node)
	if err == nil && fresh.Partitions != old.Partitions {
		err = errors.New("its number of partitions depends on a function that is not deterministic: " + scheduler.Remedy)
	}
	if err == nil {
		b.node.layout.CompareAndSwap(old, &fresh)
	}
	return b.node.Wrap(err)
}
