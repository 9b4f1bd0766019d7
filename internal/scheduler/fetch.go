package scheduler

import (
	"fmt"
	"slices"

	pb "github.com/iskra-engine/iskra/proto"
)

// fetchFailed ends t's attempt, and forgets the input that it could not read, so that it is made again.
func (s *Scheduler) fetchFailed(t *task, outcome Outcome) {
	st, lost := t.stage, outcome.Unreadable
	e := s.executors[lost.GetExecutor()]
	if e == nil || e.staying() {
		st.lostInput++
	}
	if st.lostInput >= s.config.MaxStageAttempts {
		s.abort(st, fmt.Errorf("stage %d lost its input %d times in a row: %w", st.id, st.lostInput, outcome.Err))
	}
	s.endAttempt(st, outcome.Err)
	c, sh := s.cached[lost.GetOwner()], s.shuffles[lost.GetOwner()]
	switch cached := lost.GetKind() == pb.Stored_STORED_CACHE; {
	case cached && c != nil && e != nil:
		for _, b := range c.blocksOn(e) {
			s.uncache(b, e)
		}
	case cached || sh == nil:
	case e != nil:
		s.loseOutputsOn(sh, e.id)
	case lost.GetExecutor() == "":
		s.missedCache(t, sh)
	}
}

// missedCache is for a task that needed a shuffle which cached partitions should have stood in for.
// Its executor cannot have them, whatever the record says: a command to drop one can cross its report.
func (s *Scheduler) missedCache(t *task, sh *shuffle) {
	walk(t.stage.rdd, t.part.partition, func(at *stop) bool {
		if !at.rdd.Cached() {
			return true
		}
		b := s.blockOf(at.rdd.ID(), at.partition)
		held := len(b.holders) > 0
		if b.heldBy(t.executor) && slices.Contains(s.sourcesBehind(at.rdd, at.partition), &sh.source) {
			s.uncache(b, t.executor)
		}
		return !held
	})
}
