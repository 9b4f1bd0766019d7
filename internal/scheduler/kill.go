package scheduler

import (
	"fmt"

	"github.com/iskra-engine/iskra/internal/event"
)

func (s *Scheduler) disown(t *task) {
	t.disowned, t.part.running = true, without(t.part.running, t)
	t.stage.running--
}

func (s *Scheduler) kill(t *task) {
	s.disown(t)
	s.askToStop(t)
}

func (s *Scheduler) killAll(p *part) {
	for len(p.running) > 0 {
		s.kill(p.running[0])
	}
}

func (s *Scheduler) askToStop(t *task) {
	if t.stopping {
		return
	}
	t.stopping, t.stopped = true, s.now
	s.decide(Kill{t.id, t.executor.id})
	if s.config.KillTimeout > 0 {
		s.dying = append(s.dying, t)
	}
}

// reapStuckTasks gives up the tasks that ignore a kill. Go cannot end a goroutine, so their executor
// is replaced. One that cannot be gets the slot back, and runs the next task beside the stuck one.
func (s *Scheduler) reapStuckTasks() {
	for ; len(s.dying) > 0; s.dying[0], s.dying = nil, s.dying[1:] {
		t := s.dying[0]
		if s.tasks[t.id] == nil {
			continue
		}
		if !s.due(t.stopped.Add(s.config.KillTimeout)) {
			return
		}
		s.announce(event.TaskStuck{Task: t.id, Stage: t.stage.id, Partition: t.part.partition, Executor: t.executor.id})
		if s.allocates() {
			s.Decommission(t.executor.id, fmt.Sprintf("task %d has ignored cancellation for %v", t.id, s.config.KillTimeout))
		}
		s.TaskEnded(t.id, Outcome{Err: errKilled})
	}
}
