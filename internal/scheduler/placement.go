package scheduler

import (
	"slices"
	"time"

	"github.com/iskra-engine/iskra/internal/event"
)

// A queue holds an attempt's partitions that wait for a slot. One may be in several lists;
// its queued flag says whether an entry still counts.
type queue struct {
	byExecutor map[*executor][]*part
	byHost     map[string][]*part
	anywhere   []*part
	fussy      []*part // all that prefer some place
	length     int
	lastLocal  time.Time // when a task last started where it preferred
}

func (s *Scheduler) enqueue(st *stage, p *part) {
	if st.attempt == nil || p.done || p.queued || p.running != nil {
		return
	}
	q := &st.attempt.queue
	p.queued = true
	q.length++
	var first site
	if st.attempt.located {
		if sites := s.sitesOf(st.rdd, p.partition); len(sites) > 0 {
			first = sites[0]
		}
	}
	hosts := slices.DeleteFunc(slices.Clone(first.hosts), func(host string) bool { return !s.hasHost(host) })
	if len(first.holders)+len(hosts) == 0 {
		q.anywhere = append(q.anywhere, p)
		return
	}
	if q.byExecutor == nil {
		q.byExecutor, q.byHost = map[*executor][]*part{}, map[string][]*part{}
	}
	q.fussy = append(q.fussy, p)
	for _, e := range first.holders {
		q.byExecutor[e] = append(q.byExecutor[e], p)
	}
	for _, host := range hosts {
		q.byHost[host] = append(q.byHost[host], p)
	}
}

func (s *Scheduler) hasHost(host string) bool {
	for _, e := range s.executors {
		if e.host == host {
			return true
		}
	}
	return false
}

// pop returns the first entry that still counts, and the list after it.
func pop(list []*part) (*part, []*part) {
	for i, p := range list {
		if p.queued {
			return p, list[i+1:]
		}
	}
	return nil, nil
}

// take chooses a partition for a slot on e. One that prefers another place goes only once the
// attempt has waited for the locality wait without starting a task where it preferred.
func (s *Scheduler) take(q *queue, e *executor) (p *part) {
	if q.byExecutor != nil {
		if p, q.byExecutor[e] = pop(q.byExecutor[e]); p == nil {
			p, q.byHost[e.host] = pop(q.byHost[e.host])
		}
		if p != nil {
			q.lastLocal = s.now
			return p
		}
	}
	if p, q.anywhere = pop(q.anywhere); p == nil && !s.now.Before(q.lastLocal.Add(s.config.LocalityWait)) {
		p, q.fussy = pop(q.fussy)
	}
	return p
}

// placeTasks fills free slots, one executor after another so that tasks spread out.
// It returns when a task that waits for a better place will stop waiting.
func (s *Scheduler) placeTasks() (wake time.Time) {
	for _, st := range s.runnable {
		q := &st.attempt.queue
		for refusals := 0; q.length > 0 && refusals < len(s.idle); {
			e := s.idle[0]
			s.idle = s.idle[1:]
			if p := s.take(q, e); p != nil {
				s.launch(st, p, e)
				refusals = 0
			} else {
				refusals++
			}
			if len(e.running) < e.cores {
				s.idle = append(s.idle, e)
			}
		}
		if len(s.idle) == 0 {
			break
		}
		if until := q.lastLocal.Add(s.config.LocalityWait); q.length > 0 && (wake.IsZero() || until.Before(wake)) {
			wake = until
		}
	}
	return wake
}

func (s *Scheduler) launch(st *stage, p *part, e *executor) {
	a := st.attempt
	t := &task{id: s.taskCount, executor: e, stage: st, attempt: a, part: p}
	s.taskCount++
	s.tasks[t.id], e.running = t, append(e.running, t)
	p.queued, p.running = false, t
	a.queue.length--

	launch := Launch{Task: t.id, Executor: e.id, Stage: a, Partition: p.partition, Attempt: p.launches}
	if a.located {
		for _, site := range s.sitesOf(st.rdd, p.partition) {
			if len(site.holders) > 0 && !slices.Contains(site.holders, e) {
				launch.Blocks = append(launch.Blocks, Block{site.rdd, site.partition, site.holders[0].id})
			}
		}
	}
	s.decide(launch)
	s.announce(event.TaskStarted{Task: t.id, Stage: st.id, StageAttempt: a.Number, Partition: p.partition, Attempt: p.launches, Executor: e.id})
	p.launches++
}
