package operator

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Sketch estimates how many distinct hashes it has been given. It keeps them exactly while they are
// few, and then as a HyperLogLog. Its state depends only on the set, not on the order.
type Sketch struct {
	precision uint8 // there are 2^precision registers
	exact     []uint64
	registers []uint8
}

const maxExact = 64

// NewSketch returns an empty sketch whose relative standard error is at most the given one.
func NewSketch(relativeError float64) (Sketch, error) {
	const least = 0.0003
	if !(relativeError >= least && relativeError < 1) {
		return Sketch{}, fmt.Errorf("the relative error %v is not from %v to 1", relativeError, least)
	}
	return Sketch{precision: uint8(max(4, math.Ceil(2*math.Log2(1.04/relativeError))))}, nil
}

// Add returns s with one more hash. It may change s.
func (s Sketch) Add(hash uint64) Sketch {
	if s.registers != nil {
		rank := uint8(bits.LeadingZeros64(hash<<s.precision|1<<(s.precision-1))) + 1
		register := &s.registers[hash>>(64-s.precision)]
		*register = max(*register, rank)
		return s
	}
	if i, found := slices.BinarySearch(s.exact, hash); !found {
		s.exact = slices.Insert(s.exact, i, hash)
	}
	if len(s.exact) > maxExact {
		return FoldLeft(Sketch{precision: s.precision, registers: make([]uint8, 1<<s.precision)}, s.exact, Sketch.Add)
	}
	return s
}

// Merge returns the sketch of both sets. It may change either.
func (s Sketch) Merge(o Sketch) Sketch {
	if s.registers == nil {
		s, o = o, s
	}
	for i, rank := range o.registers {
		s.registers[i] = max(s.registers[i], rank)
	}
	return FoldLeft(s, o.exact, Sketch.Add)
}

// Estimate uses Ertl's estimator, which needs no table of corrections at any size.
// Its term for saturated registers is left out: 64-bit hashes never fill one.
func (s Sketch) Estimate() int64 {
	if s.registers == nil {
		return int64(len(s.exact))
	}
	m, empty, sum := float64(len(s.registers)), 0.0, 0.0
	for _, rank := range s.registers {
		if rank == 0 {
			empty++
		} else {
			sum += math.Ldexp(1, -int(rank))
		}
	}
	x := empty / m
	sigma := x
	for weight := 1.0; x > 1e-18; weight *= 2 {
		x *= x
		sigma += x * weight
	}
	return int64(math.Round(m * m / (2 * math.Ln2) / (sum + m*sigma)))
}

// Distinguish gives the [Sketch] of its input.
type Distinguish struct{ Empty Sketch }

// Compute implements [lineage.Operator].
func (op *Distinguish) Compute(c *lineage.Call, sink lineage.Sink) {
	t, s := c.Step.Inputs[0].Records.Type(), op.Empty
	keys := codec.NewKeys(t, t)
	c.Read(0, c.Partition, func(b codec.Batch) {
		c.Check(keys.Load(b))
		for _, p := range keys.Prints {
			s = s.Add(p.Hash)
		}
	})
	sink(codec.BatchOf([]Sketch{s}))
}

// HashValues replaces the value of each pair by its hash as a key.
type HashValues[K, V any] struct{}

// Compute implements [lineage.Operator].
func (HashValues[K, V]) Compute(c *lineage.Call, sink lineage.Sink) {
	value := codec.TypeFor[V]()
	keys := codec.NewKeys(value, value)
	var values []V
	mapBatches(c, sink, false, func(a, b codec.Batch) {
		in, out := both[Pair[K, V], Pair[K, uint64]](a, b)
		values = values[:0]
		for i := range in {
			values = append(values, in[i].Value)
		}
		c.Check(keys.Load(codec.BatchOf(values)))
		for i, p := range keys.Prints {
			out[i] = Pair[K, uint64]{in[i].Key, p.Hash}
		}
	})
}
