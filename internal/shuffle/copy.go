package shuffle

import (
	"context"
	"math"

	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// Copy returns a copy of the one run that a peer holds under the given name and digest.
func (f *Fetcher) Copy(ctx context.Context, peer *pb.Peer, run *pb.Runs, digest uint64, space spool.Space) (*spool.Run, error) {
	s, err := f.open(ctx, peer, &pb.FetchRequest{Runs: run, Buckets: math.MaxUint32, Digest: &digest})
	if err != nil {
		return nil, err
	}
	defer s.close()
	importer := spool.NewImporter(space)
	defer importer.Discard()
	for buffer := []byte(nil); ; {
		at, more, err := s.advance()
		if err != nil {
			return nil, err
		} else if !more {
			return importer.Finish(digest)
		}
		blocks, err := s.read(&buffer)
		if err == nil {
			err = importer.Add(at.bucket, blocks)
		}
		if err != nil {
			return nil, err
		}
	}
}
