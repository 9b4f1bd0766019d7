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
// Add and Merge fold each record of b into the entry at its index in ids. Entries from known on have
// no value yet; they are met in order, and each starts from the first record that names it.
type Folder interface {
	// Add folds input records.
	Add(entries codec.Batch, known int, b codec.Batch, ids []uint32)
	// Merge folds other entries.
	Merge(entries codec.Batch, known int, b codec.Batch, ids []uint32)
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
func (t *table) fold(keys *codec.Keys, b codec.Batch, fold func(codec.Batch, int, codec.Batch, []uint32)) {
	t.call.Check(keys.Load(b))
	known, ids := t.index.len(), sized(&t.ids, b.Len)
	t.index.assign(keys, ids)
	entries := t.entries.Resize(t.index.len())
	touch(entries, t.entry.Size(), ids)
	fold(entries, known, b, ids)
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

const (
	// firstTrial is the number of keys at which a map-side table must first show that it is reducing.
	firstTrial = 1 << 14
	// minHitShare is the share of recent records that must have met their key for it to go on.
	minHitShare = 0.04
	// A table of cachedKeys starts afresh once it has reduced its input ampleReduction times:
	// its common keys come straight back, and its rare ones only push them out of cache.
	cachedKeys, ampleReduction = 1 << 17, 4
	// firstRest is how many records bypass a table that was not reducing, before it is tried again.
	firstRest = 1 << 20
	// sparseBatch is the length below which a batch is likely to be snippets of much larger input.
	// Its weight then says nothing of what a value that takes on one of its strings keeps alive.
	sparseBatch = 16
)

// A mapCombiner combines a task's input before it is scattered. It flushes when it fills the working
// set, and steps aside while keys hardly repeat. Every decision falls at a fixed count of records,
// so the output depends neither on how the input was batched nor on how much memory was free.
type mapCombiner struct {
	*table
	folder Folder
	input  *codec.Type
	keys   *codec.Keys
	copier codec.Copier
	owned  codec.Vector
	out    lineage.Sink

	untilCheck            int
	trial                 int // keys at the next trial
	trialKeys, trialStart int // keys and records at the last
	resting, nextRest     int
	borrowed              int64 // bytes of input that entries' strings may be keeping alive
}

func combineInput(c *lineage.Call, input int, e *Exchange, out lineage.Sink) {
	record := c.Step.Inputs[input].Records.Type()
	m := &mapCombiner{
		table: newTable(c, e.records), folder: e.Combiner.Open(c), input: record, keys: codec.NewKeys(e.Key.Type(), record),
		owned: c.Step.Inputs[input].Records.NewVector(), out: out, untilCheck: 1, trial: firstTrial, nextRest: firstRest,
	}
	defer m.charge.release()
	c.Read(input, c.Partition, m.add)
	m.flush()
}

func (m *mapCombiner) add(b codec.Batch) {
	for b.Len > 0 {
		var n int
		if m.resting > 0 {
			n = min(b.Len, m.resting)
			m.folder.Start(m.input.Slice(b, 0, n), m.out)
			m.resting -= n
		} else {
			n = min(b.Len, m.untilCheck)
			m.combine(m.input.Slice(b, 0, n))
			if m.untilCheck -= n; m.untilCheck == 0 {
				m.check()
			}
		}
		b = m.input.Slice(b, n, b.Len)
	}
}

func (m *mapCombiner) combine(b codec.Batch) {
	if b.Len < sparseBatch && !m.input.Flat() {
		m.owned.Clear()
		m.owned.Append(b)
		b = m.owned.Batch()
		m.copier.Own(m.input, b)
	}
	known := m.index.len()
	m.fold(m.keys, b, m.folder.Add)
	entries := m.entries.Batch()
	m.copier.Own(m.entry, m.entry.Slice(entries, known, entries.Len))
	if m.entry.Flat() {
		return
	}
	// Values may have taken on strings of later records too. Copying them all costs no more than reading that much did.
	if m.borrowed += m.input.Weigh(b) - int64(b.Len)*int64(m.input.Size()); m.borrowed > 2*m.call.WorkingSet {
		m.copier.Own(m.entry, entries)
		m.borrowed = 0
	}
}

func (m *mapCombiner) check() {
	full, keys := m.measure() >= m.call.WorkingSet, m.index.len()
	if full || keys >= m.trial {
		// A larger table costs more for each record, so it must earn more.
		needed := min(minHitShare*float64(keys)/firstTrial, 0.25)
		hits := 1 - float64(keys-m.trialKeys)/float64(m.records-m.trialStart)
		m.trial, m.trialKeys, m.trialStart = 2*keys, keys, m.records
		if hits < needed && keys >= stride {
			m.resting, m.nextRest = m.nextRest, 4*m.nextRest
		}
		if full || m.resting > 0 || keys >= cachedKeys && m.records >= ampleReduction*keys {
			m.flush()
		}
	}
	m.untilCheck = int(max(1, min(int64(m.records), stride, m.call.WorkingSet/8/max(m.average, 1))))
}

func (m *mapCombiner) flush() {
	m.out(m.entries.Batch())
	m.reset()
	m.trial, m.trialKeys, m.trialStart, m.borrowed = firstTrial, 0, 0, 0
}

// Combine is the operator that gives one entry for each key of its input.
type Combine struct{ Exchange Exchange }

// Compute implements [lineage.Operator].
func (op *Combine) Compute(c *lineage.Call, sink lineage.Sink) {
	e := &op.Exchange
	in := e.open(c, 0)
	defer in.close()
	r := reducer{
		table: newTable(c, e.records), records: e.records, folder: e.Combiner.Open(c),
		keys: codec.NewKeys(e.Key.Type(), e.records.Type()), out: NewGatherer(e.records, sink),
	}
	defer r.charge.release()
	for bucket := range e.Buckets {
		r.reduce(in.bucket(bucket), rangeOfBucket(bucket, e.Buckets))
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

type firstFolder struct {
	fresh   codec.Vector
	indexes []uint32
}

func (f *firstFolder) Add(entries codec.Batch, known int, b codec.Batch, ids []uint32) {
	f.indexes = f.indexes[:0]
	for i, id := range ids {
		if int(id) == known+len(f.indexes) {
			f.indexes = append(f.indexes, uint32(i))
		}
	}
	f.fresh.Gather(b, f.indexes)
	f.fresh.CopyTo(entries, known)
}

func (f *firstFolder) Merge(entries codec.Batch, known int, b codec.Batch, ids []uint32) {
	f.Add(entries, known, b, ids)
}

func (*firstFolder) Start(b codec.Batch, sink lineage.Sink) { sink(b) }
