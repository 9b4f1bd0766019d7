package keyed

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/internal/codec"
)

func made[T any](n int, f func() T) []T {
	rows := make([]T, n)
	for i := range rows {
		rows[i] = f()
	}
	return rows
}

func TestRadixSortIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var s prefixSorter
	for name, prefix := range map[string]func() uint64{
		"uniform":     random.Uint64,
		"equal":       func() uint64 { return 7 },
		"few":         func() uint64 { return random.Uint64N(5) << 40 },
		"extremes":    func() uint64 { return random.Uint64N(50) - 25 },
		"every scale": func() uint64 { return random.Uint64() >> random.UintN(64) },
	} {
		for _, n := range []int{0, 1, insertionBelow - 1, insertionBelow, 1000, 40_000} {
			items := s.start(n)
			for i := range items {
				items[i] = item{prefix(), uint32(i)}
			}
			want := slices.SortedStableFunc(slices.Values(items), func(a, b item) int { return cmp.Compare(a.prefix, b.prefix) })
			if s.sort(items); !slices.Equal(items, want) {
				t.Errorf("%d %s prefixes are out of order", n, name)
			}
		}
	}
}

// word gives strings that share long prefixes, and differ by trailing zeros.
func word(random *rand.Rand) string {
	return strings.Repeat("p", []int{0, 7, 15, 300}[random.IntN(4)]) + string(made(random.IntN(4), func() byte { return "\x00\x01a\xff"[random.IntN(4)] }))
}

func naturally[K any](descending bool) Ordering {
	return Ordering{Key: codec.RecordsOf[K](), Descending: descending}
}

func TestBatchSortAgreesWithComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	words := made(5000, func() string { return word(random) })
	for sign, descending := range map[int]bool{1: false, -1: true} {
		o := naturally[string](descending)
		got := slices.Clone((&batchSorter{ranking: o.with(nil).rank(o.Key.Type())}).sort(codec.BatchOf(words)))
		if !slices.IsSortedFunc(got, func(a, b uint32) int { return cmp.Or(sign*strings.Compare(words[a], words[b]), cmp.Compare(a, b)) }) ||
			len(slices.Compact(got)) != len(words) {
			t.Errorf("descending %v: not the stable order", descending)
		}
	}
}

func TestALadderAgreesWithABinarySearch(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, n := range []int{0, 1, 2, 7, 511, 5000} {
		for _, draw := range []func() uint64{
			random.Uint64, func() uint64 { return random.Uint64() >> random.IntN(64) }, func() uint64 { return -random.Uint64N(3) },
		} {
			rungs := slices.Sorted(slices.Values(made(n, draw)))
			numbers := slices.Concat(made(1000, draw), rungs, []uint64{0, math.MaxUint64})
			places := make([]uint32, len(numbers))
			newLadder(rungs).place(numbers, places)
			for i, x := range numbers {
				if want, _ := slices.BinarySearch(rungs, x); int(places[i]) != want {
					t.Fatalf("%#x comes after %d of %d rungs, want %d", x, places[i], n, want)
				}
			}
		}
	}
}

func TestIndexNumbersKeysByFirstAppearance(t *testing.T) {
	for _, hashes := range []uint64{math.MaxUint64, 3} { // the second makes nearly all keys collide
		random := rand.New(rand.NewPCG(3, hashes))
		keys := codec.NewKeys(codec.TypeFor[string](), codec.TypeFor[string]())
		var x index
		for _, distinct := range []int{1, 2000, 10} {
			want, words := map[string]uint32{}, []string(nil)
			for range 8 {
				// Short keys with one hash differ in their tails, which hold their bytes from the ninth on.
				batch := made(1+random.IntN(stride), func() string {
					n := random.IntN(distinct)
					return fmt.Sprint(strings.Repeat("p", 8+n%2*20), n)
				})
				if err := keys.Load(codec.BatchOf(batch)); err != nil {
					t.Fatal(err)
				}
				for i := range keys.Prints {
					keys.Prints[i].Hash %= hashes
				}
				ids := make([]uint32, len(batch))
				var wantFirsts []uint32
				firsts := x.assign(keys, ids)
				for i, key := range batch {
					if _, known := want[key]; !known {
						want[key], words, wantFirsts = uint32(len(words)), append(words, key), append(wantFirsts, uint32(i))
					}
					if ids[i] != want[key] {
						t.Fatalf("%q has the number %d, want %d", key, ids[i], want[key])
					}
				}
				if !slices.Equal(firsts, wantFirsts) {
					t.Fatalf("new keys first appear at %v, want %v", firsts, wantFirsts)
				}
			}
			sorted := x.inOrder()
			if len(sorted) != len(words) || !slices.IsSortedFunc(sorted, func(a, b uint32) int {
				p, q := x.keys()[a], x.keys()[b]
				if p.Hash == q.Hash && p.IsLong() && q.IsLong() {
					return strings.Compare(words[a], words[b])
				}
				return cmp.Or(cmp.Compare(p.Hash, q.Hash), cmp.Compare(p.Tail, q.Tail))
			}) {
				t.Errorf("%d keys on %d hashes are out of order", distinct, hashes)
			}
			x.reset()
		}
	}
}

func TestSplitKeepsHashesInOrderAndTheHeavyOneApart(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, whole := range []hashRange{rangeOfBucket(0, 1), rangeOfBucket(255, 256), {5, 6}, {100, 164}} {
		prints := append(made(1000, func() codec.Print { return codec.Print{Hash: whole.lo + random.Uint64N(whole.hi-whole.lo)} }), codec.Print{Hash: whole.hi})
		for _, heavy := range []uint64{whole.lo, prints[0].Hash, whole.hi} {
			s := newSplitter(nil, whole, heavy)
			for i, bucket := range s.route(prints) {
				if h, r := prints[i].Hash, s.ranges[bucket]; h < r.lo || h > r.hi || h == heavy && r.lo != r.hi {
					t.Fatalf("%#x is in the bucket of %#x, and the heavy hash is %#x", h, r, heavy)
				}
			}
			var ends []uint64
			s.each(func(_ int, r hashRange) { ends = append(ends, r.lo, r.hi) })
			if !slices.IsSorted(ends) || len(ends) < 4 {
				t.Errorf("%#x is cut into %#x", whole, ends)
			}
		}
	}
}

// sizesOfRanges bounds n partitions by weighted samples, and counts the keys that each gets.
func sizesOfRanges[K cmp.Ordered](t *testing.T, samples []K, weight func(K) float64, keys []K, n int) []int {
	t.Helper()
	r := &Range{Ordering: naturally[K](false), Buckets: BucketsFor(n)}
	key, o, weights := codec.TypeFor[K](), r.Ordering.with(nil), make([]float64, len(samples))
	for i, sample := range samples {
		weights[i] = weight(sample)
	}
	bounds := r.choose(&batchSorter{ranking: o.rank(key)}, codec.BatchOf(samples), weights, n)
	var err error
	if r.Bounds, err = key.Encode(nil, r.Ordering.Key.NewVector().Gather(codec.BatchOf(samples), bounds)); err != nil {
		t.Fatal(err)
	}
	route, err := r.bucketRouter(o, key)
	if err != nil {
		t.Fatal(err)
	}
	keys, buckets, sizes := slices.Sorted(slices.Values(keys)), make([]uint32, len(keys)), make([]int, r.NumPartitions())
	route(codec.BatchOf(keys), buckets)
	for i, bucket := range buckets {
		if i > 0 && (bucket < buckets[i-1] || keys[i] == keys[i-1] && bucket != buckets[i-1]) {
			t.Fatalf("%v is in bucket %d, and %v in %d", keys[i-1], buckets[i-1], keys[i], bucket)
		}
		sizes[int(bucket)/r.Buckets]++
	}
	return sizes
}

func TestRangeBounds(t *testing.T) {
	next := int64(-51)
	hundred := made(100, func() int64 { next++; return next })
	even := func(int64) float64 { return 1 }
	for name, c := range map[string]struct{ got, want []int }{
		"even":        {sizesOfRanges(t, hundred, even, hundred, 4), []int{25, 25, 25, 25}},
		"weighted":    {sizesOfRanges(t, hundred, func(k int64) float64 { return float64(1 - 3*(k>>63)) }, hundred, 2), []int{32, 68}},
		"no samples":  {sizesOfRanges(t, nil, even, hundred, 4), []int{100}},
		"one key":     {sizesOfRanges(t, make([]int64, 100), even, hundred, 4), []int{51, 49}},
		"few samples": {sizesOfRanges(t, []int64{-41, 9, 20}, even, hundred, 7), []int{10, 50, 40}},
		"extremes":    {sizesOfRanges(t, hundred, even, []int64{math.MinInt64, math.MaxInt64}, 3), []int{1, 0, 1}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: the partitions have %v keys, want %v", name, c.got, c.want)
		}
	}
	random := rand.New(rand.NewPCG(5, 5))
	words := made(5000, func() string { return word(random) })
	if sizes := sizesOfRanges(t, words[:1000], func(string) float64 { return 1 }, words, 4); len(sizes) != 4 || slices.Min(sizes) < 750 {
		t.Errorf("the partitions have %v words, want four about equal", sizes)
	}
}
