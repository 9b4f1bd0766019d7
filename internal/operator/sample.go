package operator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Random returns the generator for one partition of an operation with the given seed.
func Random(seed uint64, partition int) *rand.Rand {
	return rand.New(rand.NewPCG(codec.Mix(seed), codec.Mix(uint64(partition))))
}

// MaxFraction bounds how many times, on average, a sample with replacement may repeat a record.
const MaxFraction = 1e6

// CheckFraction says why a record cannot be sampled at that rate.
func CheckFraction(fraction float64, replacement bool) error {
	most := 1.0
	if replacement {
		most = MaxFraction
	}
	if fraction >= 0 && fraction <= most {
		return nil
	}
	return lineage.Permanent(fmt.Errorf("the fraction %v is not from 0 to %v", fraction, most))
}

// Rater gives each record its own fraction. It holds no state.
type Rater interface {
	open(user any) func(record unsafe.Pointer) float64
}

// ByKey is the [Rater] of a func(K) float64.
type ByKey[K any] struct{}

func (ByKey[K]) open(user any) func(unsafe.Pointer) float64 {
	f := user.(func(K) float64)
	return func(record unsafe.Pointer) float64 { return f(*(*K)(record)) }
}

// Sample draws a number in [0, 1) for each record, and keeps the record if that lies in [Lo, Hi).
// With Replacement it instead repeats the record Hi times on average. A Rater sets Hi for each record.
type Sample struct {
	Lo, Hi      float64
	Seed        uint64
	Replacement bool
	Rater       Rater
	User
}

// Compute implements [lineage.Operator].
func (op *Sample) Compute(c *lineage.Call, sink lineage.Sink) {
	random, t, out := Random(op.Seed, c.Partition), c.Step.Records.Type(), newRepeater(c, sink)
	var rate func(unsafe.Pointer) float64
	if op.Rater != nil {
		rate = op.Rater.open(op.open(c))
	}
	c.Read(0, c.Partition, func(b codec.Batch) {
		for i, hi := 0, op.Hi; i < b.Len; i++ {
			if rate != nil {
				hi = rate(t.At(b, i))
				c.Check(CheckFraction(hi, op.Replacement))
			}
			if op.Replacement {
				out.add(b, i, poisson(random, hi))
			} else if x := random.Float64(); op.Lo <= x && x < hi {
				out.add(b, i, 1)
			}
		}
		out.flush(b)
	})
}

// poisson counts the arrivals, at a rate of one, within a time of mean.
func poisson(random *rand.Rand, mean float64) (n int) {
	for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
		n++
	}
	return n
}

// A repeater passes on records of a batch, each any number of times.
type repeater struct {
	indexes []uint32
	repeats bool
	out     *keyed.Gatherer
}

func newRepeater(c *lineage.Call, sink lineage.Sink) *repeater {
	r, t := new(repeater), c.Step.Records.Type()
	var copier codec.Copier
	r.out = keyed.NewGatherer(c.Step.Records, func(b codec.Batch) {
		if r.repeats {
			copier.DetachAll(t, b) // the gatherer's own buffer
		}
		sink(b)
	})
	return r
}

func (r *repeater) add(b codec.Batch, i, times int) {
	r.repeats = r.repeats || times > 1
	for range times {
		if r.indexes = append(r.indexes, uint32(i)); len(r.indexes) == codec.MaxBatch {
			r.flush(b)
		}
	}
}

func (r *repeater) flush(b codec.Batch) {
	r.out.Emit(b, r.indexes)
	r.indexes = r.indexes[:0]
}

// Pick gives the records at chosen positions of each partition. A position may repeat.
type Pick struct{ Positions map[int][]int64 } // ascending

// Compute implements [lineage.Operator].
func (op *Pick) Compute(c *lineage.Call, sink lineage.Sink) {
	wanted, out, start := op.Positions[c.Partition], newRepeater(c, sink), int64(0)
	c.ReadWhile(0, c.Partition, func(b codec.Batch) bool {
		for ; len(wanted) > 0 && wanted[0] < start+int64(b.Len); wanted = wanted[1:] {
			out.add(b, int(wanted[0]-start), 1)
		}
		out.flush(b)
		start += int64(b.Len)
		return len(wanted) > 0
	})
}

// SampleExactly is the [keyed.Kernel] that keeps, of a key's n records, exactly ceil(n * fraction).
type SampleExactly struct {
	Seed        uint64
	Replacement bool
	Rater       Rater
	User
}

// Open implements [keyed.Kernel].
func (k *SampleExactly) Open(c *lineage.Call, sink lineage.Sink) func(*keyed.Groups) {
	random, rate, out := Random(k.Seed, c.Partition), k.Rater.open(k.open(c)), newRepeater(c, sink)
	var left, wanted int64
	choose := func(b codec.Batch) bool {
		for i := range b.Len {
			times := 0
			if k.Replacement {
				times = binomial(random, wanted, 1/float64(left))
			} else if random.Int64N(left) < wanted {
				times = 1
			}
			out.add(b, i, times)
			left, wanted = left-1, wanted-int64(times)
		}
		out.flush(b)
		return true
	}
	return func(g *keyed.Groups) {
		for i := range g.Len {
			fraction := rate(g.Key(i))
			c.Check(CheckFraction(fraction, k.Replacement))
			left = g.Sides[0].Count(i)
			wanted = int64(math.Ceil(float64(left) * fraction))
			g.Sides[0].Each(i, choose)
		}
	}
}

// binomial counts the successes in n trials by jumping from one to the next.
func binomial(random *rand.Rand, n int64, p float64) (successes int) {
	if p >= 1 {
		return int(n)
	}
	for at := 0.0; ; successes++ {
		if at += math.Floor(random.ExpFloat64()/-math.Log1p(-p)) + 1; at > float64(n) {
			return successes
		}
	}
}
