package scheduler

import (
	"slices"
	"time"

	"github.com/iskra-engine/iskra/internal/event"
)

// A queue holds an attempt's partitions that wait for a slot. One may be in several lists;
// its queued flag says whether an entry still counts.
type queue struct {
	anywhere []*part
	// Those with a cached partition: by its holders, by their hosts, and all of them.
	byExecutor map[*executor][]*part
	nearHost   map[*host][]*part
	cached     []*part
	// Those whose input lies on certain hosts: by host, and all of them.
	byHost map[*host][]*part
	hosted []*part

	retries     []*part // that must keep away from where they have failed
	speculative []*part // that are running, and may have a second task
	length      int     // of all but those
	lastLocal   time.Time
	exhausted   bool // no free slot suits it, in this round of placement
}

func (s *Scheduler) enqueue(st *stage, p *part) {
	if st.attempt == nil || p.done || p.queued || len(p.running) > 0 {
		return
	}
	q := &st.attempt.queue
	p.queued, p.speculated = true, false
	q.length++
	if len(p.failedOn) > 0 {
		q.retries = append(q.retries, p)
		return
	}
	var holders []*executor
	var hosts []*host
	if st.attempt.located {
		holders, hosts = s.placesOf(st.rdd, p.partition)
	}
	if len(holders)+len(hosts) > 0 && q.byHost == nil {
		q.byExecutor, q.nearHost, q.byHost = map[*executor][]*part{}, map[*host][]*part{}, map[*host][]*part{}
	}
	switch {
	case len(holders) > 0:
		q.cached = append(q.cached, p)
		for _, e := range holders {
			q.byExecutor[e], q.nearHost[e.host] = append(q.byExecutor[e], p), append(q.nearHost[e.host], p)
		}
	case len(hosts) > 0:
		q.hosted = append(q.hosted, p)
		for _, h := range hosts {
			q.byHost[h] = append(q.byHost[h], p)
		}
	default:
		q.anywhere = append(q.anywhere, p)
	}
}

// placesOf says where the input nearest to the end of a task lies, among the places that can run it.
func (s *Scheduler) placesOf(last RDD, partition int) (holders []*executor, hosts []*host) {
	found := false
	walk(last, partition, func(at *stop) bool {
		if found {
			return false
		}
		if c := s.cached[at.rdd.ID()]; at.rdd.Cached() && c != nil && c.blocks[at.partition] != nil {
			holders = slices.Clone(c.blocks[at.partition].holders)
			found = len(holders) > 0
		}
		if hostsOf := at.rdd.Hosts(); hostsOf != nil && !found {
			found = true
			for _, name := range hostsOf(at.partition) {
				if h := s.hosts[name]; h != nil && h.executors > 0 {
					hosts = append(hosts, h)
				}
			}
		}
		return !found
	})
	return slices.DeleteFunc(holders, func(e *executor) bool { return !e.staying() }), hosts
}

// first returns the first entry that still counts, and drops those before it.
func first(list *[]*part) *part {
	for ; len(*list) > 0; *list = (*list)[1:] {
		if p := (*list)[0]; p.queued && len(p.failedOn) == 0 {
			return p
		}
	}
	return nil
}

func firstAt[K comparable](lists map[K][]*part, place K) *part {
	list, ok := lists[place]
	if !ok {
		return nil
	}
	p := first(&list)
	lists[place] = list
	return p
}

// nearest chooses a partition for a slot on e. This is delay scheduling: one goes a level further
// from its data for each wait that has passed since the attempt last started a task at its best level.
func (s *Scheduler) nearest(q *queue, e *executor) (*part, event.Locality) {
	if p := firstAt(q.byExecutor, e); p != nil {
		q.lastLocal = s.now
		return p, event.ProcessLocal
	}
	if p := firstAt(q.byHost, e.host); p != nil {
		q.lastLocal = s.now
		return p, event.NodeLocal
	}
	if p := first(&q.anywhere); p != nil {
		q.anywhere = q.anywhere[1:]
		return p, event.NoPreference
	}
	if p := firstAt(q.nearHost, e.host); p != nil && s.due(q.lastLocal.Add(s.config.ProcessWait)) {
		return p, event.NodeLocal
	}
	if p := first(&q.hosted); p != nil && s.due(q.lastLocal.Add(s.config.NodeWait)) {
		return p, event.Anywhere
	}
	if p := first(&q.cached); p != nil && s.due(q.lastLocal.Add(s.config.ProcessWait+s.config.NodeWait)) {
		return p, event.Anywhere
	}
	return nil, ""
}
