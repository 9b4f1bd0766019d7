package keyed

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Gatherer passes chosen records on, in bounded batches.
type Gatherer struct {
	typ    *codec.Type
	buffer codec.Vector
	limit  int
	sink   lineage.Sink
}

// NewGatherer returns a Gatherer into sink.
func NewGatherer(records codec.Records, sink lineage.Sink) *Gatherer {
	t := records.Type()
	return &Gatherer{t, records.NewVector(), t.NextLimit(codec.Batch{}, 0), sink}
}

// Emit passes on the records of b at the given indexes, of which none may be there twice.
func (g *Gatherer) Emit(b codec.Batch, indexes []uint32) {
	for len(indexes) > 0 {
		n := min(len(indexes), g.limit)
		out := g.buffer.Gather(b, indexes[:n])
		g.limit, indexes = g.typ.NextLimit(out, g.limit), indexes[n:]
		g.sink(out)
	}
}
