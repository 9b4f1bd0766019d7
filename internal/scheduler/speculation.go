package scheduler

import (
	"slices"
	"time"
)

// speculate marks the tasks that have run far longer than most of their stage for a second copy.
func (s *Scheduler) speculate() {
	c := s.config.Speculation
	if c == nil || len(s.runnable) == 0 || !s.due(s.nextSpeculation) {
		return
	}
	s.nextSpeculation = s.now.Add(c.Interval)
	s.due(s.nextSpeculation)
	patience := map[*stage]time.Duration{}
	for _, st := range s.runnable {
		if n := len(st.durations); n >= max(1, int(c.Quantile*float64(n+st.remaining))) {
			slices.Sort(st.durations)
			patience[st] = max(time.Duration(c.Multiplier*float64(st.durations[n/2])), c.MinRuntime)
		}
	}
	for _, e := range s.members {
		for _, t := range e.running {
			if limit, ok := patience[t.stage]; ok && !t.stopping && !t.part.speculated && s.now.Sub(t.started) > limit {
				q := &t.stage.attempt.queue
				q.speculative = with(q.speculative, t.part)
			}
		}
	}
}

// straggler returns a partition whose slow task may have a copy on e.
func (s *Scheduler) straggler(q *queue, e *executor) *part {
	q.speculative = slices.DeleteFunc(q.speculative, func(p *part) bool { return len(p.running) != 1 || p.speculated })
	for _, p := range q.speculative {
		if p.running[0].executor != e && p.running[0].stale == nil && s.mayRetry(p, e) {
			p.speculated = true
			return p
		}
	}
	return nil
}
