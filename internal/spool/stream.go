package spool

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/iskra-engine/iskra/internal/codec"
)

// A stream is one partition in a file of its own, which is how a checkpoint keeps it:
//
//	magic    8 bytes
//	version  a little-endian 32-bit word
//	type     the same, a hash of the record type's name
//	blocks   each seeded by the one before, so that none can go missing
//	end      a block of no records
//
// Records are in the codec's encoding, which only the binary that wrote them is sure to read.
const (
	streamMagic   = "ISKRACKP"
	streamVersion = 1
)

func streamHeader(t *codec.Type) []byte {
	header := binary.LittleEndian.AppendUint32([]byte(streamMagic), streamVersion)
	return binary.LittleEndian.AppendUint32(header, uint32(xxh3.HashString(t.Reflect().String())))
}

// StreamWriter writes a stream. After an error it must not be used.
type StreamWriter struct {
	typ         *codec.Type
	out         *bufio.Writer
	block       []byte
	count, seed uint32
}

// NewStreamWriter starts a stream of records of type t.
func NewStreamWriter(out io.Writer, t *codec.Type) *StreamWriter {
	w := &StreamWriter{typ: t, out: bufio.NewWriterSize(out, readSize), block: make([]byte, headerSize)}
	_, _ = w.out.Write(streamHeader(t)) // Finish reports the first error
	return w
}

// Append adds b.
func (w *StreamWriter) Append(b codec.Batch) (err error) {
	if w.block, err = w.typ.Encode(w.block, b); err != nil {
		return err
	}
	if w.count += uint32(b.Len); len(w.block) < maxBlock/2 && w.count < maxBlockCount {
		return nil
	}
	return w.seal()
}

func (w *StreamWriter) seal() error {
	if size := len(w.block) - headerSize; size > 2*MaxRecordSize {
		return fmt.Errorf("a batch of %d bytes holds a record over the limit of 1 GiB", size)
	}
	w.seed = sealBlock(w.block, w.count, w.seed)
	_, err := w.out.Write(w.block)
	w.block, w.count = w.block[:headerSize], 0
	return err
}

// Finish ends the stream.
func (w *StreamWriter) Finish() error {
	if w.count > 0 {
		if err := w.seal(); err != nil {
			return err
		}
	}
	if err := w.seal(); err != nil {
		return err
	}
	return w.out.Flush()
}

// ErrFormat says that a file is not a stream that this build can read.
var ErrFormat = errors.New("not a checkpoint that this program can read")

// ReadStream passes sink the records of a stream of the given size. A batch lasts until sink returns.
func ReadStream(file io.Reader, size int64, records codec.Records, sink func(codec.Batch)) error {
	in, decoder := bufio.NewReader(file), codec.NewReader(records)
	var data []byte
	read := func(n int) error {
		if size -= int64(n); size < 0 {
			return fmt.Errorf("the file is cut short: %w", ErrCorrupt)
		}
		data = slices.Grow(data, n)[:len(data)+n]
		_, err := io.ReadFull(in, data[len(data)-n:])
		return err
	}
	want := streamHeader(records.Type())
	version := func() uint32 { return binary.LittleEndian.Uint32(data[len(streamMagic):]) }
	switch err := read(len(want)); {
	case err != nil:
		return err
	case string(data[:len(streamMagic)]) != streamMagic:
		return ErrFormat
	case version() != streamVersion:
		return fmt.Errorf("%w: its format is version %d, not %d", ErrFormat, version(), streamVersion)
	case !slices.Equal(data, want):
		return fmt.Errorf("%w: its records are not of type %v", ErrFormat, records.Type().Reflect())
	}
	for seed := uint32(0); ; seed = headerOf(data).sum {
		data = data[:0]
		if err := read(headerSize); err != nil {
			return err
		}
		h := headerOf(data)
		if h.seed != seed {
			return ErrCorrupt
		}
		if h.size == 0 && h.count == 0 && h.sum == seed && size == 0 {
			return nil
		}
		if err := read(int(h.size)); err != nil {
			return err
		}
		b, err := (&Blocks{Data: data}).Next(decoder)
		if err != nil {
			return err
		}
		sink(b)
	}
}
