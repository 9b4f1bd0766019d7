package scheduler

import (
	"fmt"
	"slices"
)

func notDeterministic(what string) error {
	return fmt.Errorf("%s came out differently when it was computed again, so one of its functions is not deterministic", what)
}

// Remedy ends the text of an error that a function which is not deterministic has caused.
const Remedy = "checkpoint the RDD, or make the function deterministic"

func alreadyUsed(cause error) error {
	return fmt.Errorf("%w, and this action has already used the old output: %s", cause, Remedy)
}

// limitChanges fails t's jobs if one cell keeps changing under them, as one that is always evicted would.
func (s *Scheduler) limitChanges(t *task, changed cell, cause error) {
	j := t.stage.job
	if j.changes == nil {
		j.changes = map[cell]int{}
	}
	if j.changes[changed]++; j.changes[changed] > s.config.MaxStageAttempts && !t.stage.removed {
		s.abort(t.stage, fmt.Errorf("%w, and that has happened %d times in this job: %s", cause, j.changes[changed], Remedy))
	}
}

// spread throws away all that was made, however indirectly, from cells that have changed.
func (s *Scheduler) spread(changed []cell, cause error) {
	seen := map[cell]bool{}
	for i := 0; i < len(changed); i++ {
		for _, c := range s.takeDependents(changed[i], cause) {
			if !seen[c] {
				seen[c], changed = true, append(changed, s.discard(c, cause)...)
			}
		}
	}
}

// takeDependents returns what has been made from c, and stops the stages that are reading it.
func (s *Scheduler) takeDependents(c cell, cause error) []cell {
	var src *source
	switch c.kind {
	case blockCell:
		d := &s.cached[c.owner].blocks[c.partition].dependents
		taken := d.cells
		// A task that is making the new version may cache others from it too.
		*d = dependents{cells: slices.DeleteFunc(slices.Clone(taken), func(c cell) bool { return c.kind != blockCell })}
		return taken
	case outputCell:
		src = &s.shuffles[c.owner].source
	default:
		src = &s.bases[c.owner].source
	}
	for _, t := range inOrder(s.tasks) {
		if slices.Contains(t.attempt.sources, src) && (!t.stage.irrevocable() || s.rests(t.stage, t.part, src)) {
			s.spoil(t, cause)
		}
	}
	for _, st := range slices.Clone(src.readers) {
		s.endAttempt(st, errInputChanged)
		if st.output == nil {
			for _, partition := range st.wanted {
				if p := st.parts[partition]; p.used && (!st.irrevocable() || s.rests(st, p, src)) {
					s.discardResult(st, p, cause)
				}
			}
		}
	}
	taken := src.dependents.cells
	src.dependents = dependents{}
	return taken
}

func (s *Scheduler) rests(st *stage, p *part, src *source) bool {
	return slices.Contains(s.sourcesBehind(st.rdd, p.partition), src)
}

// discard throws c away, and returns the cells that have changed thereby.
func (s *Scheduler) discard(c cell, cause error) (changed []cell) {
	if !s.exists(c) {
		return nil
	}
	switch c.kind {
	case outputCell:
		return s.discardOutputs(c)
	case blockCell:
		return s.discardBlocks(c, cause)
	case basisCell:
		return s.discardBasis(c, cause)
	}
	st := s.jobs[c.owner].result
	s.discardResult(st, st.parts[c.partition], cause)
	return nil
}

func (s *Scheduler) discardOutputs(c cell) (changed []cell) {
	sh, from, to := s.shuffles[c.owner], c.partition, c.partition+1
	if c.partition == whole {
		from, to = 0, len(sh.outputs)
	}
	for partition := from; partition < to; partition++ {
		if sh.versions[partition].known && changed == nil {
			changed = []cell{c}
		}
		s.loseOutput(sh, partition)
		sh.versions[partition] = version{}
	}
	return changed
}

func (s *Scheduler) discardBlocks(c cell, cause error) (changed []cell) {
	blocks := []*block{s.cached[c.owner].blocks[c.partition]}
	if c.partition == whole {
		blocks = inOrder(s.cached[c.owner].blocks)
	}
	for _, b := range blocks {
		if b != nil {
			s.forgetVersion(b, cause)
			changed = append(changed, b.cell())
		}
	}
	return changed
}

// forgetVersion drops every copy of b, and stops whatever may be reading one.
func (s *Scheduler) forgetVersion(b *block, cause error) {
	if !b.version.known {
		return
	}
	for _, e := range s.members {
		for _, t := range e.running {
			if x := t.touching(b); x != nil && (x.saw || slices.Contains(b.strays, e) || b.comingTo(e)) {
				s.spoil(t, cause)
			}
		}
	}
	for _, t := range b.copies {
		t.spoil()
	}
	for _, e := range slices.Concat(b.holders, b.strays) {
		s.uncache(b, e)
	}
	b.version, b.refusals, b.strays = version{}, nil, nil
}

func (s *Scheduler) discardResult(st *stage, p *part, cause error) {
	switch {
	case st.removed:
	case st.irrevocable():
		s.abort(st, alreadyUsed(cause))
	default:
		p.used = false
		s.redo(st, p)
	}
}

// spoil stops a task that may be reading a version which no longer stands.
func (s *Scheduler) spoil(t *task, cause error) {
	if t.stale != nil {
		return
	}
	if t.stale = cause; len(t.touches) > 0 {
		t.fence()
	}
	switch {
	case t.disowned:
	case t.stage.irrevocable(): // only its end will tell whether it has had any effect
		s.askToStop(t)
	default:
		s.kill(t)
		s.enqueue(t.stage, t.part)
	}
}
