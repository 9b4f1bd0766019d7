package block

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// peerPatience is how long to wait for a peer's piece before turning to the driver.
const peerPatience = 5 * time.Second

// A largeBlob is worth a collection.
const largeBlob = 64 << 20

// Blobs is an executor's copies of blobs, each fetched once. It is safe for concurrent use.
type Blobs struct {
	pb.UnimplementedBlobsServer
	// Account hears of the bytes that copies take and give back. It must not block.
	Account func(bytes int64)
	fetch   func(Blob, *replica) error

	mu     sync.Mutex
	copies map[int64]*replica
}

type replica struct {
	size    int64
	data    []byte
	arrived []chan struct{} // closed for each piece
	done    chan struct{}
	err     error

	decoding sync.Mutex
	decoded  any
}

// LocalBlobs returns the blobs of an executor inside the driver.
func LocalBlobs(origin *Origin) *Blobs {
	return &Blobs{Account: func(int64) {}, copies: map[int64]*replica{}, fetch: func(blob Blob, r *replica) (err error) {
		r.data, err = origin.Bytes(blob.ID)
		return err
	}}
}

// RemoteBlobs returns the blobs of an executor that serves its pieces at self(). Fetches last until ctx ends.
func RemoteBlobs(ctx context.Context, driver pb.BlobsClient, peers *transport.Peers, self func() string) *Blobs {
	return &Blobs{Account: func(int64) {}, copies: map[int64]*replica{}, fetch: func(blob Blob, r *replica) error {
		r.data = make([]byte, blob.Size)
		for _, i := range rand.Perm(len(r.arrived)) { // so that executors soon have different pieces to trade
			request := &pb.PieceRequest{Blob: blob.ID, Piece: int32(i), Asker: self()}
			if err := fetchPiece(ctx, driver, peers, request, pieceOf(r.data, i)); err != nil {
				return fmt.Errorf("fetch from the driver: %s", status.Convert(err).Message())
			}
			close(r.arrived[i])
		}
		return nil
	}}
}

func fetchPiece(ctx context.Context, driver pb.BlobsClient, peers *transport.Peers, request *pb.PieceRequest, into []byte) error {
	holder, err := driver.FindPiece(ctx, request)
	if err != nil {
		return err
	}
	if address := holder.GetAddress(); address != "" && address != request.GetAsker() {
		patient, cancel := context.WithTimeout(ctx, peerPatience)
		defer cancel()
		if conn, err := peers.Get(address); err == nil && readPiece(patient, pb.NewBlobsClient(conn), request, into) == nil {
			return nil
		}
	}
	return readPiece(ctx, driver, request, into)
}

func readPiece(ctx context.Context, from pb.BlobsClient, request *pb.PieceRequest, into []byte) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := from.GetPiece(ctx, request)
	if err == nil {
		_, err = io.ReadFull(&transport.ByteReader{Stream: stream}, into)
	}
	return err
}

func (b *Blobs) get(ctx context.Context, blob Blob) (*replica, error) {
	b.mu.Lock()
	r := b.copies[blob.ID]
	if r == nil {
		r = &replica{size: int64(blob.Size), done: make(chan struct{}), arrived: make([]chan struct{}, pieceCount(blob.Size))}
		for i := range r.arrived {
			r.arrived[i] = make(chan struct{})
		}
		b.copies[blob.ID] = r
		b.Account(r.size)
		go func() { // not on the first task's context: others may come to wait for it
			if r.err = b.fetch(blob, r); r.err != nil {
				b.Remove(blob.ID)
			}
			close(r.done)
		}()
	}
	b.mu.Unlock()
	select {
	case <-r.done:
		return r, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Bytes returns a blob, which must not be changed.
func (b *Blobs) Bytes(ctx context.Context, blob Blob) ([]byte, error) {
	r, err := b.get(ctx, blob)
	if err != nil {
		return nil, err
	}
	return r.data, nil
}

// Value returns what decode makes of a blob. Once a decode has succeeded, no other runs.
func (b *Blobs) Value(ctx context.Context, blob Blob, decode func([]byte) (any, error)) (any, error) {
	r, err := b.get(ctx, blob)
	if err != nil {
		return nil, err
	}
	r.decoding.Lock()
	defer r.decoding.Unlock()
	if r.decoded == nil {
		r.decoded, err = decode(r.data)
	}
	return r.decoded, err
}

// Remove forgets this executor's copy.
func (b *Blobs) Remove(id int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.copies[id]; r != nil {
		b.Account(-r.size)
		if delete(b.copies, id); r.size >= largeBlob {
			go runtime.GC() // or the next, in a loop of them, would take new memory while this one lies dead
		}
	}
}

// Close forgets every copy.
func (b *Blobs) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.copies {
		b.Account(-r.size)
	}
	clear(b.copies)
}

// FindPiece implements [pb.BlobsServer].
func (*Blobs) FindPiece(context.Context, *pb.PieceRequest) (*pb.PieceHolder, error) {
	return nil, status.Error(codes.NotFound, "only the driver knows who has a piece")
}

// GetPiece passes on a piece, waiting for it if it is still on its way here.
func (b *Blobs) GetPiece(request *pb.PieceRequest, stream pb.Blobs_GetPieceServer) error {
	b.mu.Lock()
	r, i := b.copies[request.GetBlob()], int(request.GetPiece())
	b.mu.Unlock()
	if r != nil && uint(i) < uint(len(r.arrived)) {
		select {
		case <-r.arrived[i]:
			return transport.SendBytes(stream, pieceOf(r.data, i))
		case <-r.done:
			if r.err == nil {
				return transport.SendBytes(stream, pieceOf(r.data, i))
			}
		case <-stream.Context().Done():
		}
	}
	return status.Error(codes.NotFound, "this executor does not have the piece")
}
