package block

import (
	"errors"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// Level says where an RDD's partitions are kept. The zero Level keeps nothing.
type Level struct {
	Memory, Disk bool
	// OffHeap says that the memory is that of the off-heap region.
	OffHeap bool
	// Serialized is only remembered: every level keeps records encoded.
	Serialized bool
	// Replicas is how many more executors keep a copy of each partition.
	Replicas int
}

// Cache keeps partitions on one executor, encoded, so that they are counted exactly, never scanned
// by the collector, and safe from functions that change their records.
type Cache struct {
	Store  *spool.Store
	Memory *memory.Manager
	Disk   *spool.Disk
	// Report hears of every partition that is stored, moved or dropped.
	Report func(*pb.BlockChange)
}

func owner(rdd int64) spool.Owner { return spool.Owner{Kind: pb.Stored_STORED_CACHE, ID: rdd} }

// Has reports whether this executor has stored a partition.
func (c *Cache) Has(rdd int64, partition int) bool { return c.Store.Has(owner(rdd), int64(partition)) }

// Read passes a cached partition to sink, and reports whether this executor has it.
// If it fails, sink may have had some of the records.
func (c *Cache) Read(rdd int64, partition int, records codec.Records, sink func(codec.Batch)) (found bool, err error) {
	leases, err := c.Store.Get(owner(rdd), int64(partition))
	if err != nil {
		return false, nil // a miss
	}
	defer leases[0].Release()
	decoder, started := codec.NewReader(records), false
	err = leases[0].Scan(func(blocks spool.Blocks) error {
		for started = true; len(blocks.Data) > 0; {
			b, err := blocks.Next(decoder)
			if err != nil {
				return err
			}
			sink(b)
		}
		return nil
	})
	if errors.Is(err, spool.ErrGone) && !started {
		return false, nil
	}
	return true, err
}

// Filler stores one partition as its records stream by. If the partition turns out not to fit, the
// filler lets go of it and ignores the rest. The caller must Discard it.
type Filler struct {
	cache     *Cache
	rdd       int64
	partition int
	level     Level
	writer    *spool.Writer // nil once given up
}

// Fill starts a partition.
func (c *Cache) Fill(task *memory.Task, rdd int64, partition int, t *codec.Type, level Level) *Filler {
	space := spool.Space{Task: task, Disk: c.Disk, Volatile: !level.Disk}
	if level.OffHeap {
		space.Storage = task.StoreOffHeap(int(rdd))
	} else if level.Memory {
		space.Storage = task.Store(int(rdd))
	}
	return &Filler{c, rdd, partition, level, spool.NewWriter(t, 1, space)}
}

// Add copies b.
func (f *Filler) Add(b codec.Batch) error {
	if f.writer == nil {
		return nil
	}
	err := f.writer.Append(0, b)
	if errors.Is(err, spool.ErrNoRoom) {
		f.Discard()
		return nil
	}
	return err
}

// Finish publishes the partition, which must be complete. contributions are what computing it added to accumulators.
func (f *Filler) Finish(contributions []*pb.Contribution) error {
	if f.writer == nil {
		return nil
	}
	run, err := f.writer.Finish()
	if errors.Is(err, spool.ErrNoRoom) {
		return nil
	} else if err != nil {
		return err
	}
	if !f.level.Memory {
		if err := run.Spill(nil); err != nil {
			run.Free()
			return err
		}
	}
	report, rdd, partition := f.cache.Report, f.rdd, int32(f.partition)
	change := func(onDisk, dropped bool) *pb.BlockChange {
		c := &pb.BlockChange{Rdd: rdd, Partition: partition, Digest: run.Digest, Dropped: dropped, MemoryBytes: run.Bytes}
		if onDisk {
			c.MemoryBytes, c.DiskBytes = 0, run.Bytes
		}
		return c
	}
	stored := change(run.OnDisk(), false)
	stored.Contributions = contributions
	report(stored) // before Put, so that it cannot follow the news of an eviction
	f.cache.Store.Put(owner(rdd), int64(partition), run, func(dropped bool) {
		evicted := change(true, dropped)
		evicted.Moved = !dropped
		report(evicted)
	})
	return nil
}

// Discard frees an unfinished partition.
func (f *Filler) Discard() {
	if f.writer != nil {
		f.writer.Discard()
		f.writer = nil
	}
}
