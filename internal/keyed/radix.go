package keyed

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// An item stands for a record in a sort.
type item struct {
	prefix uint64
	index  uint32
}

// A prefixSorter sorts items by prefix, stably, reusing its buffers.
type prefixSorter struct {
	items, spare []item
	counts       []uint32
}

const (
	insertionBelow = 24
	maxDigitBits   = 11
)

// start returns n items to fill in.
func (s *prefixSorter) start(n int) []item {
	sized(&s.spare, n)
	return sized(&s.items, n)
}

// sort orders items by the leading bits of the range that their prefixes really span, which for hashes
// and most keys leaves nearly all in place, and lets one insertion sort finish.
func (s *prefixSorter) sort(items []item) {
	if slices.IsSortedFunc(items, func(a, b item) int { return cmp.Compare(a.prefix, b.prefix) }) {
		return
	}
	if len(items) >= insertionBelow {
		s.spread(items)
	}
	for i := 1; i < len(items); i++ {
		if it := items[i]; it.prefix < items[i-1].prefix {
			j := i
			for ; j > 0 && it.prefix < items[j-1].prefix; j-- {
				items[j] = items[j-1]
			}
			items[j] = it
		}
	}
}

// spread sorts by two digits, the lower first. They have far more values than there are items, since text uses few of them.
func (s *prefixSorter) spread(items []item) {
	lo, hi := items[0].prefix, items[0].prefix
	for _, it := range items {
		lo, hi = min(lo, it.prefix), max(hi, it.prefix)
	}
	if lo == hi {
		return
	}
	width := uint(min(bits.Len(uint(len(items)))/2+3, maxDigitBits))
	shift, mask := uint(max(0, bits.Len64(hi-lo)-int(2*width)))&63, uint64(1)<<width-1
	counts := sized(&s.counts, 2<<width)
	low, high := counts[:mask+1], counts[mask+1:]
	clear(counts)
	for _, it := range items {
		digits := (it.prefix - lo) >> shift
		low[digits&mask]++
		high[digits>>(width&63)]++
	}
	spare := s.spare[:len(items)]
	byDigit(spare, items, low, lo, shift)
	byDigit(items, spare, high, lo, shift+width)
	if shift == 0 {
		return
	}
	// A crowd that shares both digits is too long for insertion if it holds two of these probes.
	const step = insertionBelow / 2
	digitsAt := func(i int) uint64 { return (items[i].prefix - lo) >> shift }
	for probe := 0; probe+step < len(items); probe += step {
		if digits := digitsAt(probe); digits == digitsAt(probe+step) {
			start, end := probe, probe+step
			for start > 0 && digitsAt(start-1) == digits {
				start--
			}
			for end < len(items) && digitsAt(end) == digits {
				end++
			}
			s.spread(items[start:end])
			probe = end - step
		}
	}
}

// byDigit is one pass of a counting sort. It uses up the counts.
//
//go:noinline
func byDigit(to, from []item, counts []uint32, lo uint64, shift uint) {
	var start uint32
	for digit, count := range counts {
		counts[digit], start = start, start+count
	}
	for _, it := range from {
		next := &counts[(it.prefix-lo)>>(shift&63)&uint64(len(counts)-1)]
		to[*next] = it
		*next++
	}
}

// ties yields each run of two or more sorted items with one prefix.
func ties(items []item) iter.Seq[[]item] {
	return func(yield func([]item) bool) {
		for i := 1; i < len(items); i++ {
			if items[i].prefix != items[i-1].prefix {
				continue
			}
			start := i - 1
			for i < len(items) && items[i].prefix == items[start].prefix {
				i++
			}
			if !yield(items[start:i]) {
				return
			}
		}
	}
}

func indexesOf(items []item, buffer []uint32) []uint32 {
	indexes := sized(&buffer, len(items))
	for i, it := range items {
		indexes[i] = it.index
	}
	return indexes
}
