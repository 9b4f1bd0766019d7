package spool

import (
	"bytes"
	"errors"
	"fmt"
	"sort"
	"sync/atomic"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/memory"
)

// readSize is about how much is read at a time: little enough to stay in cache until it is decoded.
const readSize = 128 << 10

// reserveFrom is the size of a write that is worth allocating ahead.
const reserveFrom = 1 << 20

// ErrGone says that a run has been removed, or evicted with nowhere to go.
var ErrGone = errors.New("it is no longer stored")

// Run is the finished, immutable output of a Writer.
type Run struct {
	Records, Bytes int64
	// RecordBytes is Bytes without the headers of blocks, which depend on how a run is read.
	RecordBytes int64
	// Digest depends on the records of each bucket and their order, and not on where spills fell.
	Digest uint64

	pieces  []piece // by bucket
	holding *memory.Holding
	disk    *Disk
	file    File
	written int64
	read    atomic.Int64 // bytes that cursors have taken from memory

	volatile bool
	strings  bool // the records hold some, which will point into what is read
	indexed  bool // the manager counts the pieces

	// Once the run is in a Store these change only during an eviction, which Pin waits for.
	onDisk bool
	lost   error
}

func (r *Run) indexBytes() int64 { return int64(cap(r.pieces)) * int64(unsafe.Sizeof(piece{})) }

// A piece is whole blocks of one bucket, at data in memory or at offset in the file.
type piece struct {
	bucket, size uint32
	data         unsafe.Pointer
	offset       int64
}

func (p *piece) bytes() []byte { return unsafe.Slice((*byte)(p.data), p.size) }

// compact moves a small run to the heap, where it does not take a whole page.
func (r *Run) compact() {
	size := r.Bytes + 7*int64(len(r.pieces))
	all := make([]byte, 0, size)
	for i := range r.pieces {
		p, start := &r.pieces[i], (len(all)+7)&^7
		all = append(all[:start], p.bytes()...)
		p.data = unsafe.Pointer(&all[start])
	}
	r.holding.Shrink(size)
}

// write appends pieces to the file, and points them at their place in it.
func (r *Run) write(pieces []piece, spilled *int64) error {
	if len(pieces) == 0 {
		return nil
	}
	f, err := r.disk.appendTo(&r.file)
	if err != nil {
		return err
	}
	parts, size := make([][]byte, len(pieces)), int64(0)
	for i := range pieces {
		parts[i], size = pieces[i].bytes(), size+int64(pieces[i].size)
	}
	if size >= reserveFrom {
		reserve(int(f.Fd()), r.written, size)
	}
	if err := errors.Join(writeParts(f, parts), f.Close()); err != nil {
		return r.disk.explain(err)
	}
	for i := range pieces {
		pieces[i].data, pieces[i].offset = nil, r.written
		r.written += int64(pieces[i].size)
	}
	if spilled != nil {
		*spilled += size
	}
	return nil
}

func (r *Run) moveToDisk(spilled *int64) error {
	if r.onDisk {
		return nil
	}
	err := r.write(r.pieces, spilled)
	r.onDisk = err == nil
	return err
}

// Spill moves a run that is not yet in a Store to disk, adding its size to spilled if that is set.
func (r *Run) Spill(spilled *int64) error {
	err := r.moveToDisk(spilled)
	if err == nil {
		r.holding.Shrink(0)
	}
	return err
}

// Free releases a run that is not in a Store.
func (r *Run) Free() {
	r.holding.Release()
	r.disk.remove(r.file)
	if r.indexed {
		r.indexed = false
		r.holding.Manager().Account(-r.indexBytes())
	}
}

// evict saves a stored run whose memory is needed. One that is volatile is saved only for its readers.
func (r *Run) evict(beingRead bool) {
	if r.volatile && !beingRead {
		r.lost = ErrGone
	} else if err := r.moveToDisk(nil); err != nil {
		r.lost = fmt.Errorf("%w: %w", ErrGone, err)
	}
	for i := range r.pieces {
		r.pieces[i].data = nil
	}
}

// coalesce joins the pieces from i on that are adjacent in both bucket and file, up to readSize.
func coalesce(pieces []piece, i int) (extent Extent, next int) {
	extent = Extent{Offset: pieces[i].offset, Size: int64(pieces[i].size)}
	for next = i + 1; next < len(pieces); next++ {
		p := &pieces[next]
		if p.bucket != pieces[i].bucket || p.offset != extent.Offset+extent.Size || extent.Size+int64(p.size) > readSize {
			break
		}
		extent.Size += int64(p.size)
	}
	return extent, next
}

// Cursor reads a range of a run's buckets in order. The run may be spilled or evicted meanwhile.
type Cursor struct {
	run       *Run
	next, end int
}

// Cursor starts at bucket lo, and ends before bucket hi.
func (r *Run) Cursor(lo, hi int) Cursor {
	find := func(bucket int) int {
		return sort.Search(len(r.pieces), func(i int) bool { return int(r.pieces[i].bucket) >= bucket })
	}
	return Cursor{r, find(lo), find(hi)}
}

// Done reports whether everything has been read.
func (c *Cursor) Done() bool { return c.next == c.end }

// Bucket is the bucket that the next read is from.
func (c *Cursor) Bucket() int { return int(c.run.pieces[c.next].bucket) }

// Read returns the next blocks, all of one bucket, in buffer.
func (c *Cursor) Read(buffer *[]byte) (Blocks, error) {
	blocks, extent, err := c.ReadOrLocate(buffer)
	if err != nil || extent.File == 0 {
		return blocks, err
	}
	return extent.Read(c.run.disk.dir, buffer)
}

// ReadOrLocate is Read that, for blocks on disk, only says where they are.
func (c *Cursor) ReadOrLocate(buffer *[]byte) (Blocks, Extent, error) {
	r := c.run
	if r.holding.Pin() {
		defer r.holding.Unpin()
	}
	switch {
	case r.lost != nil:
		return Blocks{}, Extent{}, r.lost
	case r.onDisk:
		var extent Extent
		extent, c.next = coalesce(r.pieces[:c.end], c.next)
		extent.File = r.file
		return Blocks{}, extent, nil
	}
	return c.join(buffer), Extent{}, nil
}

// joinSize is the most that small blocks are joined to.
const joinSize = 32 << 10

// join copies a bucket's next blocks out of memory as one, since its first are small and each costs its reader a batch.
func (c *Cursor) join(buffer *[]byte) Blocks {
	r, first := c.run, &c.run.pieces[c.next]
	var start [headerSize]byte
	h, parts := headerOf(first.bytes()), append(make([][]byte, 0, 8), start[:], first.bytes()[headerSize:])
	size := int(first.size)
	for c.next++; c.next < c.end && r.pieces[c.next].bucket == first.bucket; c.next++ {
		block := r.pieces[c.next].bytes()
		longer := h.then(headerOf(block))
		// An imported piece may hold several blocks.
		if size != headerSize+int(h.size) || size+len(block) > joinSize || longer.count > maxBlockCount {
			break
		}
		h, parts, size = longer, append(parts, block[headerSize:]), size+len(block)-headerSize
	}
	h.put(start[:])
	blocks := Blocks{Trusted: true, Fresh: r.strings}
	if blocks.Fresh {
		blocks.Data = bytes.Join(parts, nil)
	} else {
		blocks.Data = Sized(buffer, size)[:0]
		for _, part := range parts {
			blocks.Data = append(blocks.Data, part...)
		}
	}
	if r.read.Add(int64(size+headerSize*(len(parts)-2))) == r.Bytes {
		r.holding.Spend()
	}
	return blocks
}

// Scan passes all of a stored run's blocks to use, which may keep them until it returns.
// A run in memory is read in place where the manager can promise not to evict it meanwhile.
func (r *Run) Scan(use func(Blocks) error) error {
	anchored := r.holding.Anchor()
	if anchored {
		defer r.holding.Unanchor()
	}
	var buffer []byte
	for c := (Cursor{run: r, end: len(r.pieces)}); !c.Done(); {
		var blocks Blocks
		var err error
		if anchored && !r.onDisk {
			blocks = Blocks{Data: r.pieces[c.next].bytes(), Trusted: true}
			c.next++
		} else if blocks, err = c.Read(&buffer); err != nil {
			return err
		}
		if err := use(blocks); err != nil {
			return err
		}
	}
	return nil
}

// OnDisk reports whether a run that is not yet in a Store lies in its file.
func (r *Run) OnDisk() bool { return r.onDisk }
