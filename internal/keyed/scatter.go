package keyed

import (
	"math/bits"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/spool"
)

// A scatterer writes an exchange's records to their buckets. The caller must Discard its writer.
type scatterer struct {
	call        *lineage.Call
	record      *codec.Type
	keys        *codec.Keys
	needsPrints bool
	hash        Hash // in place of route
	route       Router
	hashBits    uint
	writer      *spool.Writer
	buckets     []uint32
}

// newScatterer gives each partition so many buckets. Without a partitioner there is one partition.
func (e *Exchange) newScatterer(c *lineage.Call, partitioner Partitioner, buckets int) *scatterer {
	record, partitions := e.records.Type(), 1
	s := &scatterer{call: c, record: record, keys: codec.NewKeys(e.Key.Type(), record)}
	if partitioner != nil {
		partitions = partitioner.NumPartitions()
	}
	if s.hash, s.needsPrints = partitioner.(Hash); partitioner != nil && !s.needsPrints {
		s.route = partitioner.(Routed).Open(c, record)
	}
	if e.Sorted {
		s.route = partitioner.(*Range).OpenBuckets(c, record)
	} else if buckets > 1 {
		s.hashBits, s.needsPrints = uint(bits.TrailingZeros(uint(buckets))), true
	}
	s.writer = c.Spool(record, partitions*buckets)
	return s
}

func (s *scatterer) finish() *spool.Run {
	run, err := s.writer.Finish()
	s.call.Check(err)
	return run
}

func (s *scatterer) scatter(all codec.Batch) {
	for _, b := range strides(s.record, all) {
		if s.needsPrints {
			s.call.Check(s.keys.Load(b))
		}
		buckets := sized(&s.buckets, b.Len)
		switch n := s.hashBits & 63; {
		case s.route != nil:
			s.route(b, buckets)
			for i := 0; n > 0 && i < len(buckets); i++ {
				buckets[i] = buckets[i]<<n | topBits(s.keys.Prints[i].Hash, n)
			}
		case s.needsPrints:
			routeByHash(s.keys.Prints, s.hash, n, buckets)
		default:
			clear(buckets)
		}
		s.call.Check(s.writer.Scatter(b, buckets))
	}
}

//go:noinline
func routeByHash(prints []codec.Print, partitions Hash, hashBits uint, buckets []uint32) {
	each := uint64(1) << hashBits
	for i := range prints[:len(buckets)] {
		hash := prints[i].Hash
		buckets[i] = partitions.Of(hash)*uint32(each) + uint32(hash>>32*each>>32)
	}
}

func topBits(hash uint64, n uint) uint32 { return uint32(hash >> 32 << (n & 31) >> 32) }
