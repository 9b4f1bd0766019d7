package keyed

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Filter passes sink the records of the call's first input that choose appends to kept.
func Filter(c *lineage.Call, partition int, sink lineage.Sink, choose func(b codec.Batch, kept []uint32) []uint32) {
	out := NewGatherer(c.Step.Inputs[0].Records, sink)
	var kept []uint32
	c.Read(0, partition, func(b codec.Batch) {
		if kept = choose(b, sized(&kept, b.Len)[:0]); len(kept) == b.Len {
			sink(b)
		} else {
			out.Emit(b, kept)
		}
	})
}

// Lookup is the operator that keeps the records with one key.
type Lookup struct {
	Key       codec.Records
	Canonical string
}

// Compute implements [lineage.Operator].
func (op *Lookup) Compute(c *lineage.Call, sink lineage.Sink) {
	keys := codec.NewKeys(op.Key.Type(), c.Step.Inputs[0].Records.Type())
	Filter(c, c.Partition, sink, func(b codec.Batch, kept []uint32) []uint32 {
		c.Check(keys.Load(b))
		for i := range b.Len {
			if keys.Bytes(i) == op.Canonical {
				kept = append(kept, uint32(i))
			}
		}
		return kept
	})
}

// Between is the operator that keeps the records whose keys lie between two, inclusive.
// Partition i reads partition First+i of its input.
type Between struct {
	Ordering Ordering
	Limits   []byte // the lower and the upper key, encoded
	First    int
}

// Compute implements [lineage.Operator].
func (op *Between) Compute(c *lineage.Call, sink lineage.Sink) {
	o, key := op.Ordering.open(c), op.Ordering.Key
	both := key.NewVector().Resize(2)
	c.Check(key.Type().Decode(both, op.Limits))
	limits, keys := o.rank(key.Type()), o.rank(c.Step.Records.Type())
	limits.load(both)
	Filter(c, op.First+c.Partition, sink, func(b codec.Batch, kept []uint32) []uint32 {
		keys.load(b)
		for i := range b.Len {
			if compare(limits, 0, keys, i) <= 0 && compare(keys, i, limits, 1) <= 0 {
				kept = append(kept, uint32(i))
			}
		}
		return kept
	})
}
