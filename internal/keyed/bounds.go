package keyed

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

const (
	samplesPerPartition = 60
	samplesPerBucket    = 16
	maxSamples          = 1 << 20
	// A skim must read so many places that sorted input, of which each shows only one narrow range, is still cut evenly.
	placesPerPartition, minPlaces = 32, 128
)

// SampleRange runs a job over parent, whose records start with their keys, and returns a
// partitioner into at most n ranges of about equal size.
func SampleRange(ctx context.Context, origin lineage.Origin, parent *lineage.Node, ordering Ordering, n int) (*Range, error) {
	r := &Range{Ordering: ordering, Buckets: BucketsFor(n)}
	size := min(n*max(samplesPerPartition, r.Buckets*samplesPerBucket), maxSamples)
	samples, err := sampleKeys(ctx, origin, parent, reservoir{ordering.Key, size, max(n*placesPerPartition, minPlaces)})
	if _, skimmed := errors.AsType[lineage.SkimError](err); skimmed {
		samples, err = sampleKeys(ctx, origin, parent, reservoir{ordering.Key, size, math.MaxInt})
	}
	if err != nil {
		return nil, err
	}
	var encoded []byte
	var weights []float64
	for _, s := range samples {
		for _, key := range s.Keys {
			encoded, weights = append(encoded, key...), append(weights, float64(s.Count)/float64(len(s.Keys)))
		}
	}
	key := ordering.Key.Type()
	keys := ordering.Key.NewVector().Resize(len(weights))
	if err := key.Decode(keys, encoded); err != nil {
		return nil, err
	}
	o, err := ordering.inDriver(parent.Graph)
	if err != nil {
		return nil, err
	}
	var bounds []uint32
	if err := origin.Guard(func() { bounds = r.choose(&batchSorter{ranking: o.rank(key)}, keys, weights, n) }); err != nil {
		return nil, err
	}
	r.Bounds, err = key.Encode(nil, ordering.Key.NewVector().Gather(keys, bounds))
	return r, err
}

// choose sets the number of partitions, and returns the samples that bound each bucket.
// Partitions end at weighted quantiles, skipping repeats; each is then cut evenly.
func (r *Range) choose(s *batchSorter, keys codec.Batch, weights []float64, n int) (bounds []uint32) {
	if keys.Len == 0 {
		r.partitions, r.Buckets = 1, 1
		return nil
	}
	n = min(n, keys.Len)
	sorted, total := s.sort(keys), 0.0
	for _, w := range weights {
		total += w
	}
	cut := func(members []uint32) {
		for i := 1; i <= r.Buckets; i++ {
			bounds = append(bounds, members[max(i*len(members)/r.Buckets, 1)-1])
		}
		r.partitions++
	}
	start, sum := 0, 0.0
	for i, sample := range sorted {
		sum += weights[sample]
		if r.partitions < n-1 && sum >= total*float64(r.partitions+1)/float64(n) &&
			(start == 0 || compare(s.ranking, int(sample), s.ranking, int(sorted[start-1])) > 0) {
			cut(sorted[start : i+1])
			start = i + 1
		}
	}
	cut(sorted[min(start, len(sorted)-1):])
	return bounds[:len(bounds)-1]
}

// A sample is some of one partition's keys, encoded.
type sample struct {
	Count   int64
	Keys    [][]byte
	Skimmed bool
}

// sampleKeys takes about all.size keys. Partitions that turn out to hold far more than their share are sampled again.
func sampleKeys(ctx context.Context, origin lineage.Origin, parent *lineage.Node, all reservoir) ([]sample, error) {
	take := func(partitions []int, each int) ([]sample, error) {
		action := &lineage.Step{ID: parent.Graph.NextID(), Origin: origin, Operator: &reservoir{all.key, each, all.places}, Records: codec.RecordsOf[sample]()}
		results, err := parent.Graph.Driver.Run(ctx, &lineage.Job{Node: parent, Partitions: partitions, Action: action})
		if err != nil {
			return nil, err
		}
		return lineage.Decode[sample](results...)
	}
	n := parent.NumPartitions()
	each := all.size/max(n, 1) + 1
	samples, err := take(lineage.AllPartitions(n), each)
	if err != nil {
		return nil, err
	}
	var total int64
	for _, s := range samples {
		total += s.Count
	}
	if n > 0 && samples[0].Skimmed && total < int64(all.size) {
		return nil, lineage.SkimError{Cause: "it has too few keys"} // as after a selective filter
	}
	var heavy []int
	for i, s := range samples {
		if s.Count > int64(each) && s.Count/4 > total/int64(n) {
			heavy = append(heavy, i)
		}
	}
	if heavy == nil {
		return samples, nil
	}
	again, err := take(heavy, all.size/len(heavy)+1)
	for i, s := range again {
		samples[heavy[i]] = s
	}
	return samples, err
}

// reservoir is the action that samples a partition's keys.
type reservoir struct {
	key    codec.Records
	size   int
	places int // the fewest that make a skim good enough
}

// Compute jumps from one chosen record to the next (Li's algorithm L), so it costs little more than the scan.
func (r *reservoir) Compute(c *lineage.Call, sink lineage.Sink) {
	key, record := r.key.Type(), c.Step.Inputs[0].Records.Type()
	random := rand.New(rand.NewPCG(uint64(c.Partition), 0))
	c.Skim(r.places)
	s := sample{Skimmed: c.Skimming}
	next, threshold := int64(0), 1.0
	c.Read(0, c.Partition, func(b codec.Batch) {
		for ; next < s.Count+int64(b.Len); next++ {
			slot := len(s.Keys)
			if slot < r.size {
				s.Keys = append(s.Keys, nil)
			} else {
				slot = random.IntN(r.size)
			}
			var err error
			s.Keys[slot], err = key.Encode(s.Keys[slot][:0], codec.Batch{Data: record.At(b, int(next-s.Count)), Len: 1})
			c.Check(err)
			if len(s.Keys) == r.size {
				threshold *= math.Exp(-random.ExpFloat64() / float64(r.size))
				next += int64(min(random.ExpFloat64()/-math.Log1p(-threshold), 1<<60))
			}
		}
		s.Count += int64(b.Len)
	})
	sink(codec.BatchOf([]sample{s}))
}
