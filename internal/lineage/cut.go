package lineage

import (
	"context"
	"runtime"

	"github.com/iskra-engine/iskra/internal/scheduler"
)

// Cut saves the records of n, which has its layout but is not yet settled, and returns a settled
// node without dependencies that gives them back.
type Cut func(ctx context.Context, n *Node) (saved *Node, _ error)

// Checkpoint makes settling n, even if it has been settled before, end by replacing its ancestors
// with what cut returns. A node is cut once, by the first cut that it is given.
func (n *Node) Checkpoint(cut Cut) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isCut || n.cut != nil {
		return
	}
	if n.cut = cut; n.pending == nil {
		n.pending = &pending{turn: make(chan struct{}, 1)}
	}
}

// IsCheckpointed reports whether n's ancestors have been replaced.
func (n *Node) IsCheckpointed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.isCut
}

func (n *Node) carryOut(ctx context.Context, cut Cut) error {
	saved, err := cut(ctx, n)
	if err != nil {
		return err
	}
	n.layout.Store(&Layout{
		Partitions: n.NumPartitions(), Partitioner: n.Layout().Partitioner, ByHash: n.Layout().ByHash,
		Operator: forward{}, Dependencies: []scheduler.Dependency{Narrow(saved)},
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending, n.cut, n.isCut = nil, nil, true
	go runtime.GC() // which finds the shuffles, cached partitions and checkpoints that have been cut off
	return nil
}

// Copy returns a settled node that gives n's records, for a [Cut] to store and then [Node.Uproot].
func (n *Node) Copy(origin Origin) *Node {
	c := n.Graph.NewNode(origin, n.Records, nil, nil)
	c.pending = nil
	c.layout.Store(&Layout{Partitions: n.NumPartitions(), Operator: forward{}, Dependencies: []scheduler.Dependency{Narrow(n)}})
	return c
}

// Uproot makes source, which has no inputs, compute n's partitions from now on.
func (n *Node) Uproot(source Operator) {
	n.layout.Store(&Layout{Partitions: n.NumPartitions(), Operator: source})
}

type forward struct{}

func (forward) Compute(c *Call, sink Sink) { c.Read(0, c.Partition, sink) }
