package operator

import (
	"sort"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// These move records between partitions without looking inside them.

// Union appends its inputs' partitions: those of input i end at Ends[i].
// Without Ends, each partition is that of every input in turn.
type Union struct{ Ends []int }

// Parts returns the partitions of an input that one of the union's reads.
func (op *Union) Parts(input, partition int) []int {
	start := 0
	if input > 0 {
		start = op.Ends[input-1]
	}
	if start <= partition && partition < op.Ends[input] {
		return []int{partition - start}
	}
	return nil
}

// Compute implements [lineage.Operator].
func (op *Union) Compute(c *lineage.Call, sink lineage.Sink) {
	if op.Ends != nil {
		input := sort.SearchInts(op.Ends, c.Partition+1)
		c.Read(input, op.Parts(input, c.Partition)[0], sink)
		return
	}
	for input := range c.Step.Inputs {
		c.Read(input, c.Partition, sink)
	}
}

// Coalesce joins neighbouring partitions, From of them into To.
type Coalesce struct{ From, To int }

// Parts returns the input's partitions that make one.
func (op *Coalesce) Parts(partition int) (parts []int) {
	for p := Share(uint64(op.From), partition, op.To); p < Share(uint64(op.From), partition+1, op.To); p++ {
		parts = append(parts, int(p))
	}
	return parts
}

// Compute implements [lineage.Operator].
func (op *Coalesce) Compute(c *lineage.Call, sink lineage.Sink) {
	for _, partition := range op.Parts(c.Partition) {
		c.Read(0, partition, sink)
	}
}

// Deal writes a shuffle without keys. It deals records in turn, each map task starting at its own
// place; or, with Fan, it sends all of partition p to partition p/Fan.
type Deal struct{ Partitions, Fan int }

// Compute implements [lineage.Operator].
func (op *Deal) Compute(c *lineage.Call, _ lineage.Sink) {
	writer := c.Spool(c.Step.Records.Type(), op.Partitions)
	defer writer.Discard()
	next := keyed.Hash(op.Partitions).Of(codec.Mix(uint64(c.Partition)))
	var buckets []uint32
	c.Borrow(0, c.Partition, func(b codec.Batch) {
		if op.Fan > 0 {
			c.Check(writer.Append(c.Partition/op.Fan, b))
			return
		}
		for buckets = buckets[:0]; len(buckets) < b.Len; {
			if buckets, next = append(buckets, next), next+1; int(next) == op.Partitions {
				next = 0
			}
		}
		c.Check(writer.Scatter(b, buckets))
	})
	run, err := writer.Finish()
	c.Check(err)
	c.StoreOutput(run)
}

// Pass gives its input as it comes: a narrow one, or a shuffle with one bucket for each partition.
type Pass struct{}

// Compute implements [lineage.Operator].
func (Pass) Compute(c *lineage.Call, sink lineage.Sink) {
	(&keyed.Exchange{Buckets: 1}).Drain(c, 0, sink)
}
