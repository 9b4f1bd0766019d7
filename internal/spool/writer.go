package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/memory"
)

const (
	minBlock          = 256
	maxBlock          = 64 << 10
	openBytes         = 8 << 20 // about the most that all open blocks together take
	maxBlockCount     = 1 << 16 // of records that encode to nothing
	prefetchedStreams = 16      // about how many blocks a processor sees being filled, and fetches by itself
	compactBelow      = memory.PageSize / 2
)

// ErrNoRoom says that a volatile writer has been refused memory.
var ErrNoRoom = errors.New("no room in memory")

// Space is where a writer may put its blocks.
type Space struct {
	Task *memory.Task
	// Storage, if set, is filled in place of the task's execution memory until it is refused.
	Storage *memory.Holding
	// Disk takes what memory does not.
	Disk *Disk
	// Volatile says to do without the disk: the writer fails with ErrNoRoom, and an evicted run is lost.
	Volatile bool
	// Spilled, if set, counts the bytes that go to disk for want of memory.
	Spilled *int64
}

// Writer builds a Run on one goroutine. It copies the records that it is given.
// After an error, only Discard may be called.
type Writer struct {
	typ   *codec.Type
	space Space
	run   *Run

	open      []codec.Room // each bucket's open block, apart from the rest of a bucket's state, so that a scatter stays in cache
	buckets   []bucket
	sealed    []piece // in memory, in the order of sealing
	page      []byte  // what is left of the newest
	blockSize int
	abandoned bool // a volatile writer has given its memory back

	encoder codec.Encoder
	encoded []byte
	same    []uint32 // one bucket, for each record of an Append
}

type bucket struct {
	checksum uint32
	records  int64
	nextSize int
}

// NewWriter returns a writer of records of type t into the given number of buckets.
func NewWriter(t *codec.Type, buckets int, space Space) *Writer {
	w := &Writer{typ: t, space: space, open: make([]codec.Room, buckets), buckets: make([]bucket, buckets)}
	w.blockSize = min(max(openBytes/buckets, 4*minBlock), maxBlock) &^ 7
	w.run = &Run{disk: space.Disk, volatile: space.Volatile, strings: t.HasStrings(), holding: space.Storage}
	if space.Storage == nil {
		w.run.holding = space.Task.Hold(nil)
	}
	w.run.holding.OnSpill(w.giveWay)
	return w
}

func (w *Writer) flat() bool { return w.typ.Flat() && w.typ.Size() > 0 }

// Scatter appends each record of b to the bucket at its index in buckets.
func (w *Writer) Scatter(b codec.Batch, buckets []uint32) error {
	buckets = buckets[:b.Len]
	switch size := w.typ.Size(); {
	case !w.flat():
		return w.scatterEncoded(b, buckets)
	case size == 8:
		return scatterFixed[[1]uint64](w, b, buckets)
	case size == 16:
		return scatterFixed[[2]uint64](w, b, buckets)
	case size == 24:
		return scatterFixed[[3]uint64](w, b, buckets)
	case size == 32:
		return scatterFixed[[4]uint64](w, b, buckets)
	}
	for i, to := range buckets {
		if err := w.put(to, unsafe.Slice((*byte)(w.typ.At(b, i)), w.typ.Size())); err != nil {
			return err
		}
	}
	return nil
}

func scatterFixed[T any](w *Writer, b codec.Batch, buckets []uint32) error {
	for rows := codec.Rows[T](b); ; {
		n := dealFixed(rows, buckets, w.open)
		if rows, buckets = rows[n:], buckets[n:]; len(rows) == 0 {
			return nil
		}
		if err := w.nextBlock(buckets[0], int(w.typ.Size())); err != nil {
			return err
		}
	}
}

// dealFixed is [codec.Type.Deal] for records of one size. Without a call it keeps to registers.
//
//go:noinline
func dealFixed[T any](rows []T, to []uint32, rooms []codec.Room) int {
	for i, index := range to[:len(rows)] {
		r := &rooms[index]
		used := r.Used
		end := used + uint32(unsafe.Sizeof(rows[0]))
		if end > r.Size {
			return i
		}
		r.Used = end
		*(*T)(unsafe.Add(r.Data, used)) = rows[i]
	}
	return len(rows)
}

// Append appends all of b to one bucket.
func (w *Writer) Append(to int, b codec.Batch) error {
	if !w.flat() {
		if len(w.same) < b.Len || b.Len > 0 && w.same[0] != uint32(to) {
			w.same = slices.Repeat([]uint32{uint32(to)}, b.Len)
		}
		return w.scatterEncoded(b, w.same[:b.Len])
	}
	size := int(w.typ.Size())
	for rest := unsafe.Slice((*byte)(b.Data), b.Len*size); len(rest) > 0; {
		n := min(len(rest), max(1, int(w.open[to].Size-w.open[to].Used)/size)*size)
		if err := w.put(uint32(to), rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (w *Writer) scatterEncoded(b codec.Batch, buckets []uint32) (err error) {
	for i := 0; i < b.Len; i++ {
		if w.typ.Plain() {
			if i += w.typ.Deal(w.typ.Slice(b, i, b.Len), buckets[i:], w.open); i == b.Len {
				break
			}
		}
		if w.encoded, err = w.encoder.Encode(w.encoded[:0], w.typ, w.typ.Slice(b, i, i+1)); err != nil {
			return err
		}
		to := buckets[i]
		if err := w.put(to, w.encoded); err != nil {
			return err
		}
		if w.open[to].Count++; w.open[to].Count >= maxBlockCount {
			w.seal(to)
		}
	}
	return nil
}

func (w *Writer) put(to uint32, data []byte) error {
	c := &w.open[to]
	if int(c.Used)+len(data) > int(c.Size) || c.Data == nil {
		if err := w.nextBlock(to, len(data)); err != nil {
			return err
		}
	}
	c.Used += uint32(copy(unsafe.Slice((*byte)(c.Data), c.Size)[c.Used:], data))
	return nil
}

// nextBlock seals a bucket's open block, and opens one with room for need bytes. Blocks start
// small and grow, so that many sparse buckets waste little.
func (w *Writer) nextBlock(to uint32, need int) error {
	if need > MaxRecordSize {
		return fmt.Errorf("a record of %d bytes is over the limit of 1 GiB", need)
	}
	w.seal(to)
	b := &w.buckets[to]
	size := min(max(b.nextSize, minBlock), w.blockSize)
	b.nextSize = 4 * size
	block, err := w.allocate(max(size, (headerSize+need+7)&^7))
	if err != nil {
		return err
	}
	if len(w.open) > prefetchedStreams {
		clear(block) // which brings it into cache faster than records that arrive one at a time would
	}
	w.open[to] = codec.Room{Data: unsafe.Pointer(&block[0]), Used: headerSize, Size: uint32(len(block))}
	return nil
}

func (w *Writer) seal(to uint32) {
	c, b := w.open[to], &w.buckets[to]
	if c.Data == nil {
		return
	}
	block := unsafe.Slice((*byte)(c.Data), c.Used)
	if w.flat() {
		c.Count = (c.Used - headerSize) / uint32(w.typ.Size())
		w.typ.ClearPadding(block[headerSize:])
	}
	b.checksum = sealBlock(block, c.Count, b.checksum)
	b.records += int64(c.Count)
	w.run.Records += int64(c.Count)
	w.run.Bytes += int64(c.Used)
	w.run.RecordBytes += int64(c.Used - headerSize)
	w.sealed = append(w.sealed, piece{bucket: to, size: c.Used, data: c.Data})
	w.open[to] = codec.Room{}
}

func (w *Writer) allocate(size int) ([]byte, error) {
	if size > maxBlock {
		if err := w.reserve(int64(size)); err != nil {
			return nil, err
		}
		return make([]byte, size), nil
	}
	if size > len(w.page) {
		err := w.reserve(memory.PageSize)
		if err == nil {
			w.page, err = w.run.holding.Page()
		}
		if err != nil {
			return nil, err
		}
	}
	block := w.page[:size]
	w.page = w.page[size:]
	return block, nil
}

func (w *Writer) reserve(n int64) error {
	if w.abandoned {
		return ErrNoRoom
	}
	granted, err := w.run.holding.Grow(n)
	if granted || err != nil {
		return err
	}
	if err := w.giveWay(); err != nil {
		return err
	}
	if w.abandoned {
		return ErrNoRoom
	}
	return w.run.holding.Require(n)
}

// giveWay frees the writer's memory.
func (w *Writer) giveWay() error {
	if w.space.Volatile {
		clear(w.open)
		w.sealed, w.page, w.abandoned = nil, nil, true
		w.run.holding.Shrink(0)
		return nil
	}
	err := w.spill()
	if err == nil && w.space.Storage != nil { // the run is bound for disk, and now needs only a buffer
		w.run.holding.Release()
		w.run.holding, w.space.Storage = w.space.Task.Hold(w.giveWay), nil
	}
	return err
}

// takeSealed seals every open block, and returns those in memory by bucket.
func (w *Writer) takeSealed() []piece {
	for to := range w.open {
		w.seal(uint32(to))
	}
	pieces := w.sealed
	w.sealed, w.page = nil, nil
	return byBucket(pieces, len(w.buckets))
}

// spill appends all that is in memory to the run's file.
func (w *Writer) spill() error {
	pieces := w.takeSealed()
	if err := w.run.write(pieces, w.space.Spilled); err != nil {
		return err
	}
	w.run.holding.Shrink(0)
	for to := range w.buckets {
		w.buckets[to].nextSize /= 16
	}
	for i := 0; i < len(pieces); {
		extent, next := coalesce(pieces, i)
		w.run.pieces = append(w.run.pieces, piece{bucket: pieces[i].bucket, size: uint32(extent.Size), offset: extent.Offset})
		i = next
	}
	return nil
}

// Finish returns the run, which is wholly in memory or wholly on disk. It stays the task's,
// and spills when the task needs room, until it is put in a [Store].
func (w *Writer) Finish() (*Run, error) {
	r := w.run
	if w.abandoned {
		return nil, ErrNoRoom
	}
	if r.file != 0 {
		if err := w.spill(); err != nil {
			return nil, err
		}
		r.pieces, r.onDisk = byBucket(r.pieces, len(w.buckets)), true
	} else if r.pieces = w.takeSealed(); r.Bytes < compactBelow {
		r.compact()
	}
	var summary []byte
	for to, b := range w.buckets {
		if b.records > 0 {
			summary = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(summary, uint64(to)), uint64(b.records)), uint64(b.checksum))
		}
	}
	r.Digest = xxh3.Hash(summary)
	spilled := w.space.Spilled
	r.holding.OnSpill(func() error { return r.Spill(spilled) })
	r.holding.Manager().Account(r.indexBytes())
	w.run, r.indexed = nil, true
	return r, nil
}

// Discard frees what an unfinished writer holds. After Finish it does nothing.
func (w *Writer) Discard() {
	if w.run != nil {
		w.run.Free()
		w.run = nil
	}
}

// byBucket is a stable counting sort.
func byBucket(pieces []piece, buckets int) []piece {
	if buckets == 1 || len(pieces) < 2 {
		return pieces
	}
	starts := make([]int32, buckets+1)
	for _, p := range pieces {
		starts[p.bucket+1]++
	}
	for i := range buckets {
		starts[i+1] += starts[i]
	}
	sorted := make([]piece, len(pieces))
	for _, p := range pieces {
		sorted[starts[p.bucket]] = p
		starts[p.bucket]++
	}
	return sorted
}
