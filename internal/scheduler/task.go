package scheduler

import (
	"errors"
	"fmt"
	"time"

	"github.com/iskra-engine/iskra/internal/event"
	pb "github.com/iskra-engine/iskra/proto"
)

type task struct {
	id       int64
	executor *executor
	stage    *stage
	attempt  *Attempt
	part     *part
	touches  []touch
	touchOf  map[*block]int // indexes into those

	started, stopped  time.Time // the second is when it was asked to
	stopping, fencing bool
	disowned          bool  // its result can no longer count
	stale             error // why what it reads no longer stands
}

// Outcome is how a task ended.
type Outcome struct {
	Err error // nil on success
	// Permanent says that another attempt would fail too.
	Permanent bool
	// Blameless says that the failure was not the task's doing, and does not count against it.
	Blameless bool
	// Returned says that it was sent ahead, and has come back without starting.
	Returned bool
	// Unfit says that the executor is at fault, as with a full disk, and another may do better.
	Unfit bool
	// Unreadable names the input that it could not fetch.
	Unreadable *pb.Unreadable

	Digest  uint64      // of a map task's output
	Metrics *pb.Metrics // nil if the task did not report its own end
}

// TaskError is why a job failed: one task did, as often as it may.
type TaskError struct {
	Stage     int64
	Partition int
	Failures  int
	Executor  string
	Err       error
}

func (e *TaskError) Error() string {
	times := ""
	if e.Failures > 1 {
		times = fmt.Sprintf(" %d times, the last", e.Failures)
	}
	return fmt.Sprintf("stage %d, partition %d failed%s on executor %s: %v", e.Stage, e.Partition, times, e.Executor, e.Err)
}

func (e *TaskError) Unwrap() error { return e.Err }

var (
	errKilled   = errors.New("killed")
	errReturned = errors.New("it was sent ahead, and returned because the executor was busy")
)

// TaskEnded frees a task's slot, and reports whether its result counts.
// It ignores a task that it does not know, such as one that it has already heard of.
func (s *Scheduler) TaskEnded(id int64, outcome Outcome) (accepted bool) {
	t := s.tasks[id]
	if t == nil {
		return false
	}
	s.vacate(t)
	effects := !t.disowned && !outcome.Returned && t.stage.irrevocable() && t.mayHaveRead(outcome)
	if t.disowned || t.stale != nil {
		outcome.Err = errKilled
	} else if outcome.Returned {
		outcome.Err, outcome.Blameless = errReturned, true
		t.part.returns++
	} else if t.executor.cutOff && outcome.Err == nil && t.stage.output != nil {
		outcome.Err, outcome.Blameless = errInputLost, true
	}
	s.announce(event.TaskEnded{
		Task: id, Stage: t.stage.id, Executor: t.executor.id, Error: errorText(outcome.Err),
		Killed: t.disowned || t.stale != nil || outcome.Returned, Metrics: outcome.Metrics,
	})
	if t.disowned {
		return false
	}
	s.disown(t)
	s.noteSpeed(t, outcome)
	switch {
	case t.stale != nil && effects:
		s.abort(t.stage, alreadyUsed(t.stale))
	case t.stale != nil:
		s.enqueue(t.stage, t.part)
	case outcome.Err == nil:
		s.taskSucceeded(t, outcome)
	default:
		if effects {
			s.recordUse(t)
		}
		s.taskFailed(t, outcome)
	}
	return outcome.Err == nil
}

// mayHaveRead reports whether t may have got as far as a record of a shuffle or a cached partition.
func (t *task) mayHaveRead(o Outcome) bool {
	return o.Err == nil || o.Metrics == nil || o.Metrics.GetShuffleReadRecords() > 0 ||
		o.Unreadable == nil && (len(t.touches) > 0 || len(t.attempt.sources) > len(t.attempt.Inputs))
}

func (s *Scheduler) vacate(t *task) {
	e := t.executor
	delete(s.tasks, t.id)
	e.running, e.idleSince = without(e.running, t), s.now
	t.attempt.pool.running--
	for _, x := range t.touches {
		if x.made {
			s.checkReplicas(x.block)
		}
	}
	if t.fencing {
		s.unfence(e)
	}
	s.offer(e)
}

func (s *Scheduler) taskSucceeded(t *task, outcome Outcome) {
	st, p := t.stage, t.part
	s.killAll(p)
	p.done, st.lostInput = true, 0
	if st.remaining--; st.remaining == 0 {
		s.review(st)
	}
	if s.config.Speculation != nil {
		st.durations = append(st.durations, s.now.Sub(t.started))
	}
	if s.recordUse(t); st.output != nil {
		s.recordOutput(t, outcome.Digest)
	}
}

func (s *Scheduler) taskFailed(t *task, outcome Outcome) {
	st, p := t.stage, t.part
	defer s.enqueue(st, p)
	switch {
	case outcome.Unreadable != nil:
		if t.attempt == st.attempt { // an older attempt's news is about outputs that are already replaced
			s.fetchFailed(t, outcome)
		}
	case outcome.Unfit:
		s.shunUnfit(t, outcome.Err)
	case !outcome.Blameless:
		p.failures++
		err := &TaskError{st.id, p.partition, p.failures, t.executor.id, outcome.Err}
		if s.shun(t, err); outcome.Permanent || p.failures >= s.config.MaxTaskFailures {
			s.abort(st, err)
		}
	}
}
