package driver

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"

	"github.com/iskra-engine/iskra/internal/scheduler"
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
		d.remove(kind, id)
	})
}

func (d *Driver) remove(kind pb.Stored, id int64) {
	d.sendAll(&pb.Command{Kind: &pb.Command_Remove{Remove: &pb.Remove{Kind: kind, Owner: id}}})
}

const (
	cleanAfter = 64 * units.MiB
	// leastWeight is what even an empty output costs to keep.
	leastWeight = 64 * units.KiB
	// collectShare is how many times as long as a collection took must pass before the next.
	collectShare = 20
	// sweepWeight is how much must be stored for each RDD or shuffle that a sweep visits, which keeps a long loop linear.
	sweepWeight = 4 * units.KiB
)

// A cleaner runs the garbage collector, which is what finds the RDDs that the program has dropped.
// A driver that allocates little would otherwise never free their shuffles and cached partitions.
type cleaner struct {
	bytes     atomic.Int64 // stored since the last collection
	next      atomic.Int64 // the earliest time for another, in Unix nanoseconds
	collected atomic.Bool  // one has begun since the last job did

	unswept int64 // bytes stored since the last sweep, less its cost; the loop's own
}

func (c *cleaner) stored(bytes int64) {
	c.bytes.Add(max(bytes, leastWeight))
	c.unswept += max(bytes, leastWeight)
}

// jobStarts comes when the program has let go of what earlier jobs used.
func (c *cleaner) jobStarts() {
	c.collected.Store(false)
	c.nudge()
}

func (c *cleaner) nudge() {
	bytes := c.bytes.Load()
	if c.collected.Load() || bytes < cleanAfter || time.Now().UnixNano() < c.next.Load() || !c.bytes.CompareAndSwap(bytes, 0) {
		return
	}
	c.collected.Store(true)
	go func() {
		start := time.Now()
		runtime.GC()
		c.next.Store(time.Now().Add(collectShare * time.Since(start)).UnixNano())
	}()
}

// sweepAfter frees the shuffles that a stage's output has superseded, so that the next stage can have their memory.
// A cluster keeps them, since they bound the work of replacing a lost executor's output.
func (d *Driver) sweepAfter(a *scheduler.Attempt) {
	if d.cluster != nil || a.Shuffle == nil || len(a.Inputs) == 0 {
		return
	}
	if d.cleaner.nudge(); d.cleaner.unswept < cleanAfter {
		return
	}
	dropped, visited := d.scheduler.DropSuperseded(d.Graph.Held())
	d.cleaner.unswept = -int64(visited) * sweepWeight
	for _, id := range dropped {
		d.remove(pb.Stored_STORED_SHUFFLE, id)
	}
}
