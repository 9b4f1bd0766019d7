package scheduler

import (
	"fmt"
	"slices"
)

// Block is a cached partition on an executor.
type Block struct {
	RDD       int64
	Partition int
	Executor  string
}

type cachedRDD struct {
	id       int64
	blocks   map[int]*block
	held     int // how many of them have a holder
	replicas int
}

// A block is the record of a cached partition, whether or not anybody holds it now.
type block struct {
	rdd        *cachedRDD
	partition  int
	holders    []*executor
	version    version
	inMemory   bool
	dependents dependents
	copies     []*transfer // under way
	refusals   []*executor // that have failed to copy this version
}

func (b *block) cell() cell              { return cell{blockCell, b.rdd.id, b.partition} }
func (b *block) on(e *executor) Block    { return Block{b.rdd.id, b.partition, e.id} }
func (b *block) heldBy(e *executor) bool { return slices.Contains(b.holders, e) }

func (b *block) String() string {
	return fmt.Sprintf("cached partition %d of RDD %d", b.partition, b.rdd.id)
}

// A touch is a cached partition that a task reads or computes.
type touch struct {
	*block
	saw  bool // the recorded version may be the one that it has
	made bool // it has been stored beside the task
}

func (t *task) touching(b *block) *touch {
	if i := slices.IndexFunc(t.touches, func(x touch) bool { return x.block == b }); i >= 0 {
		return &t.touches[i]
	}
	return nil
}

// making reports whether t may be about to store b. A partition is reported just before it is stored,
// so until t has ended, a peer might not find it, and a command to drop it might come too soon.
func (t *task) making(b *block) bool {
	x := t.touching(b)
	return x != nil && x.made
}

func (t *task) fence() {
	if !t.fencing {
		t.fencing = true
		t.executor.fences++
	}
}

func (e *executor) touching(b *block) []*task {
	return slices.DeleteFunc(slices.Clone(e.running), func(t *task) bool { return t.touching(b) == nil })
}

func (s *Scheduler) cachedOf(rdd int64) *cachedRDD {
	if s.cached[rdd] == nil {
		s.cached[rdd] = &cachedRDD{id: rdd, blocks: map[int]*block{}}
	}
	return s.cached[rdd]
}

func (s *Scheduler) blockOf(rdd int64, partition int) *block {
	c := s.cachedOf(rdd)
	if c.blocks[partition] == nil {
		c.blocks[partition] = &block{rdd: c, partition: partition}
	}
	return c.blocks[partition]
}

// trace notes the cached partitions that t will touch, and returns those that it must fetch.
func (s *Scheduler) trace(t *task) (remote []Fetch) {
	known := map[*block]bool{}
	walk(t.stage.rdd, t.part.partition, func(at *stop) bool {
		if !at.rdd.Cached() {
			return true
		}
		b := s.blockOf(at.rdd.ID(), at.partition)
		if at.into != nil {
			s.depend(&b.dependents, at.into.cell())
		}
		if known[b] {
			return false
		}
		held := len(b.holders) > 0
		known[b], at.into, b.rdd.replicas = true, b, at.rdd.Replicas()
		t.touches = append(t.touches, touch{block: b, saw: held})
		if held && !b.heldBy(t.executor) {
			remote = append(remote, Fetch{b.on(b.holders[len(b.holders)-1]), b.version.digest}) // the newest is the least likely to be leaving
		}
		return !held
	})
	return remote
}

// BlockStored says that an executor has cached a partition whose records have the given digest.
// It reports whether that version stands.
func (s *Scheduler) BlockStored(at Block, digest uint64, inMemory bool) bool {
	e := s.executors[at.Executor]
	if e == nil || e.cutOff {
		return false
	}
	b := s.blockOf(at.RDD, at.Partition)
	b.inMemory = inMemory
	makers := e.touching(b)
	i := slices.IndexFunc(makers, func(t *task) bool { return t.stale != nil })
	switch {
	case i >= 0:
		s.reject(b, e, makers[i].stale)
	case len(makers) == 0 && e.fences > 0 && (!b.heldBy(e) || b.version.differs(digest)):
		s.reject(b, e, nil)
	case b.version.differs(digest):
		s.blockChanged(b, e, digest)
	default:
		s.accept(b, e, digest)
	}
	return b.heldBy(e)
}

// blockChanged settles which of two versions stands: the old one, for as long as anybody holds it.
func (s *Scheduler) blockChanged(b *block, e *executor, digest uint64) {
	cause := notDeterministic(b.String())
	makers, running := e.touching(b), slices.Clone(e.running)
	if len(b.holders) > 0 {
		s.reject(b, e, cause)
	} else {
		if len(makers) == 1 && !makers[0].touching(b).made {
			makers[0].touching(b).saw = false // it was gone before the task got to it
		}
		s.forgetVersion(b, cause)
		s.spread([]cell{b.cell()}, cause)
		s.BlockStored(b.on(e), digest, b.inMemory)
	}
	for _, t := range running {
		if len(makers) == 0 || slices.Contains(makers, t) {
			s.limitChanges(t, b.cell(), cause)
		}
	}
}

func (s *Scheduler) accept(b *block, e *executor, digest uint64) {
	b.version = version{digest, true}
	for _, t := range e.running {
		if x := t.touching(b); x != nil {
			x.saw, x.made = true, true
		}
	}
	s.addHolder(b, e)
}

// reject has e drop what it has just cached, and stops the tasks there that may be using it.
func (s *Scheduler) reject(b *block, e *executor, cause error) {
	for _, t := range e.touching(b) {
		s.spoil(t, cause)
	}
	for _, t := range b.copies {
		if t.to == e { // one may overwrite the other
			t.spoil()
		}
	}
	s.uncache(b, e)
}

func (s *Scheduler) uncache(b *block, e *executor) {
	s.dropHolder(b, e)
	for _, t := range e.running {
		if t.making(b) {
			t.fence()
		}
	}
	if e.fences > 0 {
		e.suspects = append(e.suspects, b)
	} else if !e.cutOff {
		s.decide(Uncache{b.on(e)})
	}
}

// unfence takes down one of e's fences.
func (s *Scheduler) unfence(e *executor) {
	if e.fences--; e.fences > 0 {
		return
	}
	dropped := map[*block]bool{}
	for _, b := range e.suspects {
		if !b.heldBy(e) && !dropped[b] {
			dropped[b] = true
			s.uncache(b, e)
		}
	}
	e.suspects = nil
	s.offer(e)
}

func (s *Scheduler) addHolder(b *block, e *executor) {
	if b.heldBy(e) {
		return
	}
	if b.holders = append(b.holders, e); len(b.holders) == 1 {
		b.rdd.held++
	}
	e.blocks++
	s.checkReplicas(b)
}

func (s *Scheduler) dropHolder(b *block, e *executor) {
	if !b.heldBy(e) {
		return
	}
	if b.holders = without(b.holders, e); len(b.holders) == 0 {
		b.rdd.held--
	}
	e.blocks--
}

// BlockDropped says that an executor no longer has a cached partition.
// No replica takes its place, since that would only evict another.
func (s *Scheduler) BlockDropped(at Block) {
	if c := s.cached[at.RDD]; c != nil && c.blocks[at.Partition] != nil {
		s.dropHolder(c.blocks[at.Partition], s.executors[at.Executor])
	}
}

func (s *Scheduler) blocksOn(e *executor) (held []*block) {
	if e.blocks == 0 {
		return nil
	}
	for _, c := range inOrder(s.cached) {
		held = append(held, c.blocksOn(e)...)
	}
	return held
}

func (c *cachedRDD) blocksOn(e *executor) []*block {
	return slices.DeleteFunc(inOrder(c.blocks), func(b *block) bool { return !b.heldBy(e) })
}

// DropBlocks says that every executor is dropping an RDD's cached partitions.
// What was made from them is remembered, in case something that they were made from changes.
func (s *Scheduler) DropBlocks(rdd int64) {
	if c := s.cached[rdd]; c != nil {
		for _, b := range c.blocks {
			for len(b.holders) > 0 {
				s.dropHolder(b, b.holders[0])
			}
			for _, t := range b.copies {
				t.unwanted = true
			}
		}
	}
}

// ForgetBlocks is DropBlocks for an RDD that no job can use again.
func (s *Scheduler) ForgetBlocks(rdd int64) {
	s.DropBlocks(rdd)
	delete(s.cached, rdd)
}
