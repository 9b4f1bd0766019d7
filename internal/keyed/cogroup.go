package keyed

import (
	"slices"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Cogroup is the operator that brings together each key's records from all its inputs.
// Every grouping, join and set operation is one, with its own kernel.
type Cogroup struct {
	Exchanges []*Exchange // one for each input, all with the same buckets
	Kernel    Kernel
}

// Kernel turns groups into records. It is shipped, and does not change.
type Kernel interface {
	// Open returns the function that takes each set of groups and passes all its output to sink.
	Open(c *lineage.Call, sink lineage.Sink) func(*Groups)
}

// Groups is some keys in order, with their records from each input in the order of arrival.
// It lasts for one call of the kernel.
type Groups struct {
	Len   int
	Sides []Side
	key   unsafe.Pointer // of a streamed group
}

// Side is one input's part of some groups.
type Side struct {
	Type *codec.Type
	// Group i is Rows from Starts[i] to Starts[i+1], unless Stream is set.
	Rows   codec.Batch
	Starts []uint32
	// Stream, if set, reads the only group, which is too large for memory, afresh each time it is called.
	// It stops early if more returns false.
	Stream func(more func(codec.Batch) bool)

	// Bytes is about how much memory a streamed group would take.
	Bytes int64

	streamed int64
}

// Count returns how many records group i has.
func (s *Side) Count(i int) int64 {
	if s.Stream != nil {
		return s.streamed
	}
	return int64(s.Starts[i+1] - s.Starts[i])
}

// Each passes group i to more, in batches, until that returns false.
func (s *Side) Each(i int, more func(codec.Batch) bool) {
	if s.Stream != nil {
		s.Stream(more)
	} else if s.Starts[i] < s.Starts[i+1] {
		more(s.Type.Slice(s.Rows, int(s.Starts[i]), int(s.Starts[i+1])))
	}
}

// load reads a streamed side into memory.
func (s *Side) load(into codec.Vector) {
	into.Clear()
	s.Stream(func(b codec.Batch) bool {
		into.Append(b)
		return true
	})
	s.Rows, s.Stream = into.Batch(), nil
	s.Starts = append(s.Starts[:0], 0, uint32(s.Rows.Len))
}

// Key returns the address of group i's key, as its first record spells it.
func (g *Groups) Key(i int) unsafe.Pointer {
	for n := 0; g.key == nil; n++ {
		if s := &g.Sides[n]; s.Starts[i] < s.Starts[i+1] {
			return s.Type.At(s.Rows, int(s.Starts[i]))
		}
	}
	return g.key
}

// Compute implements [lineage.Operator].
func (op *Cogroup) Compute(c *lineage.Call, sink lineage.Sink) {
	g := &grouper{call: c, charge: newCharge(c), kernel: op.Kernel.Open(c, sink), presorted: true}
	defer g.charge.release()
	inputs := make([]arranged, 0, len(op.Exchanges))
	defer func() {
		for _, in := range inputs {
			in.close()
		}
	}()
	for i, e := range op.Exchanges {
		inputs, g.presorted = append(inputs, e.open(c, i)), g.presorted && e.presorted()
		g.sides = append(g.sides, newSide(e.records, codec.NewKeys(e.Key.Type(), e.records.Type())))
		g.groups.Sides = append(g.groups.Sides, Side{Type: e.records.Type()})
	}
	for bucket, buckets := 0, op.Exchanges[0].Buckets; bucket < buckets; bucket++ {
		g.group(rangeOfBucket(bucket, buckets), func(side int) feed { return inputs[side].bucket(bucket) }, false)
	}
}

type grouper struct {
	call   *lineage.Call
	kernel func(*Groups)
	sides  []*side
	index  index
	charge charge
	groups Groups
	ranks  []uint32
	// presorted says that loaded keys are not numbered, since the sides can be aligned.
	presorted bool
}

type side struct {
	records         codec.Records
	keys            *codec.Keys
	loaded, grouped codec.Vector
	ids, order      []uint32
	numbers         []uint32      // of the keys of one batch of a stream
	rest            []codec.Print // that align has yet to pass
	copier          codec.Copier
}

func newSide(records codec.Records, keys *codec.Keys) *side {
	return &side{records: records, keys: keys, loaded: records.NewVector(), grouped: records.NewVector()}
}

// group takes one bucket of every input. If rereadable, open can be called again for the same side.
func (g *grouper) group(hashes hashRange, open func(side int) feed, rereadable bool) {
	var bytes int64
	for i, s := range g.sides {
		next := open(i)
		for b := next(); b.Len > 0; b = next() {
			bytes += g.load(s, b)
			g.charge.cover(bytes + g.index.bytes())
			if bytes+g.index.bytes() <= g.call.WorkingSet {
				continue
			}
			if g.useIndex(); hashes.lo == hashes.hi && rereadable {
				g.stream(open)
			} else {
				g.split(hashes, i, next, open)
			}
			return
		}
	}
	if bytes == 0 {
		return
	}
	if !g.presorted || !g.align() {
		g.useIndex()
		g.arrange(g.index.inOrder())
	}
	g.kernel(&g.groups)
	g.reset()
}

// useIndex gives up on aligning the sides.
func (g *grouper) useIndex() {
	for i := 0; g.presorted && i < len(g.sides); i++ {
		g.addIDs(g.sides[i], g.sides[i].loaded.Batch())
	}
	g.presorted = false
}

// load copies b, and returns about how many bytes that takes.
func (g *grouper) load(s *side, b codec.Batch) int64 {
	t := s.records.Type()
	s.loaded.Append(b)
	if g.presorted {
		return t.Weigh(b) + int64(b.Len)*(groupBytes(t)+indexBytes) // which the index may yet take
	}
	g.addIDs(s, b)
	return t.Weigh(b) + int64(b.Len)*groupBytes(t)
}

func (g *grouper) addIDs(s *side, b codec.Batch) {
	start := len(s.ids)
	s.ids = slices.Grow(s.ids, b.Len)[:start+b.Len]
	for lo, part := range strides(s.records.Type(), b) {
		g.call.Check(s.keys.Load(part))
		g.index.assign(s.keys, s.ids[start+lo:][:part.Len])
	}
}

// groupBytes is about what grouping takes for each record, besides the record.
func groupBytes(t *codec.Type) int64 { return int64(2*t.Size() + 8) }

func (s *side) reset() {
	if s.ids = s.ids[:0]; s.records.Type().Flat() {
		s.loaded.Resize(0)
		return
	}
	s.loaded.Clear()
	s.grouped.Clear()
}

func (g *grouper) reset() {
	g.index.reset()
	for _, s := range g.sides {
		s.reset()
	}
}

// arrange lays each side out by key, with a counting sort.
func (g *grouper) arrange(sorted []uint32) {
	g.groups.Len, g.groups.key = len(sorted), nil
	for i, s := range g.sides {
		s.arrange(sorted, sized(&g.ranks, g.index.len()), &g.groups.Sides[i])
	}
}

// arrange makes group i of out the key numbered sorted[i]. next is scratch space, with a place for each key.
func (s *side) arrange(sorted, next []uint32, out *Side) {
	clear(next) // by key number: first its count, then where its next record goes
	for _, id := range s.ids {
		next[id]++
	}
	starts, start := sized(&out.Starts, len(sorted)+1), uint32(0)
	for rank, id := range sorted {
		starts[rank] = start
		next[id], start = start, start+next[id]
	}
	starts[len(sorted)] = start
	order := sized(&s.order, len(s.ids))
	for row, id := range s.ids {
		order[next[id]] = uint32(row)
		next[id]++
	}
	out.Rows, out.Stream = s.grouped.Gather(s.loaded.Batch(), order), nil
}

// split cuts the bucket by hash. The sides before current are loaded, and current has rest left.
func (g *grouper) split(hashes hashRange, current int, rest feed, open func(side int) feed) {
	splitter := newSplitter(g.call, hashes, g.heaviest())
	g.index.reset()
	parts := make([]*runReader, 0, len(g.sides))
	defer func() {
		for _, p := range parts {
			p.run.Free()
		}
	}()
	for i, s := range g.sides {
		next := feed(func() codec.Batch { return codec.Batch{} })
		if i == current {
			next = rest
		} else if i > current {
			next = open(i)
		}
		parts = append(parts, splitter.split(s.keys, s.records, s.loaded.Batch(), s.reset, next))
	}
	splitter.each(func(bucket int, hashes hashRange) {
		g.group(hashes, func(side int) feed { return parts[side].bucket(bucket) }, true)
	})
}

// heaviest returns the hash of the key with the most loaded records.
func (g *grouper) heaviest() uint64 {
	counts, best := sized(&g.ranks, g.index.len()), uint32(0)
	clear(counts)
	for _, s := range g.sides {
		for _, id := range s.ids {
			if counts[id]++; counts[id] > counts[best] {
				best = id
			}
		}
	}
	return g.index.keys()[best].Hash
}
