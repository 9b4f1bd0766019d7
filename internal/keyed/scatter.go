package keyed

import (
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
	byHash      uint32 // how many ranges of hashes each partition has
	writer      *spool.Writer
	buckets     []uint32
}

// newScatterer gives each partition so many buckets. Without a partitioner there is one partition.
func (e *Exchange) newScatterer(c *lineage.Call, partitioner Partitioner, buckets int) *scatterer {
	record, partitions := e.records.Type(), 1
	s := &scatterer{call: c, record: record, byHash: 1, keys: codec.NewKeys(e.Key.Type(), record)}
	if partitioner != nil {
		partitions = partitioner.NumPartitions()
	}
	if s.hash, s.needsPrints = partitioner.(Hash); partitioner != nil && !s.needsPrints {
		s.route = partitioner.(Routed).Open(c, record)
	}
	if e.Sorted {
		s.route = partitioner.(*Range).OpenBuckets(c, record)
	} else if buckets > 1 {
		s.byHash, s.needsPrints = uint32(buckets), true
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
	if s.route == nil && !s.needsPrints { // there is one bucket
		s.call.Check(s.writer.Append(0, all))
		return
	}
	for _, b := range strides(s.record, all) {
		if s.needsPrints {
			s.call.Check(s.keys.Load(b))
		}
		buckets := sized(&s.buckets, b.Len)
		if s.route == nil {
			routeByHash(s.keys.Prints, s.hash, s.byHash, buckets)
		} else {
			s.route(b, buckets)
			for i := 0; s.byHash > 1 && i < len(buckets); i++ {
				buckets[i] = bucketOf(buckets[i], s.keys.Prints[i].Hash, s.byHash)
			}
		}
		s.call.Check(s.writer.Scatter(b, buckets))
	}
}

//go:noinline
func routeByHash(prints []codec.Print, partitions Hash, each uint32, buckets []uint32) {
	prints = prints[:len(buckets)]
	for i := range prints {
		hash := prints[i].Hash
		buckets[i] = bucketOf(partitions.Of(hash), hash, each)
	}
}

// bucketOf numbers the buckets of all partitions, which each have so many, by the top bits of the hash.
func bucketOf(partition uint32, hash uint64, each uint32) uint32 {
	return uint32((uint64(partition)<<32 | hash>>32) * uint64(each) >> 32)
}
