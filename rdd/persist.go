package rdd

import (
	"fmt"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/memory"
)

// StorageLevel says where Persist keeps partitions.
type StorageLevel int

// The storage levels, which are Spark's. A partition that does not fit in memory, or is evicted,
// goes to disk if its level has one, and is otherwise computed again when it is needed.
//
// Every level keeps records encoded, so the Ser levels behave as those without. Levels that end
// in a number keep each partition on that many executors. OffHeap is MemoryAndDisk in the memory
// of spark.memory.offHeap.size, which tasks never claim.
const (
	NotPersisted StorageLevel = iota
	MemoryOnly
	MemoryAndDisk
	DiskOnly
	OffHeap
	MemoryOnlySer
	MemoryAndDiskSer
	MemoryOnly2
	MemoryAndDisk2
	DiskOnly2
	DiskOnly3
	MemoryOnlySer2
	MemoryAndDiskSer2
)

var storageLevels = [...]struct {
	name string
	block.Level
}{
	NotPersisted:      {"NONE", block.Level{}},
	MemoryOnly:        {"MEMORY_ONLY", block.Level{Memory: true}},
	MemoryAndDisk:     {"MEMORY_AND_DISK", block.Level{Memory: true, Disk: true}},
	DiskOnly:          {"DISK_ONLY", block.Level{Disk: true}},
	OffHeap:           {"OFF_HEAP", block.Level{Memory: true, Disk: true, OffHeap: true}},
	MemoryOnlySer:     {"MEMORY_ONLY_SER", block.Level{Memory: true, Serialized: true}},
	MemoryAndDiskSer:  {"MEMORY_AND_DISK_SER", block.Level{Memory: true, Disk: true, Serialized: true}},
	MemoryOnly2:       {"MEMORY_ONLY_2", block.Level{Memory: true, Replicas: 1}},
	MemoryAndDisk2:    {"MEMORY_AND_DISK_2", block.Level{Memory: true, Disk: true, Replicas: 1}},
	DiskOnly2:         {"DISK_ONLY_2", block.Level{Disk: true, Replicas: 1}},
	DiskOnly3:         {"DISK_ONLY_3", block.Level{Disk: true, Replicas: 2}},
	MemoryOnlySer2:    {"MEMORY_ONLY_SER_2", block.Level{Memory: true, Serialized: true, Replicas: 1}},
	MemoryAndDiskSer2: {"MEMORY_AND_DISK_SER_2", block.Level{Memory: true, Disk: true, Serialized: true, Replicas: 1}},
}

func (l StorageLevel) valid() bool { return l >= 0 && int(l) < len(storageLevels) }

// String returns Spark's name for the level.
func (l StorageLevel) String() string {
	if !l.valid() {
		return fmt.Sprintf("StorageLevel(%d)", int(l))
	}
	return storageLevels[l].name
}

// StorageLevel returns the level that Persist has set, or NotPersisted.
func (c common[T]) StorageLevel() StorageLevel { return levelOf(c.node) }

func levelOf(n *lineage.Node) StorageLevel {
	for i, level := range storageLevels {
		if n != nil && level.Level == n.Level() {
			return StorageLevel(i)
		}
	}
	return NotPersisted
}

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
	if !level.valid() {
		o.fail(fmt.Errorf("%d is not a storage level", int(level)))
	}
	if o.err == nil && o.graph.Driver != nil {
		o.err = input.Persist(storageLevels[level].Level)
	}
	if o.err == nil && level == OffHeap && o.graph.Driver != nil && memory.ExecutorRegions(o.graph.Settings).OffHeap == 0 {
		o.graph.Log.Warn(fmt.Sprintf("%v: there is no off-heap memory, so every partition goes to disk; set %s", o.origin, conf.OffHeapSize.Name))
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
