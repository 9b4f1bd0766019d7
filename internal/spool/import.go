package spool

import (
	"bytes"
	"unsafe"
)

// importBuffer is how much of a run that is bound for disk is gathered for one write.
const importBuffer = 1 << 20

// Importer builds a Run from the blocks of one that another executor holds. The run stays in memory
// if its space has Storage with room for it, and otherwise goes to disk. The caller must Discard it.
type Importer struct {
	run      *Run
	inMemory bool
	written  int   // of the pieces
	buffered int64 // the bytes of the rest
}

// NewImporter returns an importer without blocks.
func NewImporter(space Space) *Importer {
	im := &Importer{run: &Run{disk: space.Disk, holding: space.Storage}, inMemory: space.Storage != nil}
	if !im.inMemory {
		im.run.holding = space.Task.Hold(nil)
	}
	return im
}

// Add checks and copies blocks. Buckets must come in order.
func (im *Importer) Add(bucket int, blocks Blocks) (err error) {
	r, size := im.run, int64(len(blocks.Data))
	if err := im.count(blocks.Data); err != nil {
		return err
	}
	if im.inMemory {
		if im.inMemory, err = r.holding.Grow(size); err != nil {
			return err
		}
	}
	r.pieces = append(r.pieces, piece{bucket: uint32(bucket), size: uint32(size), data: unsafe.Pointer(unsafe.SliceData(bytes.Clone(blocks.Data)))})
	r.Bytes += size
	if im.buffered += size; !im.inMemory && im.buffered >= importBuffer {
		return im.flush()
	}
	return nil
}

// count checks each block now, since readers trust those in memory.
func (im *Importer) count(data []byte) error {
	for len(data) > 0 {
		h, records, err := firstBlock(data, false)
		if err != nil {
			return err
		}
		im.run.Records += int64(h.count)
		data = data[headerSize+len(records):]
	}
	return nil
}

func (im *Importer) flush() error {
	r := im.run
	if err := r.write(r.pieces[im.written:], nil); err != nil {
		return err
	}
	im.written, im.buffered = len(r.pieces), 0
	r.holding.Shrink(0)
	return nil
}

// Finish returns the run, which has the digest of the original.
func (im *Importer) Finish(digest uint64) (*Run, error) {
	r := im.run
	if !im.inMemory {
		if err := im.flush(); err != nil {
			return nil, err
		}
	}
	r.holding.Manager().Account(r.indexBytes())
	im.run, r.Digest, r.onDisk, r.indexed = nil, digest, !im.inMemory, true
	return r, nil
}

// Discard frees what an unfinished importer holds. After Finish it does nothing.
func (im *Importer) Discard() {
	if im.run != nil {
		im.run.Free()
		im.run = nil
	}
}

// RemoveOne is [Store.Remove] for one run.
func (s *Store) RemoveOne(owner Owner, index int64) {
	s.mu.Lock()
	l := s.runs[owner][index]
	delete(s.runs[owner], index)
	s.mu.Unlock()
	if l != nil {
		l.drop()
	}
}
