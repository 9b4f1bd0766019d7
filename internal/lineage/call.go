package lineage

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/shuffle"
	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// Call is one step computing one partition, within a task.
type Call struct {
	*Task
	Step      *Step
	Partition int

	// ReadsLarge is set once [Call.ReadWhile] has passed on large records. A batch of snippets of
	// them would keep far more memory alive than it weighs.
	ReadsLarge atomic.Bool

	// Borrowed says that the sink changes nothing, and keeps nothing once it returns.
	Borrowed bool

	contributions []*contribution
}

const largeRecord = 4 << 10

// compute runs a step's operator. Every batch passes one gate, which checks for cancellation and
// keeps track of whose code is running, so that operators need do neither.
func (t *Task) compute(step *Step, partition int, sink Sink, borrowed bool) {
	consumer := t.current
	gate := func(b codec.Batch) {
		t.Resume()
		if b.Len > 0 {
			t.current = consumer
			sink(b)
			t.current = step
		}
	}
	if consumer == nil {
		consumer = step
	}
	t.current = step
	c := &Call{Task: t, Step: step, Partition: partition, Borrowed: borrowed}
	if step.Level == (block.Level{}) {
		c.run(gate)
	} else if !c.readCached(gate) {
		c.runAndCache(gate)
	}
	t.current = consumer
}

func (c *Call) run(sink Sink) {
	c.Step.Operator.Compute(c, sink)
	c.Resume()
	for _, contribution := range c.contributions {
		contribution.complete = true
	}
}

func (c *Call) readCached(sink Sink) bool {
	found, err := c.Cache.Read(c.Step.ID, c.Partition, c.Step.Records, sink)
	owner := spool.Owner{Kind: pb.Stored_STORED_CACHE, ID: c.Step.ID}
	if err != nil {
		c.Store.Remove(owner)
		c.Fail(&shuffle.FetchError{Owner: owner, Executor: c.Fetcher.Self, Err: err})
	}
	for _, holder := range c.Launch.GetBlocks() {
		if runs := holder.GetRuns(); !found && runs.GetOwner() == c.Step.ID && runs.GetIndexes()[0] == int64(c.Partition) {
			r := c.fetch(c.Step.Records, []*pb.Holder{holder}, 0, 1)
			defer r.Close()
			r.Drain(0, sink)
			return true
		}
	}
	return found
}

func (c *Call) runAndCache(sink Sink) {
	contributed := c.contributing()
	filler := c.Cache.Fill(c.Memory, c.Step.ID, c.Partition, c.Step.Records.Type(), c.Step.Level)
	defer filler.Discard()
	c.run(func(b codec.Batch) {
		c.Check(filler.Add(b))
		sink(b)
	})
	c.Check(filler.Finish(contributed()))
}

// Read pushes a partition of a narrow input into sink.
func (c *Call) Read(input, partition int, sink Sink) {
	c.compute(c.Step.Inputs[input].Step, partition, sink, false)
}

// Borrow is Read for a sink that changes nothing, and keeps nothing once it returns, such as one that encodes.
// Its records may share what they point to.
func (c *Call) Borrow(input, partition int, sink Sink) {
	c.compute(c.Step.Inputs[input].Step, partition, sink, true)
}

// IsCached reports whether this executor holds the call's partition of a narrow input, for now.
func (c *Call) IsCached(input int) bool {
	step := c.Step.Inputs[input].Step
	return step.Level != (block.Level{}) && c.Cache.Has(step.ID, c.Partition)
}

// ReadWhile is Read that stops the input as soon as more returns false.
func (c *Call) ReadWhile(input, partition int, more func(codec.Batch) bool) {
	t := c.Step.Inputs[input].Records.Type()
	c.While(func(b codec.Batch) bool {
		if !t.Flat() && !c.ReadsLarge.Load() && t.Weigh(b) > largeRecord*int64(b.Len) {
			c.ReadsLarge.Store(true)
		}
		return more(b)
	}, func(sink Sink) { c.Read(input, partition, sink) })
}

// While passes what read pushes to more, and unwinds read as soon as that returns false.
func (c *Call) While(more func(codec.Batch) bool, read func(Sink)) {
	var outer *stop // a coroutine is stopped while the task may be unwinding already
	stop := new(stop)
	c.Protect(func() {
		read(func(b codec.Batch) {
			if !more(b) {
				outer, c.stopping = c.stopping, stop
				c.Resume()
			}
		})
	})
	if c.stopping == stop {
		c.stopping, c.current = outer, c.Step
	}
	c.Resume()
}

// Pull returns a partition of a narrow input batch by batch, and an empty batch at its end.
// A batch lasts until the next is asked for. The caller must call stop.
func (c *Call) Pull(input, partition int) (next func() codec.Batch, stop func()) {
	pull, stop := iter.Pull(func(yield func(codec.Batch) bool) {
		c.Protect(func() { c.ReadWhile(input, partition, yield) })
	})
	next = func() codec.Batch {
		b, _ := pull()
		c.current = c.Step
		c.Resume()
		return b
	}
	return next, stop
}

// Spool returns a writer that takes the task's execution memory, and spills when refused.
// The caller must Discard it.
func (t *Task) Spool(records *codec.Type, buckets int) *spool.Writer {
	return spool.NewWriter(records, buckets, spool.Space{Task: t.Memory, Disk: t.Disk, Spilled: &t.Metrics.SpilledBytes})
}

// StoreOutput takes over run as the map task's output.
func (t *Task) StoreOutput(run *spool.Run) {
	err := context.Cause(t.ctx)
	if err == nil && run.Bytes >= t.KeepOutputBelow {
		start := time.Now()
		err = run.Spill(nil)
		t.Metrics.ShuffleWriteNanos = int64(time.Since(start))
	}
	if err != nil {
		run.Free()
		t.Fail(err)
	}
	t.digest, t.Metrics.ShuffleWriteBytes, t.Metrics.ShuffleWriteRecords = run.Digest, run.RecordBytes, run.Records
	t.Store.Put(spool.Owner{Kind: pb.Stored_STORED_SHUFFLE, ID: t.plan.Shuffle}, t.Launch.GetTask(), run, nil)
}
