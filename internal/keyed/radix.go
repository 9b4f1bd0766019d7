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
	counts       []uint32 // a stack, with a frame for each level
}

const (
	insertionBelow = 24
	maxRadixBits   = 14
)

// start returns n items to fill in.
func (s *prefixSorter) start(n int) []item {
	sized(&s.spare, n)
	return sized(&s.items, n)
}

// sort spreads items over the range that their prefixes really span, which for hashes and most
// keys leaves a few in each slot, and lets one insertion sort finish.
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

func (s *prefixSorter) spread(items []item) {
	lo, hi := items[0].prefix, items[0].prefix
	for _, it := range items {
		lo, hi = min(lo, it.prefix), max(hi, it.prefix)
	}
	if lo == hi {
		return
	}
	shift := uint(max(0, bits.Len64(hi-lo)-min(bits.Len(uint(len(items)))+1, maxRadixBits))) & 63
	frame := len(s.counts)
	s.counts = append(s.counts, make([]uint32, (hi-lo)>>shift+1)...)
	next, spare := s.counts[frame:], s.spare[:len(items)]
	for _, it := range items {
		next[(it.prefix-lo)>>shift]++
	}
	var start, largest uint32
	for slot, count := range next {
		next[slot], start, largest = start, start+count, max(largest, count)
	}
	for _, it := range items {
		slot := &next[(it.prefix-lo)>>shift]
		spare[*slot] = it
		*slot++
	}
	copy(items, spare)
	if start = 0; largest >= insertionBelow {
		for _, end := range next {
			if end-start >= insertionBelow {
				s.spread(items[start:end])
			}
			start = end
		}
	}
	s.counts = s.counts[:frame]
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
