// Package block holds what executors keep for later tasks besides shuffle output: cached
// partitions, and blobs (broadcasts, large captures and files) that come from the driver.
package block

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// pieceSize is the unit in which blobs are fetched and passed on.
const pieceSize = 4 << 20

// Blob names bytes that the driver holds.
type Blob struct {
	ID   int64
	Size int
}

func pieceOf(data []byte, i int) []byte { return data[i*pieceSize : min((i+1)*pieceSize, len(data))] }
func pieceCount(size int) int           { return (size + pieceSize - 1) / pieceSize }

// Origin is the driver's store of blobs. It is safe for concurrent use.
type Origin struct {
	pb.UnimplementedBlobsServer
	mu    sync.Mutex
	blobs map[int64]*original
	last  int64
}

type original struct {
	data    []byte
	holders [][]string // of each piece: the executors that have asked for it
}

// NewOrigin returns an empty store.
func NewOrigin() *Origin { return &Origin{blobs: map[int64]*original{}} }

// Add takes over data.
func (o *Origin) Add(data []byte) Blob {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last++
	o.blobs[o.last] = &original{data, make([][]string, pieceCount(len(data)))}
	return Blob{o.last, len(data)}
}

// Remove forgets a blob.
func (o *Origin) Remove(id int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.blobs, id)
}

// Forget stops referring askers to an executor that is gone, whose address may now stay silent.
func (o *Origin) Forget(address string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range o.blobs {
		for i, holders := range b.holders {
			b.holders[i] = slices.DeleteFunc(holders, func(holder string) bool { return holder == address })
		}
	}
}

// Bytes returns a whole blob, which must not be changed.
func (o *Origin) Bytes(id int64) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if b, ok := o.blobs[id]; ok {
		return b.data, nil
	}
	return nil, fmt.Errorf("broadcast %d has been destroyed", id)
}

// find returns the blob that has a piece. The caller must hold the lock.
func (o *Origin) find(request *pb.PieceRequest) (b *original, piece int, _ error) {
	b, piece = o.blobs[request.GetBlob()], int(request.GetPiece())
	if b == nil || uint(piece) >= uint(len(b.holders)) {
		return nil, 0, status.Errorf(codes.NotFound, "broadcast %d has been destroyed", request.GetBlob())
	}
	return b, piece, nil
}

// FindPiece leaves the first executor that asks to the driver, and refers each later one to an earlier
// asker, so that the driver sends a blob about once however many executors there are.
func (o *Origin) FindPiece(_ context.Context, request *pb.PieceRequest) (*pb.PieceHolder, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b, i, err := o.find(request)
	if err != nil {
		return nil, err
	}
	holder := new(pb.PieceHolder)
	if holders := b.holders[i]; len(holders) > 0 {
		holder.Address = holders[rand.IntN(len(holders))]
	}
	b.holders[i] = append(b.holders[i], request.GetAsker())
	return holder, nil
}

// GetPiece implements [pb.BlobsServer].
func (o *Origin) GetPiece(request *pb.PieceRequest, stream pb.Blobs_GetPieceServer) error {
	o.mu.Lock()
	b, i, err := o.find(request)
	o.mu.Unlock()
	if err != nil {
		return err
	}
	return transport.SendBytes(stream, pieceOf(b.data, i))
}
