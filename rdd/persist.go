package rdd

import (
	"fmt"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// StorageLevel says where Persist keeps partitions.
type StorageLevel int

// The storage levels. A partition that does not fit is computed again when it is needed,
// unless its level has a disk.
const (
	MemoryOnly StorageLevel = iota + 1
	MemoryAndDisk
	DiskOnly
)

// Cache is Persist(MemoryOnly).
func (r RDD[T]) Cache() RDD[T] { return rddAt[T](persist("Cache", r.node, MemoryOnly)) }

// Cache is Persist(MemoryOnly).
func (p PairRDD[K, V]) Cache() PairRDD[K, V] {
	return pairsAt[K, V](persist("Cache", p.node, MemoryOnly))
}

// Persist marks r, and every copy of it, to keep its partitions once computed.
func (r RDD[T]) Persist(level StorageLevel) RDD[T] {
	return rddAt[T](persist("Persist", r.node, level))
}

// Persist marks p, and every copy of it, to keep its partitions once computed.
func (p PairRDD[K, V]) Persist(level StorageLevel) PairRDD[K, V] {
	return pairsAt[K, V](persist("Persist", p.node, level))
}

func persist(name string, input *lineage.Node, level StorageLevel) *lineage.Node {
	o := begin(name, input)
	if level < MemoryOnly || level > DiskOnly {
		o.fail(fmt.Errorf("%d is not a storage level", level))
	}
	if o.err == nil && o.graph.Driver != nil {
		o.err = input.Persist(block.Level{Memory: level != DiskOnly, Disk: level != MemoryOnly})
	}
	if o.err != nil {
		return o.node(o.input.Records, nil)
	}
	return input
}

// Unpersist drops the kept partitions.
func (c common[T]) Unpersist() {
	if c.node != nil {
		c.node.Unpersist()
	}
}
