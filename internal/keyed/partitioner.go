package keyed

import (
	"math/bits"
	"slices"
	"sort"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Partitioner is a [lineage.Partitioner] that tasks can apply. It is shipped, and does not change.
type Partitioner interface {
	lineage.Partitioner
	// Locate returns the partition of one key, in the driver.
	Locate(g *lineage.Graph, key *codec.Type, p unsafe.Pointer) (int, error)
}

// Routed is every Partitioner but [Hash], which an exchange applies as it picks buckets.
type Routed interface {
	Partitioner
	// Open returns a router for one task's records, whose keys are at their start.
	Open(c *lineage.Call, record *codec.Type) Router
}

// Router stores the partition of each record of b in out.
type Router func(b codec.Batch, out []uint32)

// Hash places keys by their hash, in this many partitions.
type Hash int

// NumPartitions implements [lineage.Partitioner].
func (h Hash) NumPartitions() int { return int(h) }

// Equal implements [lineage.Partitioner].
func (h Hash) Equal(other lineage.Partitioner) bool { return other == lineage.Partitioner(h) }

// Of returns the partition of a hash. It uses the low half, since the top orders buckets.
func (h Hash) Of(hash uint64) uint32 { return uint32(uint64(uint32(hash)) * uint64(h) >> 32) }

// Locate implements [Partitioner].
func (h Hash) Locate(_ *lineage.Graph, key *codec.Type, p unsafe.Pointer) (int, error) {
	keys := codec.NewKeys(key, key)
	err := keys.Load(codec.Batch{Data: p, Len: 1})
	return int(h.Of(keys.Prints[0].Hash)), err
}

// Default chooses the partitioner of a keyed operation on inputs as Spark does: the largest that
// an input already has, unless it is far too small, and otherwise a hash. parallelism is zero unless set.
func Default(parallelism int, inputs ...*lineage.Layout) Partitioner {
	var existing Partitioner
	most := 1
	for _, in := range inputs {
		most = max(most, in.Partitions)
		if p, ok := in.Partitioner.(Partitioner); ok && (existing == nil || p.NumPartitions() > existing.NumPartitions()) {
			existing = p
		}
	}
	if parallelism == 0 {
		parallelism = most
	}
	if existing != nil && (existing.NumPartitions() >= parallelism || 10*existing.NumPartitions() > most) {
		return existing
	}
	return Hash(parallelism)
}

// totalBuckets is how many buckets a map task aims for: enough that each one's table fits in cache,
// few enough that all their open blocks do.
const totalBuckets = 512

// BucketsFor returns how many buckets each of n partitions gets. It is a power of two.
func BucketsFor(n int) int {
	return 1 << (bits.Len(uint(min(max(totalBuckets/n, 1), totalBuckets/2))) - 1)
}

// Range places keys between sampled bounds, so that partitions are in order.
type Range struct {
	Ordering Ordering
	// Buckets is how many finer ranges each partition has, for a sort.
	Buckets int
	// Bounds holds the greatest key of every bucket but the last, encoded.
	Bounds     []byte
	partitions int
}

// NumPartitions implements [lineage.Partitioner].
func (r *Range) NumPartitions() int { return r.partitions }

// Equal implements [lineage.Partitioner].
func (r *Range) Equal(other lineage.Partitioner) bool {
	o, ok := other.(*Range)
	return ok && r.partitions == o.partitions && r.Ordering.same(&o.Ordering) && slices.Equal(r.Bounds, o.Bounds)
}

// Open implements [Routed].
func (r *Range) Open(c *lineage.Call, record *codec.Type) Router {
	route, shift := r.OpenBuckets(c, record), bits.TrailingZeros(uint(r.Buckets))
	return func(b codec.Batch, out []uint32) {
		route(b, out)
		for i := range out {
			out[i] >>= shift
		}
	}
}

// OpenBuckets is Open for a router to buckets.
func (r *Range) OpenBuckets(c *lineage.Call, record *codec.Type) Router {
	route, err := r.bucketRouter(r.Ordering.open(c), record)
	c.Check(err)
	return route
}

// Locate implements [Partitioner].
func (r *Range) Locate(g *lineage.Graph, key *codec.Type, p unsafe.Pointer) (int, error) {
	o, err := r.Ordering.inDriver(g)
	if err != nil {
		return 0, err
	}
	route, err := r.bucketRouter(o, key)
	if err != nil {
		return 0, err
	}
	var bucket [1]uint32
	route(codec.Batch{Data: p, Len: 1}, bucket[:])
	return int(bucket[0]) / r.Buckets, nil
}

func (r *Range) bucketRouter(o order, record *codec.Type) (Router, error) {
	key := r.Ordering.Key.Type()
	bounds := r.Ordering.Key.NewVector().Resize(r.partitions*r.Buckets - 1)
	if err := key.Decode(bounds, r.Bounds); err != nil {
		return nil, err
	}
	limits, keys := o.rank(key), o.rank(record)
	limits.load(bounds)
	prefixes := make([]uint64, bounds.Len)
	for i := range bounds.Len {
		prefixes[i] = limits.prefix(i, 0)
	}
	tieEnds := make([]int, bounds.Len+1) // of the bounds with each one's prefix
	for i := bounds.Len; i >= 0; i-- {
		if tieEnds[i] = min(i+1, bounds.Len); i+1 < bounds.Len && prefixes[i+1] == prefixes[i] {
			tieEnds[i] = tieEnds[i+1]
		}
	}
	steps := newLadder(prefixes)
	var buffer []uint64
	return func(b codec.Batch, out []uint32) {
		keys.load(b)
		own := sized(&buffer, len(out))
		for i := range out {
			own[i] = keys.prefix(i, 0)
		}
		steps.place(own, out)
		for i := 0; i < len(out) && !keys.exact; i++ {
			if at := int(out[i]); steps.rungs[at] == own[i] {
				out[i] = uint32(searchFrom(at, tieEnds[at], func(j int) bool { return compare(limits, j, keys, i) >= 0 }))
			}
		}
	}, nil
}

// searchFrom returns the first index from lo on, and before hi, for which ok holds, or else hi.
func searchFrom(lo, hi int, ok func(int) bool) int {
	return lo + sort.Search(hi-lo, func(i int) bool { return ok(lo + i) })
}
