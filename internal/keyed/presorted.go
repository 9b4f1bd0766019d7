package keyed

import (
	"sort"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// An input that comes in the order of its keys' hashes needs no scatter, and if all of a cogroup's do, no table either.
// That is the usual case in a loop that joins each round's result with a cached side.

func (e *Exchange) presorted() bool { return e.byHash && e.Combiner == nil }

// A bucketCutter takes the buckets from a presorted input.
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
	b := &bucketCutter{call: c, record: record, keys: codec.NewKeys(e.Key.Type(), record), buckets: e.Buckets}
	if c.IsCached(input) {
		pull, stop := c.Pull(input, c.Partition)
		b.pull = pull
		return arranged{b.bucket, stop}
	}
	// An input that has to be computed is finished first, so that its tables and this operator's are not held at once.
	whole := newRunReader(c, e.records, e.fill(c, input, nil, 1))
	b.pull = whole.bucket(0)
	return arranged{b.bucket, whole.run.Free}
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

// align makes groups of the loaded sides, which are presorted, without moving a record. It gives up
// at a long key, whose print does not tell it from all others.
func (g *grouper) align() bool {
	for i, s := range g.sides {
		g.call.Check(s.keys.Load(s.loaded.Batch()))
		s.rest = append(s.keys.Prints, noKey)
		out := &g.groups.Sides[i]
		out.Rows, out.Starts, out.Stream = s.loaded.Batch(), append(out.Starts[:0], 0), nil
	}
	for g.groups.Len, g.groups.key = 0, nil; ; g.groups.Len++ {
		least := g.sides[0].rest[0]
		for _, s := range g.sides[1:] {
			if p := s.rest[0]; p.Hash < least.Hash || p.Hash == least.Hash && p.Tail < least.Tail {
				least = p
			}
		}
		if least.IsLong() {
			return least == noKey
		}
		for i, s := range g.sides {
			n, out := 0, &g.groups.Sides[i]
			for s.rest[n] == least {
				n++
			}
			s.rest, out.Starts = s.rest[n:], append(out.Starts, out.Starts[g.groups.Len]+uint32(n))
		}
	}
}
