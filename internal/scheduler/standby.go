package scheduler

import "time"

const (
	// A quickTask takes no longer than asking the driver for the next.
	quickTask = time.Millisecond
	// quickStreak is how many in a row must be so before a stage's tasks are sent ahead.
	quickStreak = 32
	// standbyDepth is how many tasks each slot may then have, running or waiting.
	standbyDepth = 8
)

// noteSpeed keeps count of the quick tasks that have just succeeded.
func (s *Scheduler) noteSpeed(t *task, o Outcome) {
	if !s.config.Standby || o.Err != nil || o.Metrics == nil || time.Duration(o.Metrics.GetRunNanos()) > quickTask {
		t.attempt.streak = 0
	} else if t.attempt.streak++; t.attempt.streak >= quickStreak {
		s.brisk = append(s.brisk, t.executor)
	}
}

// placeStandby sends tasks ahead to busy executors, where they wait for a slot, so that a stage of very
// short tasks is not held to one for each round trip. An executor returns one that has to wait long.
//
// It leaves out all that the choice of a slot matters to: other stages, tasks that prefer a place, and the
// stage's last tasks. Nor does it send a task again, which could share the blame for another's crash each time.
func (s *Scheduler) placeStandby() {
	brisk := s.brisk
	if s.brisk = s.brisk[:0]; len(brisk) == 0 || len(s.runnable) != 1 {
		return
	}
	st := s.runnable[0]
	if a := st.attempt; a.streak < quickStreak || a.located || a.cached {
		return
	}
	q := &st.attempt.queue
	for _, e := range brisk {
		most := standbyDepth * e.slots
		if !e.accepting() || len(e.running) > most/2 || len(q.retries) > 0 || !s.admits(st, e) { // refills go together
			continue
		}
		for len(e.running) < most && q.length > most*len(s.members) {
			if p := first(&q.anywhere); p == nil || p.launches > 0 || !s.fillSlot(st, e) {
				break
			}
		}
	}
}
