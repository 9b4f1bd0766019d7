package scheduler

import (
	"fmt"

	"github.com/iskra-engine/iskra/internal/event"
)

// Output is where one map task's output is.
type Output struct {
	Executor string // empty while it is missing
	Task     int64
}

// A shuffle is the record of a map stage's output. It outlives jobs, and holds no RDD,
// so that lineage which the program has dropped can be collected.
type shuffle struct {
	source
	id, stage int64
	outputs   []Output
	versions  []version
	missing   int
	attempts  int
	job       int64 // the last to run or skip its stage
	producer  *stage
}

func (s *Scheduler) shuffleOf(d Dependency) *shuffle {
	if s.shuffles[d.Shuffle.ID()] == nil { // a refreshed basis has brought it
		s.plan(d.Parent, d.Shuffle, nil)
	}
	return s.shuffles[d.Shuffle.ID()]
}

func (s *Scheduler) recordOutput(t *task, digest uint64) {
	sh, partition := t.stage.output, t.part.partition
	old := sh.versions[partition]
	sh.outputs[partition], sh.versions[partition] = Output{t.executor.id, t.id}, version{digest, true}
	sh.missing--
	t.executor.outputs++
	if old.differs(digest) {
		changed := cell{outputCell, sh.id, partition}
		cause := notDeterministic(fmt.Sprintf("partition %d of stage %d", partition, sh.stage))
		s.spread([]cell{changed}, cause)
		s.limitChanges(t, changed, cause)
	}
}

// loseOutput forgets one output. Stages that read it will wait for a new one.
func (s *Scheduler) loseOutput(sh *shuffle, partition int) {
	holder := sh.outputs[partition].Executor
	if holder == "" {
		return
	}
	s.executors[holder].outputs--
	sh.outputs[partition] = Output{}
	if sh.missing++; sh.producer != nil {
		s.redo(sh.producer, sh.producer.parts[partition])
	}
	if sh.missing == 1 {
		for _, reader := range sh.readers {
			s.endAttempt(reader, errInputLost)
		}
	}
}

func (s *Scheduler) loseOutputs(sh *shuffle) {
	for partition := range sh.outputs {
		s.loseOutput(sh, partition)
	}
}

func (s *Scheduler) loseOutputsOn(sh *shuffle, executor string) {
	for partition, o := range sh.outputs {
		if o.Executor == executor {
			s.loseOutput(sh, partition)
		}
	}
}

// ForgetShuffle drops the record of a shuffle that no RDD reads any more.
func (s *Scheduler) ForgetShuffle(id int64) {
	if sh := s.shuffles[id]; sh != nil {
		s.loseOutputs(sh)
		delete(s.shuffles, id)
		s.announce(event.StageForgotten{Stage: sh.stage})
	}
}
