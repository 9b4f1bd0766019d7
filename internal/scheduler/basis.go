package scheduler

import (
	"errors"
	"slices"
)

// Basis identifies results that the driver goes on using after their jobs have ended: the counts
// behind an RDD's indexes, a broadcast table, or what an action of several jobs has so far.
// It goes stale, for good, when something that those jobs read changes.
type Basis interface{ ID() int64 }

// ErrStale matches the failure of a job whose basis has gone stale.
var ErrStale = errors.New("stale")

type staleError struct{ error }

func (staleError) Is(target error) bool { return target == ErrStale }

type basis struct {
	source
	stale      error
	refreshing bool
}

func (s *Scheduler) basisOf(id int64) *basis {
	if s.bases[id] == nil {
		s.bases[id] = new(basis)
	}
	return s.bases[id]
}

// found makes j's basis depend on all that its results were made from.
func (s *Scheduler) found(j *job) {
	c := cell{basisCell, j.Basis.ID(), whole}
	for _, b := range j.read {
		s.depend(&b.dependents, c)
	}
	if len(j.result.sources) == 0 {
		return
	}
	for _, partition := range j.Partitions {
		for _, src := range s.sourcesBehind(j.RDD, partition) {
			s.depend(&src.dependents, c)
		}
	}
}

func (s *Scheduler) discardBasis(c cell, cause error) []cell {
	b := s.bases[c.owner]
	if b.stale != nil {
		return nil
	}
	b.stale = staleError{cause}
	for _, j := range inOrder(s.jobs) {
		if j.Basis != nil && j.Basis.ID() == c.owner {
			s.finish(j, b.stale)
		}
	}
	return []cell{c}
}

// awaitBases reports whether st must wait until the driver has replaced a stale basis.
func (s *Scheduler) awaitBases(st *stage, sv survey) bool {
	for _, name := range sv.bases {
		if b := s.basisOf(name.ID()); b.stale != nil {
			if st.awaited = b; !b.refreshing {
				b.refreshing = true
				s.decide(Refresh{name})
			}
			return true
		}
	}
	return false
}

// Refreshed says that the RDD which rested on a stale basis now has another, or why it has not.
func (s *Scheduler) Refreshed(id int64, err error) {
	b := s.basisOf(id)
	b.refreshing = false
	for _, st := range slices.Clone(b.readers) {
		if st.awaited == b {
			st.awaited = nil
			if s.review(st); err != nil {
				s.abort(st, err)
			}
		}
	}
}

// ForgetBasis drops the record of a basis that nothing uses any more.
func (s *Scheduler) ForgetBasis(id int64) { delete(s.bases, id) }
