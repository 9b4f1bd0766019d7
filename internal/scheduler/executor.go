package scheduler

import (
	"maps"
	"slices"

	"github.com/iskra-engine/iskra/internal/event"
)

type executor struct {
	id, host string
	cores    int
	running  []*task
	lost     bool
}

// AddExecutor offers one slot for each core.
func (s *Scheduler) AddExecutor(id, host string, cores int) {
	e := &executor{id: id, host: host, cores: cores}
	s.executors[id], s.idle = e, append(s.idle, e)
	s.announce(event.ExecutorAdded{Executor: id, Host: host, Cores: cores})
}

// RemoveExecutor forgets an executor with all that it stored, and fails its tasks with cause.
// blameless says that the application did not bring the loss about.
func (s *Scheduler) RemoveExecutor(id string, cause error, blameless bool) {
	e := s.executors[id]
	if e == nil {
		return
	}
	delete(s.executors, id)
	e.lost, s.idle = true, without(s.idle, e)
	s.announce(event.ExecutorRemoved{Executor: id, Reason: cause.Error()})
	for _, t := range slices.Clone(e.running) {
		s.TaskEnded(t.id, Outcome{Err: cause, Blameless: blameless})
	}
	for _, c := range s.cached {
		c.dropAll(e)
	}
	for _, shuffleID := range slices.Sorted(maps.Keys(s.shuffles)) {
		s.loseOutputs(s.shuffles[shuffleID], func(o Output) bool { return o.Executor == id })
	}
	for _, st := range slices.Clone(s.runnable) {
		if len(st.attempt.queue.byExecutor[e]) > 0 { // its tasks would wait for a slot that is gone
			s.endAttempt(st, errInputLost)
		}
	}
}

func (s *Scheduler) vacate(t *task) {
	e := t.executor
	if len(e.running) == e.cores && !e.lost {
		s.idle = append(s.idle, e)
	}
	e.running = without(e.running, t)
}
