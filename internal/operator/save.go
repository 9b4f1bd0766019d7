package operator

import (
	"errors"
	"sync"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/format"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/stores"
)

// writeSize is how much text is gathered before it is written.
const writeSize = 256 << 10

// SaveText writes a partition as lines into this attempt's own file, and gives that file's name.
type SaveText struct {
	Output storage.Output
	Pairs  bool
}

// Compute implements [lineage.Operator].
func (op *SaveText) Compute(c *lineage.Call, sink lineage.Sink) {
	store, _, err := stores.For(op.Output.Dir)
	c.Check(err)
	name, file, err := op.Output.CreateAttempt(c.Context(), store, c.Launch.GetTask())
	c.Check(err)
	closeFile := sync.OnceValue(file.Close)
	defer closeFile() //nolint:errcheck // only on the way out of a failure

	printer := format.NewPrinter(c.Step.Inputs[0].Records.Type(), op.Pairs)
	var text []byte
	write := func() error {
		n, err := file.Write(text)
		text, c.Metrics.OutputBytes = text[:0], c.Metrics.OutputBytes+int64(n)
		return err
	}
	c.Read(0, c.Partition, func(b codec.Batch) {
		c.Metrics.OutputRecords += int64(b.Len)
		if text = printer.AppendLines(text, b); len(text) >= writeSize {
			c.Check(write())
		}
	})
	c.Check(errors.Join(write(), closeFile()))
	sink(codec.BatchOf([]string{name}))
}
