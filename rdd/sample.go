package rdd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// Sample keeps each record with the given probability. With [WithReplacement], fraction is instead
// how many times each record is expected to appear. The same seed gives the same sample.
func (r RDD[T]) Sample(fraction float64, seed uint64, opts ...Option) RDD[T] {
	return rddAt[T](sample(r.node, fraction, seed, opts))
}

// Sample is [RDD.Sample], and keeps the partitioner.
func (p PairRDD[K, V]) Sample(fraction float64, seed uint64, opts ...Option) PairRDD[K, V] {
	return pairsAt[K, V](sample(p.node, fraction, seed, opts))
}

func sample(input *lineage.Node, fraction float64, seed uint64, opts []Option) *lineage.Node {
	o := begin("Sample", input).with(opts, replacementOption)
	o.fail(operator.CheckFraction(fraction, o.replacement))
	return o.keeping(o.input.Records, &operator.Sample{Hi: fraction, Seed: seed, Replacement: o.replacement})
}

// SampleByKey is Sample with a fraction for each key.
func (p PairRDD[K, V]) SampleByKey(fraction func(K) float64, seed uint64, opts ...Option) PairRDD[K, V] {
	o := begin("SampleByKey", p.node).with(opts, replacementOption)
	return deriveValues[K, V](o, &operator.Sample{Seed: seed, Replacement: o.replacement, Rater: operator.ByKey[K]{}, User: o.user(fraction)})
}

// SampleByKeyExact keeps, of a key's n pairs, exactly n*fraction(key), rounded up.
// It shuffles, unless p has a partitioner.
func (p PairRDD[K, V]) SampleByKeyExact(fraction func(K) float64, seed uint64, opts ...Option) PairRDD[K, V] {
	o := begin("SampleByKeyExact", p.node).with(opts, replacementOption)
	kernel := &operator.SampleExactly{Seed: seed, Replacement: o.replacement, Rater: operator.ByKey[K]{}, User: o.user(fraction)}
	return pairsAt[K, V](o.cogroup(keying{key: codec.RecordsOf[K](), fallback: likeReceiver}, o.input.Records, kernel))
}

// RandomSplit puts each record in exactly one of its results, with chances in proportion to weights.
func (r RDD[T]) RandomSplit(weights []float64, seed uint64) (parts []RDD[T]) {
	for _, n := range randomSplit(r.node, weights, seed) {
		parts = append(parts, rddAt[T](n))
	}
	return parts
}

// RandomSplit is [RDD.RandomSplit], and keeps the partitioner.
func (p PairRDD[K, V]) RandomSplit(weights []float64, seed uint64) (parts []PairRDD[K, V]) {
	for _, n := range randomSplit(p.node, weights, seed) {
		parts = append(parts, pairsAt[K, V](n))
	}
	return parts
}

func randomSplit(input *lineage.Node, weights []float64, seed uint64) (parts []*lineage.Node) {
	o, total := begin("RandomSplit", input), operator.Total(0, weights)
	if !(total > 0) || math.IsInf(total, 0) || slices.Min(weights) < 0 {
		o.fail(fmt.Errorf("the weights %v must not be negative, and must have a positive, finite sum", weights))
	}
	sum := 0.0 // added in the same order as total, so the last range ends at exactly 1
	for _, weight := range weights {
		part := *o
		parts = append(parts, part.keeping(o.input.Records, &operator.Sample{Lo: sum / total, Hi: (sum + weight) / total, Seed: seed}))
		sum += weight
	}
	return parts
}

// maxSample bounds what TakeSample plans in the driver.
const maxSample = 1 << 28

// TakeSample returns n records chosen uniformly, in random order; or all of them, if there are fewer
// and [WithReplacement] is not given. It runs two jobs: one counts, the other picks.
func (c common[T]) TakeSample(ctx context.Context, n int, seed uint64, opts ...Option) (records []T, err error) {
	err = begin("TakeSample", c.node).with(opts, replacementOption).consistently(ctx, func(o *operation) error {
		records, err = takeSample[T](ctx, o, n, operator.Random(seed, -1))
		return err
	})
	return records, err
}

func takeSample[T any](ctx context.Context, o *operation, n int, random *rand.Rand) ([]T, error) {
	pick, err := o.pick(ctx, n, random)
	if err != nil || len(pick.Positions) == 0 {
		return nil, err
	}
	records, err := gather[T](ctx, o, pick, slices.Sorted(maps.Keys(pick.Positions))...)
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return records, err
}

func (o *operation) pick(ctx context.Context, n int, random *rand.Rand) (*operator.Pick, error) {
	o.fail(checkCount(n))
	ends, err := gather[int64](ctx, o, operator.Count{})
	var total int64
	for i := range ends {
		total += ends[i]
		ends[i] = total
	}
	if !o.replacement || total == 0 {
		n = int(min(int64(n), total))
	}
	if err == nil && n > maxSample {
		err = o.origin.Wrap(errors.New("the sample is too large for the driver: use Sample"))
	}
	if err != nil {
		return nil, err
	}
	chosen, taken := make([]int64, n), map[int64]bool{}
	for i := range chosen {
		if o.replacement {
			chosen[i] = random.Int64N(total)
			continue
		}
		last := total - int64(n-i) // Floyd's algorithm
		if chosen[i] = random.Int64N(last + 1); taken[chosen[i]] {
			chosen[i] = last
		}
		taken[chosen[i]] = true
	}
	slices.Sort(chosen)
	pick := &operator.Pick{Positions: map[int][]int64{}}
	for _, position := range chosen {
		partition := sort.Search(len(ends), func(i int) bool { return ends[i] > position })
		if partition > 0 {
			position -= ends[partition-1]
		}
		pick.Positions[partition] = append(pick.Positions[partition], position)
	}
	return pick, nil
}
