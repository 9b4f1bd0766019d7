package keyed

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Combiner is the typed part of a combine by key. It is shipped, and does not change.
type Combiner interface {
	Open(c *lineage.Call) Folder
}

// Folder calls one task's copies of the user's functions. An entry is a key with its combined value.
//
// Add and Merge fold each record of b into the entry at its index in ids. The last entries have
// no value yet: each starts from the first record that names it, and firsts lists those records, in order.
type Folder interface {
	// Add folds input records.
	Add(entries, b codec.Batch, ids, firsts []uint32)
	// Merge folds other entries.
	Merge(entries, b codec.Batch, ids, firsts []uint32)
	// Start passes sink an entry for each input record.
	Start(b codec.Batch, sink lineage.Sink)
}

// A table holds one entry for each key that it has been given.
type table struct {
	call    *lineage.Call
	entry   *codec.Type
	entries codec.Vector
	index   index
	ids     []uint32
	charge  charge

	records   int   // since the last reset
	nextWeigh int   // in records
	average   int64 // bytes of an entry
}

func newTable(c *lineage.Call, entries codec.Records) *table {
	return &table{call: c, entry: entries.Type(), entries: entries.NewVector(), charge: newCharge(c)}
}

// fold adds at most a stride of records.
func (t *table) fold(keys *codec.Keys, b codec.Batch, fold func(entries, b codec.Batch, ids, firsts []uint32)) {
	t.call.Check(keys.Load(b))
	ids := sized(&t.ids, b.Len)
	firsts := t.index.assign(keys, ids)
	entries := t.entries.Resize(t.index.len())
	touch(entries, t.entry.Size(), ids)
	fold(entries, b, ids, firsts)
	t.records += b.Len
}

// measure returns about how many bytes the table takes, and pays for them. Entries are weighed at
// geometric intervals, since one that holds a large map is slow to weigh.
func (t *table) measure() int64 {
	n := int64(t.index.len())
	if n > 0 && t.records >= t.nextWeigh {
		t.average, t.nextWeigh = t.entry.Weigh(t.entries.Batch())/n, t.records+t.records/8
	}
	bytes := n*t.average + t.index.bytes()
	t.charge.cover(bytes)
	return bytes
}

func (t *table) reset() {
	t.entries.Clear()
	t.index.reset()
	t.records, t.nextWeigh = 0, 0
}

// Combine is the operator that gives one entry for each key of its input.
type Combine struct{ Exchange Exchange }

// Compute implements [lineage.Operator].
func (op *Combine) Compute(c *lineage.Call, sink lineage.Sink) {
	in := op.Exchange.open(c, 0)
	defer in.close()
	op.Exchange.reduce(c, op.Exchange.Combiner.Open(c), in, op.Exchange.Buckets, sink)
}

// reduce passes sink one entry for each key of in, which has so many buckets.
func (e *Exchange) reduce(c *lineage.Call, folder Folder, in arranged, buckets int, sink lineage.Sink) {
	r := reducer{
		table: newTable(c, e.records), records: e.records, folder: folder,
		keys: codec.NewKeys(e.Key.Type(), e.records.Type()), out: NewGatherer(e.records, sink),
	}
	defer r.charge.release()
	for bucket := range buckets {
		r.reduce(in.bucket(bucket), rangeOfBucket(bucket, buckets))
	}
}

type reducer struct {
	*table
	records codec.Records
	folder  Folder
	keys    *codec.Keys
	copier  codec.Copier
	out     *Gatherer
}

func (r *reducer) reduce(next feed, hashes hashRange) {
	var read int64
	for all := next(); all.Len > 0; all = next() {
		for _, b := range strides(r.entry, all) {
			r.fold(r.keys, b, r.folder.Merge)
		}
		if r.measure() > r.call.WorkingSet && r.index.len() > 1 && hashes.lo < hashes.hi {
			r.overflow(next, hashes)
			return
		}
		if r.entry.Flat() {
			continue
		}
		if read += r.entry.Weigh(all); read > r.call.WorkingSet { // entries keep the blocks that their strings came from
			r.copier.Own(r.entry, r.entries.Batch())
			read = 0
		}
	}
	if r.index.len() > 0 {
		r.out.Emit(r.entries.Batch(), r.index.inOrder())
		r.reset()
	}
}

// overflow splits the bucket. Each entry goes ahead of its key's remaining records, which stay
// unreduced, so every key is still one fold from left to right.
func (r *reducer) overflow(rest feed, hashes hashRange) {
	s := newSplitter(r.call, hashes, r.index.keys()[0].Hash)
	parts := s.split(r.keys, r.records, r.entries.Batch(), r.reset, rest)
	defer parts.run.Free()
	s.each(func(bucket int, hashes hashRange) { r.reduce(parts.bucket(bucket), hashes) })
}

// Distinct is the Combiner that keeps the first of equal records.
type Distinct struct{ Records codec.Records }

// Open implements [Combiner].
func (d Distinct) Open(*lineage.Call) Folder { return &firstFolder{fresh: d.Records.NewVector()} }

type firstFolder struct{ fresh codec.Vector }

func (f *firstFolder) Add(entries, b codec.Batch, _, firsts []uint32) {
	f.fresh.Gather(b, firsts)
	f.fresh.CopyTo(entries, entries.Len-len(firsts))
}

func (f *firstFolder) Merge(entries, b codec.Batch, ids, firsts []uint32) {
	f.Add(entries, b, ids, firsts)
}

func (*firstFolder) Start(b codec.Batch, sink lineage.Sink) { sink(b) }
