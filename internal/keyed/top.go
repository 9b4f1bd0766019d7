package keyed

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Least is the action that gives a partition's N records with the least keys, in order.
// Of records with equal keys, earlier ones win.
type Least struct {
	N        int
	Ordering Ordering
}

// Compute implements [lineage.Operator].
func (op *Least) Compute(c *lineage.Call, sink lineage.Sink) {
	s := newSelection(op.N, c.Step.Records, op.Ordering.open(c))
	c.Read(0, c.Partition, s.add)
	sink(s.trim())
}

// Merge selects, in the driver, from the partitions' records in order.
func (op *Least) Merge(g *lineage.Graph, records codec.Records, b codec.Batch) (codec.Batch, error) {
	o, err := op.Ordering.inDriver(g)
	if err != nil {
		return codec.Batch{}, err
	}
	s := newSelection(op.N, records, o)
	s.add(b)
	return s.trim(), nil
}

// A selection keeps up to 2n records, then sorts and drops half. Once it has n, a record must beat the last of them to get in.
type selection struct {
	n            int
	typ          *codec.Type
	kept, spare  codec.Vector
	sorter       batchSorter
	worst, offer *ranking
	better       []uint32
	copier       codec.Copier
}

func newSelection(n int, records codec.Records, o order) *selection {
	t := records.Type()
	return &selection{n: n, typ: t, kept: records.NewVector(), spare: records.NewVector(), sorter: batchSorter{ranking: o.rank(t)}, offer: o.rank(t)}
}

func (s *selection) add(b codec.Batch) {
	s.better = s.better[:0]
	s.offer.load(b)
	for i := range b.Len {
		if s.worst == nil || compare(s.offer, i, s.worst, 0) < 0 {
			s.better = append(s.better, uint32(i))
		}
	}
	fresh := s.spare.Gather(b, s.better)
	s.copier.Own(s.typ, fresh)
	if s.kept.Append(fresh); s.kept.Batch().Len/2 >= s.n {
		kept := s.trim()
		s.worst = s.offer.rank(s.typ)
		s.worst.load(s.typ.Slice(kept, s.n-1, s.n))
	}
}

func (s *selection) trim() codec.Batch {
	b := s.kept.Batch()
	sorted := s.sorter.sort(b)
	s.spare.Gather(b, sorted[:min(s.n, len(sorted))])
	s.kept, s.spare = s.spare, s.kept
	return s.kept.Batch()
}
