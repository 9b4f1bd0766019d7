package keyed

import (
	"sort"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// A bucketCutter takes the buckets from an input that is already in the order of its hashes, so that
// a cached side of a repeated join is not scattered again each time.
type bucketCutter struct {
	call    *lineage.Call
	record  *codec.Type
	keys    *codec.Keys
	buckets int
	pull    func() codec.Batch
	rest    codec.Batch
}

func (e *Exchange) cut(c *lineage.Call, input int) arranged {
	record := e.records.Type()
	pull, stop := c.Pull(input, c.Partition)
	b := &bucketCutter{call: c, record: record, keys: codec.NewKeys(e.Key.Type(), record), buckets: e.Buckets, pull: pull}
	return arranged{b.bucket, stop}
}

func (b *bucketCutter) bucket(i int) feed {
	last := rangeOfBucket(i, b.buckets).hi
	beyond := func(row int) bool {
		b.call.Check(b.keys.Load(b.record.Slice(b.rest, row, row+1)))
		return b.keys.Prints[0].Hash > last
	}
	return func() codec.Batch {
		if b.rest.Len == 0 {
			b.rest = b.pull()
		}
		all, n := b.rest, b.rest.Len
		if n > 0 && beyond(n-1) {
			n = sort.Search(n-1, beyond)
		}
		b.rest = b.record.Slice(all, n, all.Len)
		return b.record.Slice(all, 0, n)
	}
}
