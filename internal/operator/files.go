package operator

import (
	"errors"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/format"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/stores"
)

// Files gives the records of files, in any format.
type Files struct {
	Store      stores.Router
	Decoding   format.Decoding
	Partitions [][]format.Split
	// Roots is where the files were looked for, if none had anything to read.
	Roots []storage.Entry
	// BadRows, if set, is of a counter. Bad rows are then added to it, and skipped.
	BadRows *lineage.Snapshot
	Places  int // that a skim reads
}

// SkimPlaces implements [lineage.Skimmer].
func (op *Files) SkimPlaces() int { return op.Places }

// Compute implements [lineage.Operator].
func (op *Files) Compute(c *lineage.Call, sink lineage.Sink) {
	task := format.Task{Context: c.Context(), Store: op.Store, Records: c.Step.Records, Bytes: &c.Metrics.InputBytes}
	task.Sink = func(b codec.Batch) {
		c.Metrics.InputRecords += int64(b.Len)
		sink(b)
	}
	if op.BadRows != nil {
		counter := c.Open(op.BadRows).(interface{ Add(int64) })
		task.Skip = func() { counter.Add(1) }
	}
	splits := op.Partitions[c.Partition]
	if c.Skimming {
		splits = format.Skim(splits, c.Partition)
	}
	err := task.Read(op.Decoding, splits)
	c.Resume() // a cancellation is not the file's fault
	if _, transient := errors.AsType[format.StoreError](err); err != nil && !transient {
		err = lineage.Permanent(err)
	}
	c.Check(err)
}

// InputFiles lets a save refuse to overwrite what its job reads.
func (op *Files) InputFiles() (files []storage.Entry) {
	for _, splits := range op.Partitions {
		for _, s := range splits {
			if s.Start == 0 {
				files = append(files, s.File)
			}
		}
	}
	return append(files, op.Roots...)
}
