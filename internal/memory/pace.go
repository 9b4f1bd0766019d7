package memory

import (
	"runtime/debug"
	"time"
)

const (
	// The heap holds little but garbage, so Go's default would collect every 4 MiB.
	gcPercent = 400
	// minHeap is what the runtime takes a smaller live heap to be.
	minHeap = 4 << 20

	maxNursery = 256 << 20
	tooOften   = 100 * time.Millisecond
	seldom     = 2 * time.Second
)

// A pacer spaces collections out. Decoding strings makes gigabytes of garbage a second over a tiny
// live heap, so while collections come too often it lets the heap grow further between them.
type pacer struct {
	most    int64 // of nursery
	nursery int64 // the least that may be allocated between two collections
	percent int64
	peak    int64 // of the live heap
}

// ceiling bounds the heap until the next look, since the percentage that suits a tiny live heap lets a modest one
// grow by gigabytes. It never falls, or the next job would have to fetch the same pages from the system again.
func (p *pacer) ceiling() int64 { return 2 * (p.peak + p.most) }

// collected takes the live heap after a collection, and the time since the one before.
func (p *pacer) collected(live int64, gap time.Duration) {
	if p.peak = max(p.peak, live); gap < tooOften {
		p.nursery = min(max(2*p.nursery, 2*minHeap*gcPercent/100), p.most)
	} else if gap > seldom {
		p.nursery = 0
	}
	// Setting it stops the world, so small changes are left out.
	if percent := max(gcPercent, 100*p.nursery/max(live, minHeap)); percent > p.percent*5/4 || percent < p.percent*4/5 {
		p.percent = percent
		debug.SetGCPercent(int(percent))
	}
}
