package shuffle

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/spool"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// FetchError says that a task's input could not be read where it was said to be.
// The input is at fault, not the task.
type FetchError struct {
	Owner    spool.Owner
	Executor string // empty when no location was given
	Err      error
}

func (e *FetchError) Error() string {
	what := fmt.Sprintf("shuffle %d", e.Owner.ID)
	if e.Owner.Kind == pb.Stored_STORED_CACHE {
		what = fmt.Sprintf("a cached partition of RDD %d", e.Owner.ID)
	}
	if e.Executor != "" {
		what += " from executor " + e.Executor
	}
	return fmt.Sprintf("read %s: %v", what, e.Err)
}

func (e *FetchError) Unwrap() error { return e.Err }

// Fetcher opens readers for one executor's tasks.
type Fetcher struct {
	Self  string
	Store *spool.Store
	Peers *transport.Peers // nil in local mode, where there are none
	// Patience is how long a peer may keep a reader waiting.
	Patience time.Duration

	abandoned sync.Map // by executor
}

// Abandon fails the reads from an executor that is lost, now and from now on. If it is only frozen, they would wait.
func (f *Fetcher) Abandon(peer *pb.Peer) {
	f.abandoned.Store(peer.GetExecutor(), true)
	f.Peers.Drop(peer.GetAddress())
}

// Reader yields a range of buckets of some runs. The caller must Close it.
type Reader struct {
	// Bytes and Records count what has been read.
	Bytes, Records int64
	// RemoteBytes is the part of Bytes that other executors held. The blocks count reads, each of one run.
	RemoteBytes, LocalBlocks, RemoteBlocks int64

	decoder *codec.Reader
	first   int
	heads   heads
	opened  []source
	buffer  []byte
	blocks  spool.Blocks
	from    *pb.Holder // of blocks
	remote  bool
}

// A head is a source with its next place.
type head struct {
	source
	holder           *pb.Holder
	bucket, position int
}

// Open starts reading buckets first to first+count of the holders' runs.
func (f *Fetcher) Open(ctx context.Context, records codec.Records, holders []*pb.Holder, first, count int) (_ *Reader, err error) {
	r := &Reader{decoder: codec.NewReader(records), first: first}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	for _, holder := range holders {
		s, err := f.open(ctx, holder.GetPeer(), &pb.FetchRequest{Runs: holder.GetRuns(), FirstBucket: int64(first), Buckets: int64(count), Digest: holder.Digest})
		if err != nil {
			return nil, blame(holder, err)
		}
		r.opened = append(r.opened, s)
	}
	for i, s := range r.opened { // only now wait, with every request under way
		h := &head{source: s, holder: holders[i]}
		if more, err := h.step(); err != nil {
			return nil, err
		} else if more {
			r.heads = append(r.heads, h)
		}
	}
	heap.Init(&r.heads)
	return r, nil
}

func (f *Fetcher) open(ctx context.Context, peer *pb.Peer, request *pb.FetchRequest) (source, error) {
	if peer.GetExecutor() != f.Self {
		return f.openRemote(ctx, peer, request)
	}
	s, err := newScan(f.Store, request)
	return &localSource{scan: s}, err
}

func blame(holder *pb.Holder, err error) error {
	return &FetchError{spool.Owner{Kind: holder.GetRuns().GetKind(), ID: holder.GetRuns().GetOwner()}, holder.GetPeer().GetExecutor(), err}
}

func (h *head) step() (more bool, err error) {
	at, more, err := h.advance()
	if err != nil {
		return false, blame(h.holder, err)
	}
	if more {
		h.bucket, h.position = at.bucket, int(h.holder.GetPositions()[at.run])
	}
	return more, nil
}

// Next returns the next batch of the given bucket, counted from the first, or an empty one at the
// bucket's end. Buckets must be read whole and in order. The batch lasts until the next call.
func (r *Reader) Next(bucket int) (codec.Batch, error) {
	if len(r.blocks.Data) == 0 {
		if len(r.heads) == 0 || r.heads[0].bucket != r.first+bucket {
			return codec.Batch{}, nil
		}
		if err := r.load(); err != nil {
			return codec.Batch{}, err
		}
	}
	b, err := r.blocks.Next(r.decoder)
	if errors.Is(err, spool.ErrCorrupt) {
		err = blame(r.from, err)
	}
	if r.Records, r.Bytes = r.Records+int64(b.Len), r.Bytes+r.blocks.LastSize; r.remote {
		r.RemoteBytes += r.blocks.LastSize
	}
	return b, err
}

func (r *Reader) load() (err error) {
	h := r.heads[0]
	if r.blocks, err = h.read(&r.buffer); err != nil {
		return blame(h.holder, err)
	}
	r.from = h.holder
	if _, r.remote = h.source.(*remoteSource); r.remote {
		r.RemoteBlocks++
	} else {
		r.LocalBlocks++
	}
	more, err := h.step()
	if more {
		heap.Fix(&r.heads, 0)
	} else {
		heap.Pop(&r.heads)
	}
	return err
}

// Waited returns how long r has waited for other executors. It comes before Close.
func (r *Reader) Waited() (total time.Duration) {
	for _, s := range r.opened {
		if remote, ok := s.(*remoteSource); ok {
			total += remote.watched.waited
		}
	}
	return total
}

// Close ends the streams.
func (r *Reader) Close() {
	for _, s := range r.opened {
		s.close()
	}
	r.opened = nil
}

type heads []*head

func (h heads) Len() int      { return len(h) }
func (h heads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *heads) Push(x any)   { *h = append(*h, x.(*head)) }

func (h heads) Less(i, j int) bool {
	return h[i].bucket < h[j].bucket || h[i].bucket == h[j].bucket && h[i].position < h[j].position
}

func (h *heads) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
