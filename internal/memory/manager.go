package memory

import (
	"container/list"
	"sync"
	"time"
)

// Manager lends the unified region to running tasks and to storage.
//
// Either side may use what the other leaves free. Execution evicts cached data down to its
// protected share; storage never takes memory from execution. Shuffle output kept in memory is a
// guest: it uses only free space, and is the first to go. Off-heap storage has a region of its own.
//
// What cannot be refused or evicted (broadcasts, indexes, and user code beyond its region) is made
// up for by lending that much less, out of storage's share first.
type Manager struct {
	regions Regions

	mu      sync.Mutex
	changed sync.Cond // see wake
	pool    pool
	used    [classes]int64
	lru     [classes]list.List // of kept *Holding, least recently used first
	idle    *time.Timer        // gives free pages back

	anchored    int64 // bytes that are being read in place
	spent       int64 // bytes of guests that have been read
	spendings   int64 // how many guests have ever been
	fixed, user int64

	running map[*Task]bool
	sharing int // tasks that hold or ask for execution memory
	active  int // those, and tasks that fill storage: all that may yet free something
	asleep  int // tasks that have found nothing to do but wait, since the last change
	needy   int // tasks that wait for memory which they cannot do without
	leaving int // evictions under way
}

// A class is a use of memory.
type class int

const (
	execution class = iota
	cached
	guest
	offHeap
	classes
)

// idleAfter is how long free pages stay resident while no task runs.
const idleAfter = 3 * time.Second

// NewManager returns a manager with nothing lent.
func NewManager(regions Regions) *Manager {
	m := &Manager{regions: regions, running: map[*Task]bool{}}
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
	Execution, Cached, Shuffle, OffHeap int64
	Fixed                               int64 // see [Manager.Account]
	User                                int64 // as [Manager.Govern] last measured it
	Mapped                              int64 // resident pages outside the Go heap, lent or free
}

// Usage reports what is lent now.
func (m *Manager) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Usage{m.used[execution], m.used[cached], m.used[guest], m.used[offHeap], m.fixed, m.user, m.pool.resident()}
}

// Account adds n bytes, which may be negative, to what the engine keeps on the Go heap and cannot
// evict. It never blocks: the next request makes the room.
func (m *Manager) Account(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fixed += n
	m.wake()
}

// giveWay records how much user code holds, and evicts until the engine fits in what that leaves.
func (m *Manager) giveWay(user int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.user = user
	for m.free() < 0 && m.evictForExecution() {
	}
	m.pool.trim(m.free())
}

// Trim gives all free pages back to the system.
func (m *Manager) Trim() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pool.release(0)
}

func (m *Manager) trimWhenIdle() {
	switch {
	case len(m.running) > 0 || len(m.pool.warm) == 0:
	case m.idle != nil:
		m.idle.Reset(idleAfter)
	default:
		m.idle = time.AfterFunc(idleAfter, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			if len(m.running) == 0 {
				m.pool.release(0)
			}
		})
	}
}

// wake makes all that wait look again.
func (m *Manager) wake() {
	m.asleep = 0
	m.changed.Broadcast()
}

// ceded is the part of the unified region that is not lent. Enough stays that spills are not tiny.
func (m *Manager) ceded() int64 {
	return min(m.fixed+max(m.user-m.regions.User, 0), m.regions.Unified*3/4)
}

func (m *Manager) unlent() int64 {
	return m.regions.Unified - m.used[execution] - m.used[cached] - m.used[guest]
}

func (m *Manager) free() int64 { return m.unlent() - m.ceded() }

// protected is the cached data that execution cannot evict.
func (m *Manager) protected() int64 { return max(m.regions.Storage-m.ceded(), 0) }

// borrowing reports whether storage holds memory that execution may claim.
func (m *Manager) borrowing() bool { return m.used[cached] > m.protected() }

// executionLimit is the most that all tasks together could have after evicting what they may.
func (m *Manager) executionLimit() int64 {
	return m.regions.Unified - m.ceded() - min(m.used[cached], m.protected())
}

// evictOne moves the oldest holding of a class that may go out of memory, releasing the lock meanwhile.
func (m *Manager) evictOne(c class, may func(*Holding) bool) bool {
	for e := m.lru[c].Front(); e != nil; e = e.Next() {
		if h := e.Value.(*Holding); h.anchors == 0 && may(h) {
			m.evict(h)
			return true
		}
	}
	return false
}

func anyHolding(*Holding) bool { return true }

// awaitEviction waits for a change if an eviction is under way.
func (m *Manager) awaitEviction() bool {
	if m.leaving == 0 {
		return false
	}
	m.changed.Wait()
	return true
}

// evictForExecution reports whether looking again can help.
func (m *Manager) evictForExecution() bool {
	// What is already leaving may be all that storage owes.
	return m.evictOne(guest, anyHolding) || m.awaitEviction() || m.borrowing() && m.evictOne(cached, anyHolding)
}

func (m *Manager) evict(h *Holding) {
	h.unlist()
	h.leaving = true
	m.leaving++
	for h.pins > 0 {
		m.changed.Wait()
	}
	m.mu.Unlock()
	h.evict()
	m.mu.Lock()
	m.leaving--
	h.leaving, h.evicted = false, true
	h.release()
}

// makeStorageRoom frees n bytes for a block, evicting only if that can succeed.
// Blocks of its own group stay, or a scan of a large RDD would evict what it is about to read.
func (m *Manager) makeStorageRoom(n int64, block *Holding) bool {
	other := func(h *Holding) bool { return h.group != block.group }
	for {
		free, guests := m.free(), m.used[guest]
		if block.class == offHeap {
			free, guests = m.regions.OffHeap-m.used[offHeap], 0
		} else if m.needy > 0 && m.used[cached]+n > m.protected() {
			return false
		}
		if free >= n {
			return true
		}
		if m.awaitEviction() {
			continue
		}
		free += guests
		for e := m.lru[block.class].Front(); e != nil && free < n; e = e.Next() {
			if h := e.Value.(*Holding); h.anchors == 0 && other(h) {
				free += h.bytes
			}
		}
		if evicted := free >= n && (guests > 0 && m.evictOne(guest, anyHolding) || m.evictOne(block.class, other)); !evicted {
			return false
		}
	}
}
