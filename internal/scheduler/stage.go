package scheduler

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/iskra-engine/iskra/internal/event"
)

// A stage exists while a job needs partitions of it that are missing. It either waits for parents
// or has an attempt. Tasks belong to the stage, not the attempt, so a late success counts and a
// partition that is still running is not launched again.
type stage struct {
	id     int64
	rdd    RDD
	job    *job     // the first to need it, whose priority it has
	output *shuffle // nil for a result stage
	writes Shuffle

	wanted    []int
	parts     map[int]*part
	remaining int

	parents, children []*stage // the stages it waits for, and that wait for it
	inputs            []*shuffle
	sources           []*source // its inputs and bases
	awaited           *basis    // that is being refreshed
	attempt           *Attempt
	attempts          int
	lostInput         int // attempts ended by a failed fetch since a task last succeeded

	running   int
	durations []time.Duration // of its successes, for speculation
	shunned   *shunning       // nil until a task fails
	blocked   time.Time       // since when no executor has been able to run one of its tasks

	surveyed, unreviewed, removed bool
}

// irrevocable reports whether the stage's tasks have effects that cannot be taken back.
func (st *stage) irrevocable() bool { return st.output == nil && !st.job.Repeatable }

// A part is one partition of a stage.
type part struct {
	partition          int
	done, queued       bool
	used               bool // a task has given a result, or had effects
	speculated         bool
	running            []*task
	failedOn           []*executor
	launches, failures int
	returns            int // of the launches, those that never started
}

// Attempt is a stage with one view of where its input lies. It does not change.
type Attempt struct {
	ID     int64 // distinct for every attempt of every stage
	Stage  int64
	Number int
	RDD    RDD
	// Exactly one of Shuffle and Job is set: what the stage's tasks produce.
	Shuffle Shuffle
	Job     *Job
	Inputs  []Input

	sources         []*source
	located, cached bool
	pool            *pool
	queue           queue
	streak          int // of quick tasks
}

// reads reports whether the attempt's tasks fetch map output from e.
func (a *Attempt) reads(e *executor) bool {
	return slices.ContainsFunc(a.Inputs, func(in Input) bool {
		return slices.ContainsFunc(in.Outputs, func(o Output) bool { return o.Executor == e.id })
	})
}

// Input is a complete shuffle, with its outputs in map order.
type Input struct {
	Shuffle int64
	Outputs []Output
}

var (
	errNotNeeded    = errors.New("no job needs it any more")
	errInputLost    = errors.New("some of its input was lost")
	errInputChanged = errors.New("some of its input has changed")
)

func (s *Scheduler) newStage(id int64, rdd RDD, j *job, wanted []int) *stage {
	st := &stage{id: id, rdd: rdd, job: j, wanted: wanted, parts: make(map[int]*part, len(wanted)), remaining: len(wanted)}
	parts := make([]part, len(wanted))
	for i, partition := range wanted {
		parts[i].partition = partition
		st.parts[partition] = &parts[i]
	}
	s.review(st)
	return st
}

// producerOf returns the map stage that fills in what is missing of a shuffle.
func (s *Scheduler) producerOf(d Dependency, j *job) *stage {
	sh := s.shuffleOf(d)
	if sh.producer == nil {
		all := make([]int, len(sh.outputs))
		for i := range all {
			all[i] = i
		}
		st := s.newStage(sh.stage, d.Parent, j, all)
		st.output, st.writes, st.attempts, sh.producer = sh, d.Shuffle, sh.attempts, st
		for i, o := range sh.outputs {
			if o.Executor != "" {
				st.parts[i].done = true
				st.remaining--
			}
		}
	}
	return sh.producer
}

func (s *Scheduler) review(st *stage) {
	if !st.unreviewed {
		st.unreviewed, s.unreviewed = true, append(s.unreviewed, st)
	}
}

// reviewStages moves on every stage that can. It is a worklist, so no lineage is too deep.
func (s *Scheduler) reviewStages() {
	for i := 0; i < len(s.unreviewed); i++ {
		st := s.unreviewed[i]
		st.unreviewed = false
		switch {
		case st.removed:
		case st.remaining == 0:
			s.complete(st)
		case st.output != nil && len(st.children) == 0:
			s.removeStage(st, errNotNeeded)
		case st.attempt == nil && len(st.parents) == 0 && st.awaited == nil:
			s.startOrWait(st)
		}
	}
	s.unreviewed = nil
}

func (s *Scheduler) complete(st *stage) {
	s.chargeExecutors(st)
	if st.output == nil {
		s.finish(st.job, nil)
	} else {
		s.removeStage(st, nil)
	}
}

// watchSources makes st a reader of what its survey has found, and of nothing else.
func (s *Scheduler) watchSources(st *stage, sv survey) {
	for _, src := range st.sources {
		src.readers = without(src.readers, st)
	}
	st.inputs, st.sources = nil, nil
	for _, d := range sv.inputs {
		sh := s.shuffleOf(d)
		st.inputs, st.sources = append(st.inputs, sh), append(st.sources, &sh.source)
	}
	for _, b := range sv.bases {
		st.sources = append(st.sources, &s.basisOf(b.ID()).source)
	}
	for _, src := range st.sources {
		src.readers = append(src.readers, st)
	}
}

func (s *Scheduler) startOrWait(st *stage) {
	sv, first := s.surveyStage(st.rdd), !st.surveyed
	st.surveyed = true
	if s.watchSources(st, sv); s.awaitBases(st, sv) {
		return
	}
	for _, d := range sv.needed {
		if sh := s.shuffleOf(d); sh.missing > 0 {
			parent := s.producerOf(d, st.job)
			st.parents, parent.children = append(st.parents, parent), append(parent.children, st)
		} else if first && sh.job != st.job.ID && len(sh.outputs) > 0 {
			sh.job = st.job.ID
			s.announce(event.StageSkipped{Job: st.job.ID, Stage: sh.stage})
		}
	}
	if len(st.parents) == 0 {
		s.startAttempt(st, sv)
	}
}

func (s *Scheduler) startAttempt(st *stage, sv survey) {
	s.attemptCount++
	a := &Attempt{ID: s.attemptCount, Stage: st.id, Number: st.attempts, RDD: st.rdd, Shuffle: st.writes, sources: st.sources}
	a.located, a.cached, a.pool = sv.located, sv.cached, s.poolOf(st.job)
	st.attempt = a
	s.recordLineage(st, sv)
	if st.attempts++; st.output == nil {
		a.Job = st.job.Job
	} else {
		st.output.attempts, st.output.job = st.attempts, st.job.ID
	}
	for _, sh := range st.inputs {
		if sh.missing == 0 {
			a.Inputs = append(a.Inputs, Input{sh.id, slices.Clone(sh.outputs)})
		}
	}
	a.queue.lastLocal = s.now
	for _, partition := range st.wanted {
		st.parts[partition].queued = false
		s.enqueue(st, st.parts[partition])
	}
	at, _ := slices.BinarySearchFunc(s.runnable, st, func(a, b *stage) int {
		return cmp.Or(cmp.Compare(a.job.ID, b.job.ID), cmp.Compare(a.id, b.id))
	})
	s.runnable = slices.Insert(s.runnable, at, st)
	s.announce(event.StageStarted{Job: st.job.ID, Stage: st.id, Attempt: a.Number, RDD: st.rdd.ID(), Tasks: st.remaining, Cached: sv.held})
}

// endAttempt stops launching the stage's tasks. Those that are running go on.
func (s *Scheduler) endAttempt(st *stage, err error) {
	if st.attempt == nil {
		return
	}
	s.runnable = without(s.runnable, st)
	s.decide(Retire{st.attempt})
	s.announce(event.StageEnded{Stage: st.id, Attempt: st.attempt.Number, Error: errorText(err)})
	st.attempt = nil
	s.review(st)
}

func (s *Scheduler) removeStage(st *stage, err error) {
	st.removed = true
	s.endAttempt(st, err)
	for i := 0; st.running > 0 && i < len(st.wanted); i++ {
		s.killAll(st.parts[st.wanted[i]])
	}
	if st.output != nil {
		st.output.producer = nil
	}
	s.watchSources(st, survey{})
	for _, parent := range st.parents {
		parent.children = without(parent.children, st)
		s.review(parent)
	}
	for _, child := range st.children {
		child.parents = without(child.parents, st)
		s.review(child)
	}
}

// redo marks a partition as missing again.
func (s *Scheduler) redo(st *stage, p *part) {
	if p.done {
		p.done = false
		st.remaining++
		s.enqueue(st, p)
	}
}
