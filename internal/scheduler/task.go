package scheduler

import (
	"errors"
	"fmt"

	"github.com/iskra-engine/iskra/internal/event"
	pb "github.com/iskra-engine/iskra/proto"
)

type task struct {
	id       int64
	executor *executor
	// These are nil once the task has been killed, and its result can no longer count.
	stage   *stage
	attempt *Attempt
	part    *part
}

// Outcome is how a task ended.
type Outcome struct {
	Err error // nil on success
	// Permanent says that another attempt would fail too.
	Permanent bool
	// Blameless says that the failure was not the task's doing, and does not count against it.
	Blameless bool
	// Unreadable names the input that it could not fetch.
	Unreadable *pb.Unreadable

	Digest  uint64 // of a map task's output
	Metrics *pb.Metrics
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

var errKilled = errors.New("killed")

// TaskEnded frees a task's slot, and reports whether its result counts.
// It ignores a task that it does not know, such as one that it has already heard of.
func (s *Scheduler) TaskEnded(id int64, outcome Outcome) (accepted bool) {
	t := s.tasks[id]
	if t == nil {
		return false
	}
	delete(s.tasks, id)
	s.vacate(t)
	st, p := t.stage, t.part
	if st == nil {
		outcome.Err = errKilled
	}
	s.announce(event.TaskEnded{Task: id, Error: errorText(outcome.Err), Metrics: outcome.Metrics})
	if st == nil {
		return false
	}
	p.running = nil
	if outcome.Err != nil {
		s.taskFailed(t, outcome)
		return false
	}
	p.done = true
	if st.remaining--; st.remaining == 0 {
		s.review(st)
	}
	if st.output != nil {
		s.recordOutput(st.output, p.partition, Output{t.executor.id, id}, outcome.Digest)
	}
	return true
}

func (s *Scheduler) taskFailed(t *task, outcome Outcome) {
	st, p := t.stage, t.part
	s.enqueue(st, p)
	switch {
	case outcome.Unreadable != nil:
		if t.attempt == st.attempt { // an older attempt's news is about outputs that are already replaced
			s.fetchFailed(st, outcome)
		}
	case !outcome.Blameless:
		if p.failures++; outcome.Permanent || p.failures >= s.config.MaxTaskFailures {
			s.abort(st, &TaskError{st.id, p.partition, p.failures, t.executor.id, outcome.Err})
		}
	}
}

func (s *Scheduler) fetchFailed(st *stage, outcome Outcome) {
	if st.lostInput++; st.lostInput >= s.config.MaxStageAttempts {
		s.abort(st, fmt.Errorf("stage %d lost its input %d times in a row: %w", st.id, st.lostInput, outcome.Err))
		return
	}
	s.endAttempt(st, outcome.Err)
	lost := outcome.Unreadable
	if c := s.cached[lost.GetOwner()]; c != nil && lost.GetKind() == pb.Stored_STORED_CACHE {
		c.dropAll(s.executors[lost.GetExecutor()])
	} else if sh := s.shuffles[lost.GetOwner()]; sh != nil && lost.GetKind() == pb.Stored_STORED_SHUFFLE {
		s.loseOutputs(sh, func(o Output) bool { return o.Executor == lost.GetExecutor() })
	}
}

// killTasks disowns the stage's running tasks, and asks them to stop.
func (s *Scheduler) killTasks(st *stage) {
	for _, partition := range st.wanted {
		if p := st.parts[partition]; p.running != nil {
			t := p.running
			s.decide(Kill{t.id, t.executor.id})
			t.stage, t.attempt, t.part, p.running = nil, nil, nil, nil
		}
	}
}
