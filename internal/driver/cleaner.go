package driver

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"

	pb "github.com/iskra-engine/iskra/proto"
)

// Free implements [lineage.Driver].
func (d *Driver) Free(kind pb.Stored, id int64) { d.free(kind, id, d.scheduler.DropBlocks) }

// Forget implements [lineage.Driver].
func (d *Driver) Forget(kind pb.Stored, id int64) { d.free(kind, id, d.scheduler.ForgetBlocks) }

func (d *Driver) free(kind pb.Stored, id int64, freeBlocks func(rdd int64)) {
	select {
	case <-d.stopped:
		return
	default:
	}
	d.post(func() {
		switch kind {
		case pb.Stored_STORED_BASIS:
			d.scheduler.ForgetBasis(id)
			return
		case pb.Stored_STORED_SHUFFLE:
			d.scheduler.ForgetShuffle(id)
		case pb.Stored_STORED_CACHE:
			freeBlocks(id)
		case pb.Stored_STORED_BLOB:
			d.Graph.Blobs.Remove(id)
		}
		d.sendAll(&pb.Command{Kind: &pb.Command_Remove{Remove: &pb.Remove{Kind: kind, Owner: id}}})
	})
}

const (
	collectAfter = 64 * units.MiB
	// leastWeight is what even an empty output costs to keep.
	leastWeight = 64 * units.KiB
	// collectShare is how many times as long as a collection took must pass before the next.
	collectShare = 20
)

// A cleaner runs the garbage collector, which is what finds the shuffles and cached partitions that
// the program has dropped. A driver that allocates little would otherwise never free them.
type cleaner struct {
	bytes atomic.Int64 // stored since the last collection
	next  atomic.Int64 // the earliest time for another, in Unix nanoseconds
}

func (c *cleaner) stored(bytes int64) { c.bytes.Add(max(bytes, leastWeight)) }

// nudge is called as a job starts, by when the program has let go of what earlier ones used.
func (c *cleaner) nudge() {
	bytes := c.bytes.Load()
	if bytes < collectAfter || time.Now().UnixNano() < c.next.Load() || !c.bytes.CompareAndSwap(bytes, 0) {
		return
	}
	go func() {
		start := time.Now()
		runtime.GC()
		c.next.Store(time.Now().Add(collectShare * time.Since(start)).UnixNano())
	}()
}
