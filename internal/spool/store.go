package spool

import (
	"sync"
	"sync/atomic"

	pb "github.com/iskra-engine/iskra/proto"
)

// Owner is a shuffle, or an RDD with cached partitions.
type Owner struct {
	Kind pb.Stored
	ID   int64
}

// Store holds an executor's runs that outlive their tasks. It is safe for concurrent use.
type Store struct {
	mu   sync.Mutex
	runs map[Owner]map[int64]*Lease
}

// Lease keeps a stored run from being freed while it is read.
type Lease struct {
	*Run
	users   atomic.Int32
	readers atomic.Int32 // the users that Get has added
}

// Release ends one use.
func (l *Lease) Release() {
	l.readers.Add(-1)
	l.drop()
}

func (l *Lease) drop() {
	if l.users.Add(-1) == 0 {
		l.Free()
	}
}

// NewStore returns an empty store.
func NewStore() *Store { return &Store{runs: map[Owner]map[int64]*Lease{}} }

// Put takes over run, in place of any other under the same name. When its memory is needed it moves
// to disk, or is dropped if it is volatile and nobody is reading it; evicted, if set, hears which.
func (s *Store) Put(owner Owner, index int64, run *Run, evicted func(dropped bool)) {
	lease := &Lease{Run: run}
	lease.users.Store(2) // the store's, and this call's
	defer lease.drop()
	run.holding.Keep(func() {
		if run.evict(lease.readers.Load() > 0); evicted != nil {
			evicted(run.lost != nil) // a lost run is recomputed
		}
	})
	s.mu.Lock()
	if s.runs[owner] == nil {
		s.runs[owner] = map[int64]*Lease{}
	}
	old := s.runs[owner][index]
	s.runs[owner][index] = lease
	s.mu.Unlock()
	if old != nil {
		old.drop()
	}
}

// Has reports whether a run is stored.
func (s *Store) Has(owner Owner, index int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[owner][index] != nil
}

// Get leases the runs at the given indexes: all of them, or none and ErrGone.
func (s *Store) Get(owner Owner, indexes ...int64) ([]*Lease, error) {
	leases := make([]*Lease, len(indexes))
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.runs[owner]
	for i, index := range indexes {
		if leases[i] = runs[index]; leases[i] == nil {
			return nil, ErrGone
		}
	}
	for _, l := range leases {
		l.users.Add(1)
		l.readers.Add(1)
	}
	return leases, nil
}

// Remove frees an owner's runs as their readers finish.
func (s *Store) Remove(owner Owner) {
	s.mu.Lock()
	runs := s.runs[owner]
	delete(s.runs, owner)
	s.mu.Unlock()
	for _, l := range runs {
		l.drop()
	}
}

// Close removes everything.
func (s *Store) Close() {
	s.mu.Lock()
	all := s.runs
	s.runs = map[Owner]map[int64]*Lease{}
	s.mu.Unlock()
	for _, runs := range all {
		for _, l := range runs {
			l.drop()
		}
	}
}
