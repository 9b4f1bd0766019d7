package scheduler

import (
	"errors"
	"slices"

	"github.com/iskra-engine/iskra/internal/event"
)

// handOverRounds is how often an executor tries to pass on what it stores before leaving it to be computed again.
const handOverRounds = 3

// A departure is an executor's way out: its tasks end, peers copy what it stores, and then the
// tasks elsewhere that were told to read from it end too.
type departure struct {
	reason   string
	rounds   int
	outgoing int         // copies under way
	refusals []*executor // that have failed to copy a map output
	emptied  bool
	readers  []*task
}

// Decommission lets an executor go without losing work. It ends with a [Release].
func (s *Scheduler) Decommission(id, reason string) {
	e := s.executors[id]
	if e == nil || !e.staying() {
		return
	}
	e.departure, s.leaving = &departure{reason: reason}, append(s.leaving, e)
	s.announce(event.ExecutorLeaving{Executor: id, Reason: reason})
	for _, st := range slices.Clone(s.runnable) {
		if firstAt(st.attempt.queue.byExecutor, e) != nil { // they would wait for a slot that will not come
			s.endAttempt(st, errInputMoved)
		}
	}
}

var errInputMoved = errors.New("some of its input is moving")

// seeOff moves each departure on.
func (s *Scheduler) seeOff() {
	for _, e := range slices.Clone(s.leaving) {
		d := e.departure
		if e.cutOff || len(e.running)+e.incoming+d.outgoing > 0 {
			continue
		}
		if s.config.Migrate && !d.emptied && d.rounds < handOverRounds {
			d.rounds++
			if s.handOver(e); d.outgoing > 0 {
				continue
			}
		}
		if !d.emptied {
			s.empty(e)
		}
		if d.readers = slices.DeleteFunc(d.readers, func(t *task) bool { return t.disowned }); len(d.readers) == 0 {
			s.RemoveExecutor(e.id, errors.New(d.reason), true)
			s.decide(Release{e.id})
		}
	}
}

func (s *Scheduler) handOver(e *executor) {
	for _, sh := range inOrder(s.shuffles) {
		for partition, o := range sh.outputs {
			if o.Executor == e.id {
				s.moveOutput(sh, partition, e)
			}
		}
	}
	for _, b := range s.blocksOn(e) {
		if !slices.ContainsFunc(b.holders, (*executor).staying) {
			s.copyBlock(b, e)
		}
	}
}

// empty makes sure that no new task reads from e, and notes the running ones that may.
func (s *Scheduler) empty(e *executor) {
	d, reads := e.departure, map[*Attempt]bool{}
	d.emptied = true
	for _, t := range inOrder(s.tasks) {
		if _, known := reads[t.attempt]; !known {
			reads[t.attempt] = t.attempt.reads(e)
		}
		if reads[t.attempt] || slices.ContainsFunc(t.touches, func(x touch) bool { return x.heldBy(e) }) {
			d.readers = append(d.readers, t)
		}
	}
	s.giveUpStored(e, errInputMoved)
}
