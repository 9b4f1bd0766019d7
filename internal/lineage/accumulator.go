package lineage

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/iskra-engine/iskra/internal/block"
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
	step     *Step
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
	fresh := &contribution{share: share{accumulator, c.Step.ID, int32(c.Partition)}, step: c.Step, partial: start()}
	c.contributions, c.accumulating.all = append(c.contributions, fresh), append(c.accumulating.all, fresh)
	return fresh.partial
}

func (a *accumulating) encode(t *Task) {
	var err error
	a.encoded, err = t.contributions()
	t.Check(err)
}

func (t *Task) contributions() (encoded []*pb.Contribution, _ error) {
	if len(t.accumulating.all) == 0 {
		return nil, nil
	}
	cached := t.plan.behindCache()
	for _, c := range t.accumulating.all {
		value, added, err := c.partial.Encode()
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, &pb.Contribution{
			Accumulator: c.accumulator, Operation: c.operation, Partition: c.partition,
			Complete: c.complete, Value: value, Nothing: !added, Cached: cached[c.step],
		})
	}
	return encoded, nil
}

// contributing returns a function that gives the complete contributions which have begun since.
func (t *Task) contributing() func() []*pb.Contribution {
	start := len(t.accumulating.all)
	return func() []*pb.Contribution {
		encoded, err := t.contributions()
		t.Check(err)
		return slices.DeleteFunc(encoded[start:], func(c *pb.Contribution) bool { return !c.GetComplete() })
	}
}

// Salvage returns the contributions of a task that has failed. Those that went into a cached
// partition must count, since the next attempt will read that and add nothing.
func (t *Task) Salvage() []*pb.Contribution {
	encoded, _ := t.contributions() // if they cannot be encoded, no attempt will succeed
	return OfCached(encoded)
}

// OfCached keeps the complete contributions that a cached partition is made from.
func OfCached(all []*pb.Contribution) []*pb.Contribution {
	return slices.DeleteFunc(all, func(c *pb.Contribution) bool { return !c.GetCached() || !c.GetComplete() })
}

// behindCache reports of each step whether it is cached, or is an ancestor of one that is.
func (p *Plan) behindCache() map[*Step]bool {
	behind := map[*Step]bool{p.Last: false}
	for queue := []*Step{p.Last}; len(queue) > 0; queue = queue[1:] {
		for _, in := range queue[0].Inputs {
			if in.Step == nil {
				continue
			}
			is := behind[queue[0]] || in.Step.Level != block.Level{}
			if was, seen := behind[in.Step]; !seen || is && !was {
				behind[in.Step], queue = is, append(queue, in.Step)
			}
		}
	}
	return behind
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
