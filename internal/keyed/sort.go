package keyed

import (
	"slices"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/spool"
)

// Sort is the operator that sorts each partition of an exchange, stably, by key.
type Sort struct {
	Exchange Exchange
	Ordering Ordering
}

// Compute implements [lineage.Operator]. The buckets of a sorted exchange are already in order, so each is sorted alone.
func (op *Sort) Compute(c *lineage.Call, sink lineage.Sink) {
	s := NewSorter(c, c.Step.Records, &op.Ordering, sink)
	defer s.Close()
	if !op.Exchange.Sorted {
		s.Borrowed = c.Step.Inputs[0].Step != nil
		op.Exchange.Drain(c, 0, s.Add)
		s.Flush()
		return
	}
	fetched := c.Fetch(0)
	defer fetched.Close()
	for bucket := range op.Exchange.Buckets {
		fetched.Drain(bucket, s.Add)
		s.Flush()
	}
}

const (
	// sortBytes is about what sorting takes for each record, besides the record and its key's form.
	sortBytes = 48
	// mergeBytes is about what reading one run takes.
	mergeBytes = 512 << 10
)

// Sorter sorts any number of records, stably, by the key at their start. Beyond the working set it
// writes sorted runs and merges them. The caller must Close it.
type Sorter struct {
	call    *lineage.Call
	records codec.Records
	sorter  batchSorter
	loaded  codec.Vector
	bytes   int64
	largest int64 // record, as far as the batches' weights tell
	charge  charge
	copier  codec.Copier
	runs    []*spool.Run
	out     *Gatherer
	// Borrowed says that records may share their strings with larger buffers, and must be copied.
	Borrowed bool
}

// NewSorter returns a sorter into sink.
func NewSorter(c *lineage.Call, records codec.Records, ordering *Ordering, sink lineage.Sink) *Sorter {
	return &Sorter{
		call: c, records: records, sorter: batchSorter{ranking: ordering.open(c).rank(records.Type())},
		loaded: records.NewVector(), charge: newCharge(c), out: NewGatherer(records, sink),
	}
}

// Add takes more records.
func (s *Sorter) Add(b codec.Batch) {
	t := s.records.Type()
	s.loaded.Append(b)
	if loaded := s.loaded.Batch(); s.Borrowed {
		s.copier.Own(t, t.Slice(loaded, loaded.Len-b.Len, loaded.Len))
	}
	weight := t.Weigh(b)
	s.bytes += weight + int64(b.Len)*int64(t.Size()+sortBytes)
	s.largest = max(s.largest, weight/int64(max(b.Len, 1)))
	if s.charge.cover(s.bytes); s.bytes > s.call.WorkingSet {
		s.runs = append(s.runs, s.writeRun(s.emitLoaded))
	}
}

// Flush passes on, in order, all that has been added since the last Flush.
func (s *Sorter) Flush() {
	if len(s.runs) == 0 {
		s.emitLoaded(s.out)
		return
	}
	s.runs = append(s.runs, s.writeRun(s.emitLoaded))
	width := int(max(2, s.call.WorkingSet/max(mergeBytes, 2*s.largest)))
	for at := 0; len(s.runs) > width; at++ { // neighbours are merged, which keeps the sort stable
		if at+1 >= len(s.runs) {
			at = 0
		}
		group := s.runs[at:min(at+min(width, len(s.runs)-width+1), len(s.runs))]
		merged := s.writeRun(func(out *Gatherer) { s.merge(group, out) })
		freeAll(group)
		s.runs = slices.Replace(s.runs, at, at+len(group), merged)
	}
	s.merge(s.runs, s.out)
	freeAll(s.runs)
	s.runs = nil
}

// Close frees what the sorter holds.
func (s *Sorter) Close() {
	freeAll(s.runs)
	s.charge.release()
}

func freeAll(runs []*spool.Run) {
	for _, run := range runs {
		run.Free()
	}
}

func (s *Sorter) emitLoaded(out *Gatherer) {
	if b := s.loaded.Batch(); b.Len > 0 {
		out.Emit(b, s.sorter.sort(b))
		s.loaded.Clear()
		s.bytes = 0
	}
}

func (s *Sorter) writeRun(emit func(*Gatherer)) *spool.Run {
	writer := s.call.Spool(s.records.Type(), 1)
	defer writer.Discard()
	emit(NewGatherer(s.records, func(b codec.Batch) { s.call.Check(writer.Append(0, b)) }))
	run, err := writer.Finish()
	s.call.Check(err)
	return run
}
