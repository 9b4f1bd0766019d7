package keyed

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

const (
	// hotKeys fit a core's own cache. At so many, a map-side table must first show that it is reducing.
	hotKeys = 1 << 13
	// minHitShare is the share of recent records that must have met their key for it to go on.
	minHitShare = 0.02
	// If hotShare have, it takes no more keys, until fewer than staleShare of some trialRecords do.
	hotShare, staleShare, trialRecords = 0.5, 0.3, 1 << 16
	// smallEntry is the size of one that is cheap to make for every record.
	smallEntry = 64
	// Cold records go into coldBuckets, and are combined once they would fill coldSets working sets.
	coldBuckets, coldSets = 128, 2
	// firstRest is how many records bypass a table that was not reducing, before it is tried again.
	firstRest = 1 << 20
	// sparseBatch is the length below which a batch is likely to be snippets of much larger input.
	// Its weight then says nothing of what a value that takes on one of its strings keeps alive.
	sparseBatch = 16
)

// A mapCombiner combines a task's input before it is scattered. It flushes when it fills the working
// set, and steps aside while keys hardly repeat. Every decision falls at a fixed count of records,
// so the output depends neither on how the input was batched nor on how much memory was free.
//
// With skewed keys, such as words, the many rare ones would push the common ones out of cache. The table
// then keeps to the keys that it has, and the cold ones are set aside, to be combined a bucket at a time.
type mapCombiner struct {
	*table
	exchange *Exchange
	folder   Folder
	input    *codec.Type
	keys     *codec.Keys
	copier   codec.Copier
	owned    codec.Vector
	out      lineage.Sink

	untilCheck            int
	trial                 int // keys at the next trial
	trialKeys, trialStart int // keys and records at the last
	resting, nextRest     int
	borrowed              int64 // bytes of input that entries' strings may be keeping alive

	cold                   *scatterer // set while the table takes no keys
	coldRecords, trialCold int        // that have been set aside; those at the last trial
	hotRows, coldRows      []uint32
	chosen                 codec.Vector
}

func combineInput(c *lineage.Call, input int, e *Exchange, out lineage.Sink) {
	record := c.Step.Inputs[input].Records.Type()
	m := &mapCombiner{
		table: newTable(c, e.records), exchange: e, folder: e.Combiner.Open(c), input: record, keys: codec.NewKeys(e.Key.Type(), record),
		owned: c.Step.Inputs[input].Records.NewVector(), chosen: c.Step.Inputs[input].Records.NewVector(),
		out: out, untilCheck: 1, trial: hotKeys, nextRest: firstRest,
	}
	defer func() {
		if m.charge.release(); m.cold != nil {
			m.cold.writer.Discard()
		}
	}()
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
	if m.cold == nil {
		m.fold(m.keys, b, m.folder.Add)
	} else {
		m.foldHot(b)
	}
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

// foldHot folds the records whose keys the table has, and sets the rest aside.
func (m *mapCombiner) foldHot(b codec.Batch) {
	m.call.Check(m.keys.Load(b))
	ids, hot, cold := sized(&m.ids, b.Len), sized(&m.hotRows, b.Len), sized(&m.coldRows, b.Len)
	m.index.lookUp(m.keys, ids, &m.index.doubts)
	n := sift(ids, hot, cold)
	m.folder.Add(m.entries.Batch(), m.chosen.Gather(b, hot[:n]), ids[:n], nil)
	m.folder.Start(m.chosen.Gather(b, cold[:b.Len-n]), m.cold.scatter)
	m.records, m.coldRecords = m.records+b.Len, m.coldRecords+b.Len-n
}

// sift moves the n ids that are not absent to the front, and stores the rows of those and of the others. It has no branch.
//
//go:noinline
func sift(ids, present, missing []uint32) (n int) {
	for row, id := range ids {
		ids[n], present[n], missing[row-n] = id, uint32(row), uint32(row)
		n += int(^id >> 31)
	}
	return n
}

func (m *mapCombiner) check() {
	full := m.measure() >= m.call.WorkingSet
	if m.cold != nil {
		m.judgeHot(full)
	} else if full || m.index.len() >= m.trial {
		m.judge(full)
	}
	m.untilCheck = int(max(1, min(int64(m.records), stride, m.call.WorkingSet/8/max(m.average, 1))))
}

// judge decides whether a table goes on growing.
func (m *mapCombiner) judge(full bool) {
	keys := m.index.len()
	// A larger table costs more for each record, so it must earn more.
	needed := min(minHitShare*float64(keys)/hotKeys, 0.25)
	hits := 1 - float64(keys-m.trialKeys)/float64(m.records-m.trialStart)
	m.trial, m.trialKeys, m.trialStart = 2*keys, keys, m.records
	switch {
	case hits < needed && keys >= stride:
		m.resting, m.nextRest = m.nextRest, 4*m.nextRest
		m.flush()
	case full:
		m.flush()
	case hits >= hotShare && keys < 2*hotKeys && !m.entry.Mutable() && m.entry.Size() <= smallEntry:
		m.cold = m.exchange.newScatterer(m.call, nil, coldBuckets)
	}
}

// judgeHot decides whether a table goes on with the keys that it has.
func (m *mapCombiner) judgeHot(full bool) {
	recent, missed := m.records-m.trialStart, m.coldRecords-m.trialCold
	stale := recent >= trialRecords && float64(missed) > (1-staleShare)*float64(recent)
	if full || stale || int64(m.coldRecords)*m.average > coldSets*m.call.WorkingSet {
		m.flush()
	} else if recent >= trialRecords {
		m.trialStart, m.trialCold = m.records, m.coldRecords
	}
}

func (m *mapCombiner) flush() {
	m.out(m.entries.Batch())
	m.reset()
	m.trial, m.trialKeys, m.trialStart, m.borrowed, m.coldRecords, m.trialCold = hotKeys, 0, 0, 0, 0, 0
	if m.cold != nil {
		in := newRunReader(m.call, m.exchange.records, m.cold.finish()).arranged()
		defer in.close()
		m.cold = nil
		m.exchange.reduce(m.call, m.folder, in, coldBuckets, m.out)
	}
}
