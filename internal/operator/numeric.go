package operator

import (
	"math"
	"sort"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Numeric is any integer or floating-point type.
type Numeric interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum gives the sum of its input.
type Sum[N Numeric] struct{}

// Compute implements [lineage.Operator].
func (Sum[N]) Compute(c *lineage.Call, sink lineage.Sink) {
	total := make([]N, 1)
	c.Read(0, c.Partition, func(b codec.Batch) { total[0] = Total(total[0], codec.Rows[N](b)) })
	sink(codec.BatchOf(total))
}

// Total adds the rows to sum, in order.
func Total[N Numeric](sum N, rows []N) N {
	for _, x := range rows {
		sum += x
	}
	return sum
}

// Moments summarises numbers, in a form that merges without losing precision.
type Moments struct {
	Count          int64
	Mean, Min, Max float64
	Squares        float64 // the sum of squared distances from the mean
}

// NoMoments summarises nothing.
func NoMoments() Moments { return Moments{Min: math.Inf(1), Max: math.Inf(-1)} }

// Merge returns the summary of both (Chan, Golub and LeVeque's update).
func (m Moments) Merge(o Moments) Moments {
	if m.Count == 0 {
		return o
	}
	if o.Count == 0 {
		return m
	}
	n, delta := float64(m.Count+o.Count), o.Mean-m.Mean
	return Moments{
		Count: m.Count + o.Count, Mean: m.Mean + delta*float64(o.Count)/n, Min: min(m.Min, o.Min), Max: max(m.Max, o.Max),
		Squares: m.Squares + o.Squares + delta*delta*float64(m.Count)*float64(o.Count)/n,
	}
}

// Summarise gives the [Moments] of its input.
type Summarise[N Numeric] struct{}

// Compute implements [lineage.Operator].
func (Summarise[N]) Compute(c *lineage.Call, sink lineage.Sink) {
	m := NoMoments()
	c.Read(0, c.Partition, func(b codec.Batch) {
		for _, value := range codec.Rows[N](b) { // Welford's update, by record so that batching cannot change the rounding
			x := float64(value)
			delta := x - m.Mean
			m.Count++
			m.Mean += delta / float64(m.Count)
			m.Squares += delta * (x - m.Mean)
			m.Min, m.Max = min(m.Min, x), max(m.Max, x)
		}
	})
	sink(codec.BatchOf([]Moments{m}))
}

// Histogram gives the count of each bucket between ascending edges. A bucket holds its lower edge,
// and the last its upper one too. Other numbers, and NaN, are ignored.
type Histogram[N Numeric] struct{ Edges []float64 }

// Compute implements [lineage.Operator].
func (op *Histogram[N]) Compute(c *lineage.Call, sink lineage.Sink) {
	edges, counts := op.Edges, make([]int64, len(op.Edges)-1)
	c.Read(0, c.Partition, func(b codec.Batch) {
		for _, value := range codec.Rows[N](b) {
			if x := float64(value); x >= edges[0] && x <= edges[len(counts)] {
				counts[sort.Search(len(counts)-1, func(i int) bool { return edges[i+1] > x })]++
			}
		}
	})
	sink(codec.BatchOf(counts))
}
