// Package scheduler cuts jobs into stages and places their tasks on executors.
//
// [Scheduler] is a pure state machine: it has no I/O, clock, goroutine or randomness, and never
// sees a record type. The caller tells it what happened, then calls [Scheduler.Decide] and carries
// out the decisions in order. The same calls always give the same decisions.
package scheduler

import (
	"time"

	"github.com/iskra-engine/iskra/internal/event"
)

// Config is the scheduler's share of the settings.
type Config struct {
	MaxTaskFailures  int
	MaxStageAttempts int
	LocalityWait     time.Duration
}

// Scheduler is for one goroutine.
type Scheduler struct {
	config Config
	now    time.Time

	jobs      map[int64]*job
	shuffles  map[int64]*shuffle
	cached    map[int64]*cachedRDD
	executors map[string]*executor
	tasks     map[int64]*task

	unreviewed []*stage    // whose state may have to change
	runnable   []*stage    // with an attempt, in order of priority
	idle       []*executor // with a free slot, longest idle first

	stageCount, attemptCount, taskCount int64
	decisions                           []Decision
}

// New returns a scheduler with no executors.
func New(config Config) *Scheduler {
	return &Scheduler{
		config: config, jobs: map[int64]*job{}, shuffles: map[int64]*shuffle{}, cached: map[int64]*cachedRDD{},
		executors: map[string]*executor{}, tasks: map[int64]*task{},
	}
}

// SetTime says when the calls that follow happen.
func (s *Scheduler) SetTime(now time.Time) { s.now = now }

// Decide returns what must be done about all that has happened, and when to ask again if nothing
// more does (the zero time for never). The slice is the caller's.
func (s *Scheduler) Decide() (decisions []Decision, wake time.Time) {
	s.reviewStages()
	wake = s.placeTasks()
	decisions, s.decisions = s.decisions, nil
	return decisions, wake
}

// Decision is a [Launch], [Kill], [Retire], [Uncache], [Finish] or [event.Event].
type Decision any

// Launch starts a task.
type Launch struct {
	Task      int64
	Executor  string
	Stage     *Attempt
	Partition int
	Attempt   int     // how many tasks have been launched for this partition before
	Blocks    []Block // the cached partitions that it must read from other executors
}

// Kill asks a task to stop. Its slot is taken until it ends.
type Kill struct {
	Task     int64
	Executor string
}

// Retire says that no more tasks of a stage attempt will be launched.
type Retire struct{ Stage *Attempt }

// Uncache drops an RDD's cached partitions, which were computed from output that has changed.
type Uncache struct{ RDD int64 }

// Finish ends a job. Without an error, every partition's latest accepted result stands.
type Finish struct {
	Job *Job
	Err error
}

func (s *Scheduler) decide(d Decision) { s.decisions = append(s.decisions, d) }
func (s *Scheduler) announce(what any) { s.decide(event.Event{Time: s.now, What: what}) }

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
