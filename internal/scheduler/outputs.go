package scheduler

import (
	"fmt"
	"maps"
	"slices"
)

// Output is where one map task's output is.
type Output struct {
	Executor string // empty while it is missing
	Task     int64
}

// A shuffle is the record of a map stage's output. It outlives jobs, and holds no RDD,
// so that lineage which the program has dropped can be collected.
type shuffle struct {
	id, stage int64
	outputs   []Output
	versions  []version
	missing   int
	attempts  int
	job       int64 // the last to run or skip its stage

	producer *stage
	readers  []*stage
	// What has been computed from it, and must go if one of its outputs changes.
	derivedShuffles, derivedBlocks []int64
}

// A version is the digest of the output that consumers may have read. It outlasts the output itself.
type version struct {
	digest uint64
	known  bool
}

type cachedRDD struct {
	holders map[int][]*executor // only of partitions that have any
}

func (s *Scheduler) shuffleOf(d Dependency) *shuffle {
	sh := s.shuffles[d.Shuffle.ID()]
	if sh == nil {
		n := d.Parent.NumPartitions()
		sh = &shuffle{id: d.Shuffle.ID(), stage: s.nextStageID(), outputs: make([]Output, n), versions: make([]version, n), missing: n, job: -1}
		s.shuffles[sh.id] = sh
	}
	return sh
}

// watchInputs notes what st reads, and what it makes from that.
func (s *Scheduler) watchInputs(st *stage, sv survey) {
	for _, sh := range st.inputs {
		sh.readers = without(sh.readers, st)
	}
	st.inputs = make([]*shuffle, 0, len(sv.inputs))
	for _, d := range sv.inputs {
		sh := s.shuffleOf(d)
		st.inputs, sh.readers = append(st.inputs, sh), append(sh.readers, st)
		if st.output != nil {
			sh.derivedShuffles = with(sh.derivedShuffles, st.output.id)
		}
		for _, rdd := range sv.cached {
			sh.derivedBlocks = with(sh.derivedBlocks, rdd)
		}
	}
}

// with adds id to a sorted set.
func with(set []int64, id int64) []int64 {
	if i, found := slices.BinarySearch(set, id); !found {
		return slices.Insert(set, i, id)
	}
	return set
}

func (s *Scheduler) recordOutput(sh *shuffle, partition int, o Output, digest uint64) {
	old := sh.versions[partition]
	sh.outputs[partition], sh.versions[partition] = o, version{digest, true}
	sh.missing--
	if old.known && old.digest != digest {
		s.invalidateDescendants(sh)
	}
}

// loseOutputs forgets the outputs that lost selects. Stages that read them will wait for new ones.
func (s *Scheduler) loseOutputs(sh *shuffle, lost func(Output) bool) {
	before := sh.missing
	for i, o := range sh.outputs {
		if o.Executor != "" && lost(o) {
			sh.outputs[i] = Output{}
			if sh.missing++; sh.producer != nil {
				s.redo(sh.producer, sh.producer.parts[i])
			}
		}
	}
	if sh.missing > before {
		for _, reader := range sh.readers {
			s.endAttempt(reader, errInputLost)
		}
	}
}

// invalidateDescendants throws away all that was computed from an earlier version of a shuffle,
// so that no result mixes two versions.
func (s *Scheduler) invalidateDescendants(changed *shuffle) {
	stale, seen := []*shuffle{changed}, map[*shuffle]bool{changed: true}
	for i := 0; i < len(stale); i++ {
		sh := stale[i]
		for _, rdd := range sh.derivedBlocks {
			if _, ok := s.cached[rdd]; ok {
				s.ForgetBlocks(rdd)
				s.decide(Uncache{rdd})
			}
		}
		for _, reader := range slices.Clone(sh.readers) {
			s.restart(reader, changed)
		}
		for _, id := range sh.derivedShuffles {
			if next := s.shuffles[id]; next != nil && !seen[next] {
				seen[next], stale = true, append(stale, next)
				s.loseOutputs(next, func(Output) bool { return true })
				clear(next.versions)
			}
		}
	}
}

// restart discards a stage's running tasks and results, or fails its job if they have had effects.
func (s *Scheduler) restart(st *stage, changed *shuffle) {
	if st.output == nil && !st.job.Repeatable && st.attempts > 0 {
		s.abort(st, fmt.Errorf("stage %d gave different output when it was recomputed, so one of its functions is not deterministic, "+
			"and this action has already used the old output: checkpoint the RDD, or make the function deterministic", changed.stage))
		return
	}
	s.endAttempt(st, errInputLost)
	s.killTasks(st)
	if st.output == nil {
		for _, partition := range st.wanted {
			s.redo(st, st.parts[partition])
		}
	}
}

// ForgetShuffle drops the record of a shuffle that no RDD reads any more.
func (s *Scheduler) ForgetShuffle(id int64) { delete(s.shuffles, id) }

// BlockStored says that an executor has cached a partition.
func (s *Scheduler) BlockStored(b Block) {
	e := s.executors[b.Executor]
	if e == nil {
		return
	}
	c := s.cached[b.RDD]
	if c == nil {
		c = &cachedRDD{holders: map[int][]*executor{}}
		s.cached[b.RDD] = c
	}
	if !slices.Contains(c.holders[b.Partition], e) {
		c.holders[b.Partition] = append(c.holders[b.Partition], e)
	}
}

// BlockDropped says that an executor no longer has a cached partition.
func (s *Scheduler) BlockDropped(b Block) {
	if c := s.cached[b.RDD]; c != nil {
		c.drop(b.Partition, s.executors[b.Executor])
	}
}

func (c *cachedRDD) drop(partition int, e *executor) {
	if c.holders[partition] = without(c.holders[partition], e); len(c.holders[partition]) == 0 {
		delete(c.holders, partition)
	}
}

func (c *cachedRDD) dropAll(e *executor) {
	for _, partition := range slices.Collect(maps.Keys(c.holders)) {
		c.drop(partition, e)
	}
}

// ForgetBlocks drops the record of an RDD's cached partitions.
func (s *Scheduler) ForgetBlocks(rdd int64) { delete(s.cached, rdd) }
