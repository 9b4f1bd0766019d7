package shuffle

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/iskra-engine/iskra/internal/spool"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// A source yields one executor's part of an input.
type source interface {
	// advance moves to the next blocks. The current ones must have been read.
	advance() (at place, ok bool, err error)
	read(buffer *[]byte) (spool.Blocks, error)
	close()
}

type localSource struct {
	*scan
	current *runCursor
}

func (s *localSource) advance() (at place, ok bool, _ error) {
	s.current, at = s.next()
	return at, s.current != nil, nil
}

func (s *localSource) read(buffer *[]byte) (spool.Blocks, error) { return s.current.Read(buffer) }

type remoteSource struct {
	in      transport.ByteReader
	request *pb.FetchRequest
	scratch string
	header  [entrySize]byte
	current entry
	cancel  context.CancelFunc
}

func openRemote(ctx context.Context, peers *transport.Peers, peer *pb.Peer, request *pb.FetchRequest) (source, error) {
	conn, err := peers.Get(peer.GetAddress())
	if err != nil {
		return nil, err
	}
	_, err = os.Stat(peer.GetScratch()) // its name is random, so seeing it is proof
	request.SharesDisk = err == nil
	ctx, cancel := context.WithCancel(ctx)
	stream, err := pb.NewExchangeClient(conn).Fetch(ctx, request)
	if err != nil {
		cancel()
		return nil, err
	}
	return &remoteSource{in: transport.ByteReader{Stream: stream}, request: request, scratch: peer.GetScratch(), cancel: cancel}, nil
}

func (s *remoteSource) advance() (place, bool, error) {
	if _, err := io.ReadFull(&s.in, s.header[:]); errors.Is(err, io.EOF) {
		return place{}, false, nil
	} else if err != nil {
		return place{}, false, err
	}
	e := parseEntry(&s.header)
	if uint64(int64(e.bucket)-s.request.GetFirstBucket()) >= uint64(s.request.GetBuckets()) ||
		uint(e.run) >= uint(len(s.request.GetRuns().GetIndexes())) || uint64(e.Size) > 2*spool.MaxRecordSize {
		return place{}, false, spool.ErrCorrupt
	}
	s.current = e
	return e.place, true, nil
}

func (s *remoteSource) read(buffer *[]byte) (spool.Blocks, error) {
	if s.current.File != 0 {
		return s.current.Read(s.scratch, buffer)
	}
	data := spool.Sized(buffer, int(s.current.Size))
	_, err := io.ReadFull(&s.in, data)
	return spool.Blocks{Data: data}, err
}

func (s *remoteSource) close() { s.cancel() }
