package scheduler

import (
	"slices"
	"time"

	"github.com/iskra-engine/iskra/internal/event"
)

type executor struct {
	id        string
	host      *host
	slots     int
	running   []*task
	idleSince time.Time
	offered   bool // it is in the list of idle ones
	cutOff    bool
	departure *departure // set once it is to leave

	outputs, blocks, incoming int // how many it stores, and is copying

	// fences counts the tasks and copies that may yet cache something stale on it. A task takes what
	// its executor has cached without asking, so none starts there until the suspects have been dropped.
	fences   int
	suspects []*block

	failures      int
	excludedUntil time.Time
}

type host struct {
	name          string
	executors     int
	excluded      []time.Time // until when each of its excluded executors is
	excludedUntil time.Time
}

// staying reports whether e can be given tasks or data, now or later.
func (e *executor) staying() bool { return !e.cutOff && e.departure == nil }

// accepting reports whether e can be given tasks now, if it has room.
func (e *executor) accepting() bool { return e.staying() && e.fences == 0 }

func (e *executor) free() bool { return e.accepting() && len(e.running) < e.slots }

func (s *Scheduler) offer(e *executor) {
	if !e.offered && e.free() {
		e.offered, s.idle = true, append(s.idle, e)
	}
}

// AddExecutor offers a slot for each task that its cores can run at once.
func (s *Scheduler) AddExecutor(id, hostName string, cores int) {
	if s.hosts[hostName] == nil {
		s.hosts[hostName] = &host{name: hostName}
	}
	e := &executor{id: id, host: s.hosts[hostName], slots: cores / s.config.TaskCPUs, idleSince: s.now}
	e.host.executors++
	s.executors[id], s.members = e, append(s.members, e)
	s.offer(e)
	s.checkAllReplicas()
	s.allocation.reason, s.allocation.busy = "", false
}

// CutOff says that an executor cannot be reached. What it stored is lost and it gets no more tasks,
// but those that it has wait for [Scheduler.RemoveExecutor] to say why.
func (s *Scheduler) CutOff(id string) {
	e := s.executors[id]
	if e == nil || e.cutOff {
		return
	}
	e.cutOff = true
	e.host.executors--
	for _, t := range inOrder(s.copies) {
		if t.to == e {
			s.CopyEnded(t.id, errInputLost)
		}
	}
	s.giveUpStored(e, errInputLost)
}

// giveUpStored forgets what e stores, and ends the attempts that count on it.
func (s *Scheduler) giveUpStored(e *executor, why error) {
	for _, st := range slices.Clone(s.runnable) {
		if st.attempt.reads(e) || st.attempt.cached && e.blocks > 0 {
			s.endAttempt(st, why)
		}
	}
	for _, b := range s.blocksOn(e) {
		s.dropHolder(b, e)
		s.checkReplicas(b)
	}
	if e.outputs > 0 {
		for _, sh := range inOrder(s.shuffles) {
			s.loseOutputsOn(sh, e.id)
		}
	}
}

// RemoveExecutor forgets an executor with all that it stored, and fails its tasks with cause.
// blameless says that the application did not bring the loss about.
func (s *Scheduler) RemoveExecutor(id string, cause error, blameless bool) {
	e := s.executors[id]
	if e == nil {
		return
	}
	s.announce(event.ExecutorRemoved{Executor: id, Reason: cause.Error()})
	s.CutOff(id)
	delete(s.executors, id)
	s.members, s.leaving = without(s.members, e), without(s.leaving, e)
	for _, t := range slices.Clone(e.running) {
		s.TaskEnded(t.id, Outcome{Err: cause, Blameless: blameless})
	}
}
