package keyed

import (
	"slices"

	"github.com/iskra-engine/iskra/internal/codec"
)

// A tally is what a first pass learns of one key.
type tally struct {
	key           codec.Vector // the first record
	counts, bytes []int64      // by side
	cost          int64        // of loading it
	wanted        bool         // by the pass under way
}

// stream passes on keys that share a hash and together do not fit in memory. There is nearly always
// just one. Where there are more, each pass over the input takes as many as fit, or streams one.
func (g *grouper) stream(open func(side int) feed) {
	g.shed()
	tallies := g.tally(open)
	for rest := slices.Clone(g.index.inOrder()); len(rest) > 0; {
		n, cost := 1, tallies[rest[0]].cost
		for ; n < len(rest) && cost+tallies[rest[n]].cost <= g.call.WorkingSet; n++ {
			cost += tallies[rest[n]].cost
		}
		for _, id := range rest[:n] {
			tallies[id].wanted = true
		}
		if cost <= g.call.WorkingSet {
			g.charge.cover(cost)
			g.loadWanted(open, tallies)
			g.arrange(rest[:n])
		} else {
			g.streamWanted(open, tallies, &tallies[rest[0]])
		}
		g.kernel(&g.groups)
		for _, id := range rest[:n] {
			tallies[id].wanted = false
		}
		for _, s := range g.sides {
			s.reset()
		}
		rest = rest[n:]
	}
	g.reset()
}

// shed gives up the buffers that the keys did not fit in, since the kernel may need that memory for one of them.
func (g *grouper) shed() {
	g.index, g.ranks = index{}, nil
	for i, s := range g.sides {
		*s = *newSide(s.records, s.keys)
		g.groups.Sides[i] = Side{Type: s.records.Type()}
	}
	g.charge.holding.Shrink(0)
}

func (g *grouper) number(s *side, b codec.Batch) []uint32 {
	g.call.Check(s.keys.Load(b))
	g.index.assign(s.keys, sized(&s.numbers, b.Len))
	return s.numbers
}

func (g *grouper) tally(open func(side int) feed) (tallies []tally) {
	var copier codec.Copier
	for i, s := range g.sides {
		t, next := s.records.Type(), open(i)
		for b := next(); b.Len > 0; b = next() {
			each := t.Weigh(b) / int64(b.Len)
			for row, id := range g.number(s, b) {
				if int(id) == len(tallies) {
					tallies = append(tallies, tally{key: s.records.NewVector(), counts: make([]int64, len(g.sides)), bytes: make([]int64, len(g.sides))})
					copier.Own(t, tallies[id].key.Gather(b, []uint32{uint32(row)}))
				}
				k := &tallies[id]
				k.counts[i]++
				k.bytes[i] += each
				k.cost += each + groupBytes(t)
			}
		}
	}
	return tallies
}

// wanted returns copies of the records of b that have wanted keys, and leaves their places in s.order.
func (g *grouper) wanted(s *side, b codec.Batch, tallies []tally) codec.Batch {
	s.order = s.order[:0]
	for row, id := range g.number(s, b) {
		if tallies[id].wanted {
			s.order = append(s.order, uint32(row))
		}
	}
	b = s.grouped.Gather(b, s.order)
	s.copier.Own(s.records.Type(), b) // or each would keep a block of other keys' records
	return b
}

func (g *grouper) loadWanted(open func(side int) feed, tallies []tally) {
	for i, s := range g.sides {
		next := open(i)
		for b := next(); b.Len > 0; b = next() {
			s.loaded.Append(g.wanted(s, b, tallies))
			for _, row := range s.order {
				s.ids = append(s.ids, s.numbers[row])
			}
		}
	}
}

// streamWanted makes k the only group.
func (g *grouper) streamWanted(open func(side int) feed, tallies []tally, k *tally) {
	var loaded int64
	for i, s := range g.sides {
		out := &g.groups.Sides[i]
		out.Bytes, out.streamed = k.bytes[i], k.counts[i]
		out.Stream = func(more func(codec.Batch) bool) {
			next := open(i)
			for b := next(); b.Len > 0; b = next() {
				if len(tallies) > 1 {
					b = g.wanted(s, b, tallies)
				}
				if b.Len > 0 && !more(b) {
					return
				}
			}
		}
		if out.Bytes <= g.call.WorkingSet/int64(2*len(g.sides)) { // a join reads the small side again for every row
			loaded += out.Bytes
			g.charge.cover(loaded)
			out.load(s.loaded)
		}
	}
	g.groups.Len, g.groups.key = 1, k.key.Batch().Data
}
