package scheduler

import (
	"slices"

	"github.com/iskra-engine/iskra/internal/event"
)

// placeTasks fills free slots, one executor after another so that tasks spread out.
func (s *Scheduler) placeTasks() {
	if len(s.idle) == 0 {
		return
	}
	s.fillPools()
	for len(s.idle) > 0 {
		st := s.nextInLine()
		if st == nil {
			return
		}
		st.attempt.queue.exhausted = !s.placeOne(st)
	}
}

func (s *Scheduler) placeOne(st *stage) bool {
	if q := &st.attempt.queue; q.length+len(q.speculative) == 0 {
		return false
	}
	for range len(s.idle) {
		e := s.idle[0]
		if e.offered = false; len(s.idle) == 1 {
			s.idle = s.idle[:0] // which keeps its room
		} else {
			s.idle = s.idle[1:]
		}
		placed := e.free() && s.admits(st, e) && s.fillSlot(st, e)
		if s.offer(e); placed {
			return true
		}
	}
	return false
}

func (s *Scheduler) fillSlot(st *stage, e *executor) bool {
	q := &st.attempt.queue
	var p *part
	locality := event.Anywhere
	if i := slices.IndexFunc(q.retries, func(p *part) bool { return s.mayRetry(p, e) }); i >= 0 {
		p = q.retries[i]
		q.retries = slices.Delete(q.retries, i, i+1)
	} else if p, locality = s.nearest(q, e); p == nil {
		if p, locality = s.straggler(q, e), event.Anywhere; p == nil {
			return false
		}
	}
	if p.queued {
		p.queued = false
		q.length--
	}
	s.launch(st, p, e, locality)
	return true
}

func (s *Scheduler) launch(st *stage, p *part, e *executor, locality event.Locality) {
	a := st.attempt
	t := &task{id: s.taskCount, executor: e, stage: st, attempt: a, part: p, started: s.now}
	s.taskCount++
	s.tasks[t.id], e.running, p.running = t, append(e.running, t), append(p.running, t)
	st.running++
	a.pool.running++

	launch := Launch{Task: t.id, Executor: e.id, Stage: a, Partition: p.partition, Attempt: p.launches - p.returns}
	if a.cached {
		launch.Blocks = s.trace(t)
	}
	s.decide(launch)
	s.announce(event.TaskStarted{
		Task: t.id, Stage: st.id, StageAttempt: a.Number, Partition: p.partition, Attempt: launch.Attempt,
		Executor: e.id, Locality: locality, Speculative: len(p.running) > 1,
	})
	p.launches++
}
