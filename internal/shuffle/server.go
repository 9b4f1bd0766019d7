package shuffle

import (
	"encoding/binary"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/iskra-engine/iskra/internal/spool"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// An entry heads each part of a fetch's reply, as five little-endian words. Size bytes of blocks
// follow it, unless it names a file: then the reader, which shares the disk, reads them itself.
type entry struct {
	place
	spool.Extent
}

const entrySize = 5 * 8

func (e entry) append(dst []byte) []byte {
	for _, word := range [...]int64{int64(e.bucket), int64(e.run), int64(e.File), e.Offset, e.Size} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(word))
	}
	return dst
}

func parseEntry(b *[entrySize]byte) entry {
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(b[8*i:])) }
	return entry{place{int(word(0)), int(word(1))}, spool.Extent{File: spool.File(word(2)), Offset: word(3), Size: word(4)}}
}

// Server serves an executor's runs to its peers.
type Server struct {
	pb.UnimplementedExchangeServer
	Store *spool.Store
}

// Fetch implements [pb.ExchangeServer].
func (srv *Server) Fetch(request *pb.FetchRequest, stream pb.Exchange_FetchServer) error {
	s, err := newScan(srv.Store, request)
	if err != nil {
		return status.Error(codes.NotFound, err.Error())
	}
	defer s.close()
	out := transport.ByteWriter{Stream: stream}
	var header, buffer []byte
	for c, at := s.next(); c != nil; c, at = s.next() {
		e := entry{place: at}
		var blocks spool.Blocks
		if request.GetSharesDisk() {
			blocks, e.Extent, err = c.ReadOrLocate(&buffer)
		} else {
			blocks, err = c.Read(&buffer)
		}
		if err != nil {
			return status.Error(codes.DataLoss, err.Error())
		}
		if e.File == 0 {
			e.Size = int64(len(blocks.Data))
		}
		header = e.append(header[:0])
		for _, part := range [][]byte{header, blocks.Data} {
			if _, err := out.Write(part); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
