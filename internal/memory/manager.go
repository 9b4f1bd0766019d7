package memory

import (
	"container/list"
	"sync"
)

// Manager lends the unified region to running tasks and to storage.
//
// Either side may use what the other leaves free. Execution evicts cached data down to its
// protected share; storage never takes memory from execution. Shuffle output kept in memory is a
// guest: it uses only free space, and is the first to go.
type Manager struct {
	regions Regions

	mu      sync.Mutex
	changed sync.Cond // memory was freed, a task came or went, or an eviction ended
	pool    pool
	used    [classes]int64
	lru     [classes]list.List // of kept *Holding, least recently used first
	tasks   int                // holding or asking for execution memory
	waiting int                // tasks blocked in a request
	leaving int                // evictions under way
}

// A class is a use of the unified region.
type class int

const (
	execution class = iota
	cached
	guest
	classes
)

// NewManager returns a manager with nothing lent.
func NewManager(regions Regions) *Manager {
	m := &Manager{regions: regions}
	m.changed.L = &m.mu
	return m
}

// managers holds the process's managers. Memory belongs to the process, not to an App.
var managers sync.Map // Regions to *Manager

// Shared returns the manager that all Apps of this process with the same regions share.
func Shared(regions Regions) *Manager {
	m, _ := managers.LoadOrStore(regions, NewManager(regions))
	return m.(*Manager)
}

// Regions returns the division that m enforces.
func (m *Manager) Regions() Regions { return m.regions }

// Usage is a reading of a Manager, in bytes.
type Usage struct {
	Execution, Cached, Shuffle int64
	Mapped                     int64 // resident pages outside the Go heap, lent or free
}

// Usage reports what is lent now.
func (m *Manager) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Usage{m.used[execution], m.used[cached], m.used[guest], m.pool.resident()}
}

// Trim gives all free pages back to the system.
func (m *Manager) Trim() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pool.trim(0)
}

func (m *Manager) free() int64 {
	return m.regions.Unified - m.used[execution] - m.used[cached] - m.used[guest]
}

// executionLimit is the most that all tasks together could have after evicting what they may.
func (m *Manager) executionLimit() int64 {
	return m.regions.Unified - min(m.used[cached], m.regions.Storage)
}

// evictOne moves one kept holding out of memory, releasing the lock meanwhile, or waits for an
// eviction that is under way. It reports whether trying again can help.
func (m *Manager) evictOne(mayEvictCached func(*Holding) bool) bool {
	for _, c := range []class{guest, cached} {
		for e := m.lru[c].Front(); e != nil; e = e.Next() {
			if h := e.Value.(*Holding); h.pins == 0 && (c == guest || mayEvictCached(h)) {
				m.evict(h)
				return true
			}
		}
	}
	if m.leaving > 0 {
		m.changed.Wait()
		return true
	}
	return false
}

func (m *Manager) evict(h *Holding) {
	h.unlist()
	h.leaving = true
	m.leaving++
	m.mu.Unlock()
	h.evict()
	m.mu.Lock()
	m.leaving--
	h.leaving, h.evicted = false, true
	h.release()
}

// evictable sums the cached bytes that may make room for a block of group.
func (m *Manager) evictable(group int) (total int64) {
	for e := m.lru[cached].Front(); e != nil; e = e.Next() {
		if h := e.Value.(*Holding); h.pins == 0 && h.group != group {
			total += h.bytes
		}
	}
	return total
}

// makeStorageRoom frees n bytes for a cached block, evicting only if that can succeed.
// Blocks of its own group stay, or a scan of a large RDD would evict what it is about to read.
func (m *Manager) makeStorageRoom(n int64, group int) bool {
	for m.free() < n {
		if m.leaving == 0 && m.free()+m.used[guest]+m.evictable(group) < n ||
			!m.evictOne(func(h *Holding) bool { return h.group != group }) {
			return false
		}
	}
	return true
}
