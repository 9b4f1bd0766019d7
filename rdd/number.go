package rdd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/iskra-engine/iskra/internal/operator"
)

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Add is the usual reducer: counts.ReduceByKey(rdd.Add).
func Add[N Number](a, b N) N { return a + b }

// Sum adds up the records in their own type; that of none is 0.
// It is a function, like Stats and Histogram, because a method cannot narrow T.
func Sum[N Number](ctx context.Context, r RDD[N]) (N, error) {
	sums, err := gather[N](ctx, begin("Sum", r.node), operator.Sum[N]{})
	return operator.Total(0, sums), err
}

// Summary describes some numbers. Of none, the mean is 0, the variance NaN, Min +Inf and Max -Inf.
type Summary struct {
	Count          int64
	Mean, Min, Max float64
	squares        float64
}

// Variance is that of the numbers as a whole population.
func (s Summary) Variance() float64 { return s.squares / float64(s.Count) }

// SampleVariance takes the numbers as a sample. It is NaN for fewer than two.
func (s Summary) SampleVariance() float64 { return s.squares / float64(max(s.Count-1, 0)) }

// Stdev is the square root of Variance.
func (s Summary) Stdev() float64 { return math.Sqrt(s.Variance()) }

// SampleStdev is the square root of SampleVariance.
func (s Summary) SampleStdev() float64 { return math.Sqrt(s.SampleVariance()) }

// String lists the count, mean, standard deviation and extremes.
func (s Summary) String() string {
	return fmt.Sprintf("(count: %d, mean: %g, stdev: %g, min: %g, max: %g)", s.Count, s.Mean, s.Stdev(), s.Min, s.Max)
}

// Stats summarises the records in one pass.
func Stats[N Number](ctx context.Context, r RDD[N]) (Summary, error) {
	return summarise[N](ctx, begin("Stats", r.node))
}

func summarise[N Number](ctx context.Context, o *operation) (Summary, error) {
	parts, err := gather[operator.Moments](ctx, o, operator.Summarise[N]{})
	m := operator.FoldLeft(operator.NoMoments(), parts, operator.Moments.Merge)
	return Summary{m.Count, m.Mean, m.Min, m.Max, m.Squares}, err
}

// MaxBuckets is the most buckets that a histogram may have.
const MaxBuckets = 1 << 24

// Histogram counts the records in buckets of equal width from the least to the greatest, and returns
// the buckets' edges too. If all records are equal there is one bucket. No records, a NaN or an infinity is an error.
func Histogram[N Number](ctx context.Context, r RDD[N], buckets int) (edges []float64, counts []int64, err error) {
	o := begin("Histogram", r.node)
	if buckets < 1 || buckets > MaxBuckets {
		o.fail(fmt.Errorf("the number of buckets is %d, but must be from 1 to %d", buckets, MaxBuckets))
	}
	err = o.consistently(ctx, func(o *operation) error {
		edges, counts, err = evenHistogram[N](ctx, o, buckets)
		return err
	})
	return edges, counts, err
}

func evenHistogram[N Number](ctx context.Context, o *operation, buckets int) (edges []float64, counts []int64, err error) {
	s, err := summarise[N](ctx, o)
	switch span := s.Max - s.Min; {
	case err != nil:
		return nil, nil, err
	case s.Count == 0:
		return nil, nil, o.origin.Wrap(ErrEmpty)
	case math.IsNaN(span) || math.IsInf(span, 0):
		return nil, nil, o.origin.Wrap(errors.New("the records hold a NaN or an infinity, or span more than a float64"))
	case span == 0:
		buckets = 1
	}
	for i := range buckets {
		edges = append(edges, s.Min+float64(i)*(s.Max-s.Min)/float64(buckets))
	}
	edges = append(edges, s.Max)
	counts, err = histogram[N](ctx, o, edges)
	return edges, counts, err
}

// HistogramOver counts the records between ascending edges. A bucket holds its lower edge, and the
// last its upper one too. Records outside, and NaN, are ignored.
func HistogramOver[N Number](ctx context.Context, r RDD[N], edges []float64) ([]int64, error) {
	o := begin("HistogramOver", r.node)
	if len(edges) < 2 || !slices.IsSorted(edges) || math.IsNaN(edges[0]) { // a NaN sorts first
		return nil, o.origin.Wrap(errors.New("there must be at least two edges, in ascending order"))
	}
	return histogram[N](ctx, o, slices.Clone(edges))
}

func histogram[N Number](ctx context.Context, o *operation, edges []float64) ([]int64, error) {
	parts, err := gather[int64](ctx, o, &operator.Histogram[N]{Edges: edges})
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(edges)-1)
	for i, n := range parts {
		counts[i%len(counts)] += n
	}
	return counts, nil
}
