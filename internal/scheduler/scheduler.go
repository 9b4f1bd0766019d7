// Package scheduler cuts jobs into stages and places their tasks on executors.
//
// [Scheduler] is a pure state machine: it has no I/O, clock, goroutine or randomness, and never
// sees a record type. The caller tells it what happened, then calls [Scheduler.Decide] and carries
// out the decisions in order. The same calls always give the same decisions.
//
// It relies on each executor taking its commands, and giving its reports, in order.
package scheduler

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Scheduler is for one goroutine.
type Scheduler struct {
	config    Config
	now, wake time.Time

	jobs      map[int64]*job
	shuffles  map[int64]*shuffle
	cached    map[int64]*cachedRDD
	bases     map[int64]*basis
	executors map[string]*executor
	hosts     map[string]*host
	tasks     map[int64]*task
	copies    map[int64]*transfer

	unreviewed []*stage    // whose state may have to change
	runnable   []*stage    // with an attempt, by job and then by stage
	pools      []*pool     // in which some stage has an attempt or a task, by name
	members    []*executor // all, oldest first
	idle       []*executor // that may have a free slot, longest idle first
	brisk      []*executor // that have just ended a quick task
	leaving    []*executor
	dying      []*task  // that have been asked to stop, in that order
	thin       []*block // that may lack replicas

	allocation      allocation
	nextSpeculation time.Time
	excludedUntil   time.Time // when the last exclusion from the application ends

	stageCount, attemptCount, taskCount, copyCount int64
	decisions                                      []Decision
}

// New returns a scheduler with no executors.
func New(config Config) *Scheduler {
	config.TaskCPUs = max(config.TaskCPUs, 1)
	return &Scheduler{
		config: config, jobs: map[int64]*job{}, shuffles: map[int64]*shuffle{}, cached: map[int64]*cachedRDD{}, bases: map[int64]*basis{},
		executors: map[string]*executor{}, hosts: map[string]*host{}, tasks: map[int64]*task{}, copies: map[int64]*transfer{},
		allocation: allocation{target: config.Executors, ceiling: math.MaxInt},
	}
}

// SetTime says when the calls that follow happen.
func (s *Scheduler) SetTime(now time.Time) { s.now = now }

// Decide returns what must be done about all that has happened, and when to ask again if nothing
// more does (the zero time for never). The slice is the caller's.
func (s *Scheduler) Decide() (decisions []Decision, wake time.Time) {
	s.wake = time.Time{}
	for again := true; again; again = len(s.unreviewed) > 0 {
		s.reapStuckTasks()
		s.reviewStages()
		s.allocate()
		s.seeOff()
		s.reviewStages()
		s.unblockStages()
	}
	s.replicate()
	s.speculate()
	s.placeTasks()
	s.placeStandby()
	decisions, s.decisions = s.decisions, nil
	return decisions, s.wake
}

// due reports whether t has come, and otherwise asks to be woken then.
func (s *Scheduler) due(t time.Time) bool {
	if !s.now.Before(t) {
		return true
	}
	if s.wake.IsZero() || t.Before(s.wake) {
		s.wake = t
	}
	return false
}

// inOrder returns a map's values by key, since decisions must not depend on the order of iteration.
func inOrder[K int | int64, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func count[T any](list []T, counts func(T) bool) (n int) {
	for _, item := range list {
		if counts(item) {
			n++
		}
	}
	return n
}
