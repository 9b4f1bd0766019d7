package lineage

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/scheduler"
	pb "github.com/iskra-engine/iskra/proto"
)

// Layout is the five properties of an RDD.
type Layout struct {
	Partitions   int
	Operator     Operator // computes a partition from those of its dependencies
	Dependencies []scheduler.Dependency
	Partitioner  Partitioner                  // optional
	Hosts        func(partition int) []string // optional
	// ByHash says that each partition is in the order of its keys' hashes.
	ByHash bool
}

// Partitioner says which partition holds each key.
type Partitioner interface {
	NumPartitions() int
	// Equal reports whether other is certain to place every key alike.
	Equal(other Partitioner) bool
}

// Definition works out a node's layout once its parents have theirs. It may do I/O and run jobs.
type Definition func(ctx context.Context, n *Node) (Layout, error)

// Node is an RDD in the driver. It is safe for concurrent use.
type Node struct {
	Origin
	Graph   *Graph
	Records codec.Records

	id     int64
	layout atomic.Pointer[Layout]
	level  atomic.Pointer[block.Level]
	hold   weak.Pointer[Hold] // guarded by the graph's holds

	mu       sync.Mutex
	pending  *pending // nil once settled
	cut      Cut      // that settling has yet to carry out
	isCut    bool
	everKept bool
	label    string
}

// pending is what a node needs only until it is settled.
type pending struct {
	parents []*Node
	define  Definition
	turn    chan struct{} // held while settling
}

// NewNode adds an RDD to the graph.
func (g *Graph) NewNode(origin Origin, records codec.Records, parents []*Node, define Definition) *Node {
	return &Node{Origin: origin, Graph: g, Records: records, id: g.rdds.Add(1) - 1, pending: &pending{parents, define, make(chan struct{}, 1)}}
}

// Invalid is the definition of a node that was built with a mistake, which the first action returns.
func Invalid(err error) Definition {
	return func(context.Context, *Node) (Layout, error) { return Layout{}, err }
}

func (n *Node) unsettled() *pending {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pending
}

// Settle gives n and all its ancestors their layouts. A failure is not remembered.
func (n *Node) Settle(ctx context.Context) error {
	type visit struct {
		node *Node
		next int // parent
	}
	for stack := []visit{{node: n}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		switch p := top.node.unsettled(); {
		case p == nil:
			*top = visit{} // so that what a checkpoint cuts off is released at once
			stack = stack[:len(stack)-1]
		case top.next < len(p.parents):
			top.next++
			stack = append(stack, visit{node: p.parents[top.next-1]})
		default:
			if err := top.node.settle(ctx, p); err != nil {
				return top.node.Wrap(err)
			}
		}
	}
	return nil
}

func (n *Node) settle(ctx context.Context, p *pending) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if n.layout.Load() == nil {
		layout, err := p.define(ctx, n)
		if err != nil {
			return err
		}
		n.layout.Store(&layout)
	}
	n.mu.Lock()
	cut := n.cut
	if n.pending == p && cut == nil {
		n.pending = nil
	}
	settled := n.pending != p
	n.mu.Unlock()
	if settled {
		return nil
	}
	return n.carryOut(ctx, cut)
}

// Layout returns the properties of a settled node.
func (n *Node) Layout() *Layout { return n.layout.Load() }

// ID is n's number within its graph.
func (n *Node) ID() int64 { return n.id }

// NumPartitions implements [scheduler.RDD].
func (n *Node) NumPartitions() int { return n.Layout().Partitions }

// Dependencies implements [scheduler.RDD]. Each parent is a *Node, and each shuffle a *Shuffle.
func (n *Node) Dependencies() []scheduler.Dependency { return n.Layout().Dependencies }

// Hosts implements [scheduler.RDD].
func (n *Node) Hosts() func(int) []string { return n.Layout().Hosts }

// Cached implements [scheduler.RDD].
func (n *Node) Cached() bool { return n.level.Load() != nil }

// Replicas is how many more executors should keep a copy of each cached partition.
func (n *Node) Replicas() int { return n.Level().Replicas }

// Level says where n's partitions are kept.
func (n *Node) Level() block.Level {
	if level := n.level.Load(); level != nil {
		return *level
	}
	return block.Level{}
}

// Persist makes tasks keep n's partitions. The level cannot change until Unpersist.
func (n *Node) Persist(level block.Level) error {
	if err := n.Records.Type().Check(); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if level == (block.Level{}) && !n.Cached() {
		return nil
	}
	if !n.level.CompareAndSwap(nil, &level) && n.Level() != level {
		return errors.New("the RDD already has another storage level: call Unpersist first")
	}
	if !n.everKept {
		n.everKept = true
		freeWith(n.Graph, n, pb.Stored_STORED_CACHE, n.id)
	}
	return nil
}

// Unpersist drops the kept partitions.
func (n *Node) Unpersist() {
	if n.level.Swap(nil) != nil {
		n.Graph.Driver.Free(pb.Stored_STORED_CACHE, n.id)
	}
}

// SetLabel names n in descriptions.
func (n *Node) SetLabel(label string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.label = label
}

// Label returns what SetLabel has set.
func (n *Node) Label() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.label
}

// Narrow is a dependency of each partition on the parent's of the same number.
func Narrow(parent *Node) scheduler.Dependency { return scheduler.Dependency{Parent: parent} }
