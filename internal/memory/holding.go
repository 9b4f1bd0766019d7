package memory

import (
	"container/list"
	"slices"
)

// Holding is memory lent for one purpose: pages, and a count of bytes that its owner keeps on the
// Go heap. One goroutine fills it. After [Holding.Keep] it is shared, and readers pin it.
type Holding struct {
	manager *Manager
	class   class
	bytes   int64
	pages   [][]byte

	task  *Task // of execution memory
	spill func() error

	group            int // of cached data
	evict            func()
	place            *list.Element
	pins             int
	leaving, evicted bool
}

// Store returns an empty holding of storage memory for a cached block.
// Blocks of one group never evict each other.
func (m *Manager) Store(group int) *Holding { return &Holding{manager: m, class: cached, group: group} }

// Bytes is how much h holds. Only the goroutine that fills h may ask.
func (h *Holding) Bytes() int64 { return h.bytes }

// Grow takes n more bytes if the rules allow. Where they do not, the task's larger holdings
// spill first; false means that the caller should spill instead.
func (h *Holding) Grow(n int64) (bool, error) {
	for !h.take(n, false) {
		if h.task == nil {
			return false, nil
		}
		if spilled, err := h.task.spillLargest(h, h.bytes); !spilled || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Require takes n bytes of execution memory that the task cannot go on without.
func (h *Holding) Require(n int64) error {
	for !h.take(n, false) {
		spilled, err := h.task.spillLargest(h, 0)
		switch {
		case err != nil:
			return err
		case spilled:
		case h.take(n, true):
			return nil
		case h.task.ctx.Err() != nil:
			return h.task.ctx.Err()
		default:
			h.manager.mu.Lock()
			defer h.manager.mu.Unlock()
			return &ExhaustedError{n, h.task.held, h.manager.executionLimit()}
		}
	}
	return nil
}

func (h *Holding) take(n int64, vital bool) bool {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.task != nil && !h.task.makeRoom(n, vital) || h.task == nil && !m.makeStorageRoom(n, h.group) {
		return false
	}
	h.charge(n)
	m.pool.trim(m.free() + PageSize) // free pages are resident too; the next may be about to be used
	return true
}

func (h *Holding) charge(n int64) {
	h.bytes += n
	h.manager.used[h.class] += n
	if t := h.task; t != nil {
		t.held += n
		t.peak = max(t.peak, t.held)
	}
}

// Page turns PageSize bytes that h has just taken into a page with arbitrary contents,
// valid until h is released or evicted.
func (h *Holding) Page() ([]byte, error) {
	h.manager.mu.Lock()
	defer h.manager.mu.Unlock()
	page, err := h.manager.pool.get()
	if err == nil {
		h.pages = append(h.pages, page)
	}
	return page, err
}

// Shrink gives back all pages, and all bytes beyond keep. The holding can be used again.
func (h *Holding) Shrink(keep int64) {
	h.manager.mu.Lock()
	defer h.manager.mu.Unlock()
	h.shrink(keep)
}

func (h *Holding) shrink(keep int64) {
	h.manager.pool.put(h.pages)
	h.pages = nil
	h.charge(min(keep, h.bytes) - h.bytes)
	h.manager.changed.Broadcast()
}

// Release gives everything back for good. Nobody may have h pinned.
func (h *Holding) Release() {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	for h.leaving {
		m.changed.Wait()
	}
	h.release()
	h.leaveTask()
}

func (h *Holding) release() {
	h.unlist()
	h.shrink(0)
}

func (h *Holding) unlist() {
	if h.place != nil {
		h.manager.lru[h.class].Remove(h.place)
		h.place = nil
	}
}

func (h *Holding) leaveTask() {
	if t := h.task; t != nil {
		t.holdings = slices.DeleteFunc(t.holdings, func(other *Holding) bool { return other == h })
	}
}

// OnSpill replaces the function that frees an execution holding for the task's other holdings.
func (h *Holding) OnSpill(spill func() error) { h.spill = spill }

// Keep makes h outlive its task, until it is released or the manager needs the room. Then evict is
// called, on any goroutine and while h is not pinned, to save or forget the contents.
// Execution memory that is kept becomes a guest.
func (h *Holding) Keep(evict func()) {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.task != nil {
		bytes := h.bytes
		h.charge(-bytes)
		h.leaveTask()
		h.task, h.spill, h.class = nil, nil, guest
		h.charge(bytes)
	}
	h.evict = evict
	if h.bytes > 0 {
		h.place = m.lru[h.class].PushBack(h)
	}
	m.changed.Broadcast()
}

// Pin keeps h in memory until Unpin. It reports false, and pins nothing, once h has been evicted.
func (h *Holding) Pin() bool {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	for h.leaving {
		m.changed.Wait()
	}
	if h.evicted {
		return false
	}
	h.pins++
	if h.place != nil {
		m.lru[h.class].MoveToBack(h.place)
	}
	return true
}

// Unpin undoes one successful Pin.
func (h *Holding) Unpin() {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.pins--; h.pins == 0 && m.waiting > 0 {
		m.changed.Broadcast()
	}
}
