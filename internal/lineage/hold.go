package lineage

import (
	"slices"
	"sync"
	"weak"

	"github.com/iskra-engine/iskra/internal/scheduler"
)

// A Hold stands for the program's own reference to a node. Lineage has none, so a node without one
// can never be the subject of another action, though its descendants still reach it.
type Hold struct{ node *Node }

type holds struct {
	mu  sync.Mutex
	all []weak.Pointer[Hold]
}

// Hold returns the one Hold of n, which counts for as long as the caller keeps it.
func (n *Node) Hold() *Hold {
	holds := &n.Graph.holds
	holds.mu.Lock()
	defer holds.mu.Unlock()
	h := n.hold.Value()
	if h == nil {
		if len(holds.all) == cap(holds.all) { // before growing, shed those that are gone
			holds.shed()
			holds.all = slices.Grow(holds.all, len(holds.all))
		}
		h = &Hold{n}
		n.hold = weak.Make(h)
		holds.all = append(holds.all, n.hold)
	}
	return h
}

func (h *holds) shed() {
	h.all = slices.DeleteFunc(h.all, func(p weak.Pointer[Hold]) bool { return p.Value() == nil })
}

func (h *holds) nodes() (nodes []*Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shed()
	for _, p := range h.all {
		if hold := p.Value(); hold != nil {
			nodes = append(nodes, hold.node)
		}
	}
	return nodes
}

// Held returns the nodes that the program held at the last garbage collection, or has held since.
// One that has no layout yet is represented by its nearest ancestors that do.
func (g *Graph) Held() (held []scheduler.RDD) {
	seen := map[*Node]bool{}
	for queue := g.holds.nodes(); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		if p := n.unsettled(); n.Layout() != nil {
			held = append(held, n)
		} else {
			queue = append(queue, p.parents...)
		}
	}
	return held
}
