package keyed

import (
	"math/bits"
	"slices"
)

// cellsPerRung is how finely a ladder's table divides the range of its rungs.
const cellsPerRung = 16

// A ladder finds where numbers fall among sorted ones. A table by leading bits narrows each search,
// for evenly spread rungs to a step or two.
type ladder struct {
	rungs   []uint64 // padded, so that a search has no branch
	lo, hi  uint64
	shift   uint
	cells   []uint32 // how many rungs lie in earlier cells
	longest uint32   // the first step of a search
}

func newLadder(sorted []uint64) *ladder {
	l := &ladder{cells: make([]uint32, 1<<bits.Len(uint(min(len(sorted), totalBuckets)*cellsPerRung)))}
	if len(sorted) > 0 {
		l.lo, l.hi = sorted[0], sorted[len(sorted)-1]
	}
	l.shift = uint(max(0, bits.Len64(l.hi-l.lo)-bits.Len(uint(len(l.cells)-1))))
	for _, rung := range sorted {
		l.cells[(rung-l.lo)>>l.shift]++
	}
	var before, fullest uint32
	for cell, count := range l.cells {
		l.cells[cell], before, fullest = before, before+count, max(fullest, count)
	}
	l.longest = 1 << bits.Len32(fullest) / 2
	l.rungs = slices.Concat(sorted, slices.Repeat([]uint64{^uint64(0)}, int(2*l.longest+1)))
	return l
}

// place stores in out how many rungs lie below each number.
func (l *ladder) place(numbers []uint64, out []uint32) {
	rungs, cells, lo, hi, shift := l.rungs, l.cells, l.lo, l.hi, l.shift&63
	for i, x := range numbers[:len(out)] {
		out[i] = cells[(min(max(x, lo), hi)-lo)>>shift]
	}
	for step := l.longest; step > 0; step /= 2 { // all searches in step, so that none waits for its last load
		for i, at := range out {
			_, below := bits.Sub64(rungs[at+step-1], numbers[i], 0)
			out[i] = at + step&-uint32(below)
		}
	}
}
