// Package spool keeps encoded records by bucket, in pages while memory allows and otherwise in one file.
//
// A [Writer] scatters records into buckets and ends as an immutable [Run]. Map outputs, cached
// partitions and spills are all runs. A bucket is a sequence of checksummed blocks whose format is the
// same in memory, on disk and on the wire. Records keep the order in which they were written.
package spool

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/iskra-engine/iskra/internal/codec"
)

// A block is a header of four little-endian words, then encoded records:
//
//	size   of the records, in bytes
//	count  of the records
//	seed   the CRC-32C of the bucket's records before this block
//	sum    the CRC-32C of the bucket's records through this block, xor count
//
// Chaining the checksum makes a bucket's last one independent of where the blocks end,
// so the same pass gives a run its digest.
const headerSize = 16

// MaxRecordSize is the most bytes that one encoded record may have.
const MaxRecordSize = 1 << 30

// ErrCorrupt says that stored or fetched bytes are not the ones that were written.
var ErrCorrupt = errors.New("a block does not match its checksum")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sealBlock fills in the header of block, and returns the checksum that seeds the next.
func sealBlock(block []byte, count, seed uint32) uint32 {
	sum := crc32.Update(seed, castagnoli, block[headerSize:])
	header{uint32(len(block) - headerSize), count, seed, sum}.put(block)
	return sum
}

type header struct{ size, count, seed, sum uint32 }

func headerOf(block []byte) header {
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(block[4*i:]) }
	return header{word(0), word(1), word(2), word(3) ^ word(1)}
}

func (h header) put(block []byte) {
	for i, word := range [...]uint32{h.size, h.count, h.seed, h.sum ^ h.count} {
		binary.LittleEndian.PutUint32(block[4*i:], word)
	}
}

// then returns the header of one block with the records of h and of the next in its bucket.
func (h header) then(next header) header {
	return header{h.size + next.size, h.count + next.count, h.seed, next.sum}
}

// firstBlock returns the block that data starts with, and checks it unless it is trusted.
func firstBlock(data []byte, trusted bool) (h header, records []byte, _ error) {
	if len(data) < headerSize {
		return h, nil, ErrCorrupt
	}
	if h = headerOf(data); int(h.size) > len(data)-headerSize {
		return h, nil, ErrCorrupt
	}
	if records = data[headerSize:][:h.size]; !trusted && (h.count == 0 || crc32.Update(h.seed, castagnoli, records) != h.sum) {
		return h, nil, ErrCorrupt
	}
	return h, records, nil
}

// Blocks is whole blocks, one after another.
type Blocks struct {
	Data []byte
	// Trusted blocks have never left this process's memory, and need no check.
	Trusted bool
	// Fresh says that Data will never be used for anything else, so strings may point into it.
	Fresh bool
	// LastSize is the bytes of the records that Next last returned.
	LastSize int64
}

// Next removes the first block, and returns its records as a batch that lasts as long as
// Data does and until r is next used.
func (b *Blocks) Next(r *codec.Reader) (codec.Batch, error) {
	h, records, err := firstBlock(b.Data, b.Trusted)
	if err != nil {
		return codec.Batch{}, err
	}
	if b.Data, b.LastSize = b.Data[headerSize+len(records):], int64(len(records)); b.Fresh {
		return r.Take(records, int(h.count))
	}
	return r.Read(records, int(h.count))
}
