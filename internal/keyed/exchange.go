package keyed

import (
	"iter"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/scheduler"
	"github.com/iskra-engine/iskra/internal/spool"
)

// Exchange arranges one input of a keyed operation by partition and bucket. As an operator it ends
// a map stage. An input that already has the partitioner is arranged within the task that reads it.
type Exchange struct {
	Key         codec.Records
	Partitioner Partitioner
	// Buckets is how many each partition has. With one, a partition keeps the order of its records.
	Buckets int
	// Sorted says that buckets are a Range's finer ranges, not ranges of hashes.
	Sorted bool
	// Always says to shuffle even an input that has the partitioner, which is then for another key.
	Always bool
	// Combiner, if set, merges records with equal keys on the way in.
	Combiner Combiner

	records codec.Records // what it writes
	byHash  bool          // its input is in the same stage, and in the order of hashes
}

// Connect makes n read parent through e. records is what e writes: the parent's, or the combiner's.
func (e *Exchange) Connect(n, parent *lineage.Node, records codec.Records) scheduler.Dependency {
	e.records = records
	if !e.Always && e.Partitioner.Equal(parent.Layout().Partitioner) {
		e.byHash = parent.Layout().ByHash
		return lineage.Narrow(parent)
	}
	return n.ShuffleFrom(parent, e, records, e.Buckets)
}

// Compute implements [lineage.Operator].
func (e *Exchange) Compute(c *lineage.Call, _ lineage.Sink) {
	c.StoreOutput(e.fill(c, 0, e.Partitioner, e.Buckets))
}

// fill scatters an input into a run: over all partitions, or without a partitioner over one's buckets.
func (e *Exchange) fill(c *lineage.Call, input int, partitioner Partitioner, buckets int) *spool.Run {
	s := e.newScatterer(c, partitioner, buckets)
	defer s.writer.Discard()
	switch {
	case e.Combiner != nil:
		combineInput(c, input, e, s.scatter)
	case s.route != nil && e.Key.Type().Mutable(): // the user's partitioner or comparison could change a key
		c.Read(input, c.Partition, s.scatter)
	default:
		c.Borrow(input, c.Partition, s.scatter)
	}
	return s.finish()
}

// stride is how many records are hashed, looked up or scattered at a time, to stay in the first cache.
const stride = 1024

// strides yields b a stride at a time, with the index at which each starts.
func strides(t *codec.Type, b codec.Batch) iter.Seq2[int, codec.Batch] {
	return func(yield func(int, codec.Batch) bool) {
		for lo := 0; lo < b.Len; lo += stride {
			if !yield(lo, t.Slice(b, lo, min(lo+stride, b.Len))) {
				return
			}
		}
	}
}

// A feed returns the next batch of one bucket, or an empty one at its end. A batch lasts until the next call.
type feed func() codec.Batch

// An arranged input gives the feed of each of the task's buckets. They must be read whole and in order.
type arranged struct {
	bucket func(int) feed
	close  func()
}

func (e *Exchange) open(c *lineage.Call, input int) arranged {
	if e.presorted() {
		return e.cut(c, input)
	}
	if c.Step.Inputs[input].Step != nil {
		return newRunReader(c, e.records, e.fill(c, input, nil, e.Buckets)).arranged()
	}
	fetched := e.fetch(c, input)
	return arranged{func(i int) feed { return func() codec.Batch { return fetched.Next(i) } }, fetched.Close}
}

// Drain pushes the task's partition of an input into sink.
func (e *Exchange) Drain(c *lineage.Call, input int, sink lineage.Sink) {
	if c.Step.Inputs[input].Step != nil {
		c.Read(input, c.Partition, sink)
		return
	}
	fetched := e.fetch(c, input)
	defer fetched.Close()
	for bucket := range e.Buckets {
		fetched.Drain(bucket, sink)
	}
}

// A runReader reads a run that belongs to the task, one bucket at a time.
type runReader struct {
	call    *lineage.Call
	run     *spool.Run
	decoder *codec.Reader
	buffer  []byte
}

func newRunReader(c *lineage.Call, records codec.Records, run *spool.Run) *runReader {
	return &runReader{call: c, run: run, decoder: codec.NewReader(records)}
}

func (r *runReader) arranged() arranged { return arranged{r.bucket, r.run.Free} }

// bucket starts at the beginning of a bucket, and ends any feed that came before.
func (r *runReader) bucket(i int) feed {
	cursor := r.run.Cursor(i, i+1)
	var blocks spool.Blocks
	return func() (b codec.Batch) {
		r.call.Resume()
		var err error
		if len(blocks.Data) == 0 {
			if cursor.Done() {
				return b
			}
			blocks, err = cursor.Read(&r.buffer)
			r.call.Check(err)
		}
		b, err = blocks.Next(r.decoder)
		r.call.Check(err)
		return b
	}
}
