package scheduler

import "slices"

// A function that is not deterministic gives other records when a lost partition is made again.
// So that no result mixes two versions, everything stored has a digest and a list of dependents,
// and a new digest throws away all that was made from the old one.

// A version is the digest of the records that consumers may have read. It outlasts the records.
type version struct {
	digest uint64
	known  bool
}

func (v version) differs(digest uint64) bool { return v.known && v.digest != digest }

// A cell names something that has been computed. It is a name, so that it keeps nothing alive.
type cell struct {
	kind      cellKind
	owner     int64
	partition int
}

type cellKind int

const (
	outputCell cellKind = iota // of a shuffle
	blockCell                  // of a cached RDD
	resultCell                 // of a job
	basisCell
)

// whole stands for every partition.
const whole = -1

// dependents is what has been made from something, in the order in which it was.
type dependents struct {
	cells []cell
	known map[cell]bool // nil while there are few
}

// A source is what any task of a stage may read all of: a shuffle or a basis.
type source struct {
	readers    []*stage
	dependents dependents
}

func (s *Scheduler) depend(d *dependents, c cell) {
	const few = 16
	if d.known[c] || d.known == nil && slices.Contains(d.cells, c) {
		return
	}
	if len(d.cells) == cap(d.cells) { // before growing, shed those that are gone
		d.cells, d.known = slices.DeleteFunc(d.cells, func(c cell) bool { return !s.exists(c) }), nil
		d.cells = slices.Grow(d.cells, len(d.cells))
	}
	if d.cells = append(d.cells, c); d.known != nil {
		d.known[c] = true
	} else if len(d.cells) > few {
		d.known = make(map[cell]bool, len(d.cells))
		for _, c := range d.cells {
			d.known[c] = true
		}
	}
}

func (s *Scheduler) exists(c cell) bool {
	switch c.kind {
	case outputCell:
		return s.shuffles[c.owner] != nil
	case resultCell:
		return s.jobs[c.owner] != nil
	case basisCell:
		return s.bases[c.owner] != nil
	}
	return s.cached[c.owner] != nil
}

// recordLineage notes what the attempt that st is starting will make from each of its sources.
func (s *Scheduler) recordLineage(st *stage, sv survey) {
	if st.output != nil {
		for _, src := range st.sources {
			s.depend(&src.dependents, cell{outputCell, st.output.id, whole})
		}
	}
	if !sv.cached || len(st.sources) == 0 {
		return
	}
	children, readers := map[int64][]RDD{}, map[*source][]RDD{}
	for _, r := range sv.rdds {
		for _, d := range r.Dependencies() {
			if d.Shuffle == nil {
				children[d.Parent.ID()] = append(children[d.Parent.ID()], r)
			}
		}
		for _, src := range s.sourcesOf(r) {
			readers[src] = append(readers[src], r)
		}
	}
	for _, src := range st.sources {
		seen := map[int64]bool{}
		for queue := readers[src]; len(queue) > 0; queue = queue[1:] {
			if r := queue[0]; !seen[r.ID()] {
				seen[r.ID()], queue = true, append(queue, children[r.ID()]...)
				if r.Cached() {
					s.cachedOf(r.ID())
					s.depend(&src.dependents, cell{blockCell, r.ID(), whole})
				}
			}
		}
	}
}

// recordUse notes that t's result, or its effects, rest on the cached partitions that it touched.
func (s *Scheduler) recordUse(t *task) {
	st := t.stage
	t.part.used = true
	made := cell{resultCell, st.job.ID, t.part.partition}
	if st.output != nil {
		made.kind, made.owner = outputCell, st.output.id
	}
	for _, x := range t.touches {
		s.depend(&x.dependents, made)
		if st.output == nil && st.job.Basis != nil {
			st.job.read = append(st.job.read, x.block)
		}
	}
}
