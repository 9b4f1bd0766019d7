// Package shuffle moves stored runs from the executors that wrote them to the tasks that read them.
//
// A map task's output is one run, in which each reducer owns a range of buckets. A [Reader] opens one
// stream to each executor that holds any, however many map outputs that is. The streams fill in
// parallel, but the reader yields bucket by bucket and within a bucket in map order, so what a task
// sees does not depend on timing or placement.
package shuffle

import (
	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// A place is where some blocks come in the order of reading.
type place struct {
	bucket int
	run    int // an index into the request
}

// A scan visits a range of buckets of this executor's runs, in the order of places.
type scan struct {
	leases []*spool.Lease
	live   []runCursor // those with more to read
	bucket int
	at     int // in live
}

type runCursor struct {
	spool.Cursor
	run int
}

func newScan(store *spool.Store, request *pb.FetchRequest) (*scan, error) {
	runs := request.GetRuns()
	leases, err := store.Get(spool.Owner{Kind: runs.GetKind(), ID: runs.GetOwner()}, runs.GetIndexes()...)
	if err != nil {
		return nil, err
	}
	s := &scan{leases: leases, bucket: int(request.GetFirstBucket())}
	for i, l := range leases {
		if request.Digest != nil && l.Digest != request.GetDigest() {
			s.close()
			return nil, spool.ErrGone
		}
		if c := l.Cursor(s.bucket, s.bucket+int(request.GetBuckets())); !c.Done() {
			s.live = append(s.live, runCursor{c, i})
		}
	}
	return s, nil
}

// next returns the cursor to read from, or nil at the end.
func (s *scan) next() (*runCursor, place) {
	for len(s.live) > 0 {
		for ; s.at < len(s.live); s.at++ {
			if c := &s.live[s.at]; !c.Done() && c.Bucket() == s.bucket {
				return c, place{s.bucket, c.run}
			}
		}
		live, least := s.live[:0], int(^uint(0)>>1)
		for _, c := range s.live {
			if !c.Done() {
				live, least = append(live, c), min(least, c.Bucket())
			}
		}
		s.live, s.bucket, s.at = live, least, 0
	}
	return nil, place{}
}

func (s *scan) close() {
	for _, l := range s.leases {
		l.Release()
	}
}
