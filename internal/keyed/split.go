package keyed

import (
	"math"
	"math/bits"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/memory"
)

// A hashRange holds the hashes from lo to hi, inclusive.
type hashRange struct{ lo, hi uint64 }

// rangeOfBucket returns the hashes of one of n buckets, where n is a power of two.
func rangeOfBucket(i, n int) hashRange {
	width := uint64(math.MaxUint64) / uint64(n)
	lo := uint64(i) * (width + 1)
	return hashRange{lo, lo + width}
}

const splitBits = 6

// A splitter cuts a bucket that has outgrown the working set into smaller ones, in order of hash.
// One hash gets a bucket to itself, so that a heavy key is not written again at every level.
type splitter struct {
	call   *lineage.Call
	whole  hashRange
	shift  uint
	heavy  uint64
	ranges []hashRange // that each bucket really holds; inverted while it is empty

	buckets []uint32
}

func newSplitter(c *lineage.Call, whole hashRange, heavy uint64) *splitter {
	s := &splitter{call: c, whole: whole, heavy: heavy, shift: uint(max(0, bits.Len64(whole.hi-whole.lo)-splitBits))}
	s.ranges = make([]hashRange, 1<<splitBits+2)
	for i := range s.ranges {
		s.ranges[i].lo = math.MaxUint64
	}
	return s
}

// split scatters first, then the rest of a feed. The caller must free the run.
// release is called once first has been copied.
func (s *splitter) split(keys *codec.Keys, records codec.Records, first codec.Batch, release func(), rest feed) *runReader {
	c, record := s.call, records.Type()
	writer := c.Spool(record, len(s.ranges))
	defer writer.Discard()
	scatter := func(all codec.Batch) {
		for _, b := range strides(record, all) {
			c.Check(keys.Load(b))
			c.Check(writer.Scatter(b, s.route(keys.Prints)))
		}
	}
	scatter(first)
	release()
	for b := rest(); b.Len > 0; b = rest() {
		scatter(b)
	}
	run, err := writer.Finish()
	c.Check(err)
	return newRunReader(c, records, run)
}

func (s *splitter) route(prints []codec.Print) []uint32 {
	buckets := sized(&s.buckets, len(prints))
	for i, p := range prints {
		bucket := (p.Hash - s.whole.lo) >> s.shift
		if p.Hash > s.heavy {
			bucket += 2
		} else if p.Hash == s.heavy {
			bucket++
		}
		r := &s.ranges[bucket]
		buckets[i], r.lo, r.hi = uint32(bucket), min(r.lo, p.Hash), max(r.hi, p.Hash)
	}
	return buckets
}

// each calls use for every bucket that holds anything.
func (s *splitter) each(use func(bucket int, hashes hashRange)) {
	for i, r := range s.ranges {
		if r.lo <= r.hi {
			use(i, r)
		}
	}
}

// A charge is execution memory for what an operator keeps on the Go heap. It only grows, as the
// buffers that it stands for do.
type charge struct {
	call    *lineage.Call
	holding *memory.Holding
}

func newCharge(c *lineage.Call) charge { return charge{c, c.Memory.Hold(nil)} }

// cover makes sure that bytes are paid for.
func (c charge) cover(bytes int64) {
	const step = 64 << 10
	if short := bytes - c.holding.Bytes(); short > 0 {
		c.call.Check(c.holding.Require(short + step))
	}
}

func (c charge) release() { c.holding.Release() }
