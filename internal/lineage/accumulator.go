package lineage

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	pb "github.com/iskra-engine/iskra/proto"
)

// Partial is what one function has added to an accumulator in one task.
type Partial interface {
	// Encode returns the sum so far, or false if nothing was added.
	Encode() (value []byte, any bool, err error)
}

// A share is one partition of one operation.
type share struct {
	accumulator, operation int64
	partition              int32
}

type contribution struct {
	share
	partial  Partial
	complete bool
}

// accumulating is a task's contributions, in the order in which they began.
type accumulating struct {
	all     []*contribution
	encoded []*pb.Contribution
}

// Accumulate returns this call's partial sum for an accumulator, which start makes on first use.
func (c *Call) Accumulate(accumulator int64, start func() Partial) Partial {
	for _, known := range c.contributions {
		if known.accumulator == accumulator {
			return known.partial
		}
	}
	fresh := &contribution{share: share{accumulator, c.Step.ID, int32(c.Partition)}, partial: start()}
	c.contributions, c.accumulating.all = append(c.contributions, fresh), append(c.accumulating.all, fresh)
	return fresh.partial
}

func (a *accumulating) encode(t *Task) { a.encoded = t.encodeAll(a.all) }

func (t *Task) encodeAll(contributions []*contribution) (encoded []*pb.Contribution) {
	for _, c := range contributions {
		value, added, err := c.partial.Encode()
		t.Check(err)
		encoded = append(encoded, &pb.Contribution{
			Accumulator: c.accumulator, Operation: c.operation, Partition: c.partition, Complete: c.complete, Value: value, Nothing: !added,
		})
	}
	return encoded
}

// contributing returns a function that gives the complete contributions which have begun since.
func (t *Task) contributing() func() []*pb.Contribution {
	start := len(t.accumulating.all)
	return func() []*pb.Contribution {
		return slices.DeleteFunc(t.encodeAll(t.accumulating.all[start:]), func(c *pb.Contribution) bool { return !c.GetComplete() })
	}
}

// Accumulators is the driver's record of contributions: one for each accumulator, operation and
// partition, however often that was computed. It is safe for concurrent use.
type Accumulators struct {
	mu     sync.Mutex
	shares map[int64]map[share]*pb.Contribution
}

// Register starts keeping contributions to an accumulator.
func (a *Accumulators) Register(accumulator int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shares == nil {
		a.shares = map[int64]map[share]*pb.Contribution{}
	}
	a.shares[accumulator] = map[share]*pb.Contribution{}
}

// Forget undoes Register.
func (a *Accumulators) Forget(accumulator int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.shares, accumulator)
}

// Record takes an accepted task's contributions. Each replaces the one before, unless only that one is complete.
func (a *Accumulators) Record(contributions []*pb.Contribution) {
	if len(contributions) == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range contributions {
		key := share{c.GetAccumulator(), c.GetOperation(), c.GetPartition()}
		if shares := a.shares[key.accumulator]; shares != nil && (c.GetComplete() || !shares[key].GetComplete()) {
			shares[key] = c
		}
	}
}

// Values returns an accumulator's encoded contributions, in an order that does not depend on timing.
func (a *Accumulators) Values(accumulator int64) (values [][]byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	shares := a.shares[accumulator]
	for _, key := range slices.SortedFunc(maps.Keys(shares), func(a, b share) int {
		return cmp.Or(cmp.Compare(a.operation, b.operation), cmp.Compare(a.partition, b.partition))
	}) {
		if c := shares[key]; !c.GetNothing() {
			values = append(values, c.GetValue())
		}
	}
	return values
}
