package scheduler_test

import (
	"fmt"

	"github.com/iskra-engine/iskra/internal/scheduler"
)

const (
	maxNodes      = 8
	maxPartitions = 3
	// Each node has a cache, and up to two shuffles that it reads.
	storesPerNode = 3
)

var hostNames = []string{"x", "y"}

type lineage struct {
	nodes  []*simNode
	fickle bool // some node is not deterministic
}

type simNode struct {
	node
	fickle  bool
	derived bool   // from a job over its first parent
	basis   *value // what that job gave
}

// A value stands for a partition's records: their digest, and the version of each stored
// partition that has gone into them.
type value struct {
	digest   uint32
	versions [maxNodes * storesPerNode * maxPartitions]uint32
	mixed    string // names one of which two versions have
}

// A slot is a partition of a node's cache or of a shuffle.
type slot int

func cacheSlot(rdd int64, partition int) slot  { return shuffleSlot(rdd*storesPerNode, partition) }
func shuffleSlot(id int64, partition int) slot { return slot(int(id)*maxPartitions + partition) }

func (s slot) String() string {
	if store := int(s) / maxPartitions; store%storesPerNode != 0 {
		return fmt.Sprintf("shuffle %d[%d]", store, int(s)%maxPartitions)
	}
	return fmt.Sprintf("RDD %d[%d]", int(s)/maxPartitions/storesPerNode, int(s)%maxPartitions)
}

func (v *value) stir(n uint32) { v.digest = (v.digest^n^v.digest>>15)*0x9e3779b1 + 1 }

func (v *value) note(s slot, version uint32) {
	if v.versions[s] != 0 && v.versions[s] != version {
		v.mixed = s.String()
	}
	v.versions[s] = version
}

func (v *value) merge(other value) {
	if v.stir(other.digest); other.mixed != "" {
		v.mixed = other.mixed
	}
	for s, version := range other.versions {
		if version != 0 {
			v.note(slot(s), version)
		}
	}
}

// grow makes a random graph.
func (w *world) grow() {
	mayBeFickle := !w.oneIn(4)
	for id := range int64(2 + w.IntN(maxNodes-1)) {
		n := &simNode{node: node{id: id, partitions: 1 + w.IntN(maxPartitions), cached: w.oneIn(3) || w.cramped && w.oneIn(2), replicas: w.IntN(4) / 3}}
		n.fickle = mayBeFickle && w.oneIn(3)
		for i := range min(id, 1+w.Int64N(2)) {
			parent := w.nodes[max(w.Int64N(id), w.Int64N(id))]
			d := scheduler.Dependency{Parent: parent}
			switch {
			case w.oneIn(2):
				d.Shuffle = name(id*storesPerNode + 1 + i)
			case parent.partitions != n.partitions || w.oneIn(4):
				reads := make([][]int, n.partitions)
				for partition := range reads {
					reads[partition] = w.Perm(parent.partitions)[:w.IntN(parent.partitions+1)]
				}
				d.Narrow = func(partition int) []int { return reads[partition] }
			}
			n.parents = append(n.parents, d)
		}
		if n.derived = id > 0 && w.oneIn(8); id == 0 && w.oneIn(2) {
			n.hosts = []string{"x", "y", "z"}
		}
		w.nodes, w.fickle = append(w.nodes, n), w.fickle || n.fickle
		if *oneSeed >= 0 {
			w.logf("RDD %d: %d partitions, cached %t, fickle %t, derived %t", id, n.partitions, n.cached, n.fickle, n.derived)
			for _, d := range n.parents {
				w.logf("  reads RDD %d through shuffle %v", d.Parent.ID(), d.Shuffle)
			}
		}
	}
}
