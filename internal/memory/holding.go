package memory

import (
	"container/list"
	"context"
	"slices"
)

// Holding is memory lent for one purpose: pages, and a count of bytes that its owner keeps on the
// Go heap. One goroutine fills it. After [Holding.Keep] it is shared, and readers pin it.
type Holding struct {
	manager *Manager
	class   class
	bytes   int64
	pages   [][]byte

	task  *Task // until it is kept
	spill func() error

	group            int // of cached data
	evict            func()
	place            *list.Element
	pins, anchors    int
	leaving, evicted bool
	spent            int64 // the manager's count of spendings, from when all of it has been read
}

// Bytes is how much h holds. Only the goroutine that fills h may ask.
func (h *Holding) Bytes() int64 { return h.bytes }

// Manager returns the lender.
func (h *Holding) Manager() *Manager { return h.manager }

// Grow takes n more bytes if the rules allow. Where they do not, the task's larger holdings
// spill first; false means that the caller should spill instead.
func (h *Holding) Grow(n int64) (bool, error) {
	if h.class != execution {
		return h.take(n, func(n int64) bool { return h.manager.makeStorageRoom(n, h) }), nil
	}
	for !h.take(n, h.task.makeRoom) {
		if spilled, err := h.task.spillLargest(execution, h, h.bytes); !spilled || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Require takes n bytes of execution memory that the task cannot go on without.
func (h *Holding) Require(n int64) error {
	t, m := h.task, h.manager
	for !h.take(n, t.makeRoom) {
		spilled, err := t.spillLargest(execution, h, 0)
		if !spilled && err == nil {
			spilled, err = t.spillBorrowed(n)
		}
		switch {
		case err != nil:
			return err
		case spilled:
			continue
		case h.take(n, t.insist):
			return nil
		case t.ctx.Err() != nil:
			return context.Cause(t.ctx)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		return &ExhaustedError{n, t.held, m.executionLimit(), m.regions.Setting}
	}
	return nil
}

func (h *Holding) take(n int64, makeRoom func(int64) bool) bool {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.task.enter(h.class); !makeRoom(n) {
		return false
	}
	h.charge(n)
	m.pool.trim(m.free()) // free pages are resident too
	return true
}

func (h *Holding) charge(n int64) {
	h.bytes += n
	h.manager.used[h.class] += n
	if t := h.task; h.class == execution {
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
	h.manager.wake()
	h.manager.trimWhenIdle()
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
	if h.spent > 0 {
		h.manager.spent, h.spent = h.manager.spent-h.bytes, 0
	}
}

func (h *Holding) leaveTask() {
	if t := h.task; t != nil {
		t.holdings = slices.DeleteFunc(t.holdings, func(other *Holding) bool { return other == h })
	}
}

// OnSpill replaces the function that frees h for the task's other holdings.
func (h *Holding) OnSpill(spill func() error) { h.spill = spill }

// Keep makes h outlive its task, until it is released or the manager needs the room. Then evict is
// called, on any goroutine and while h is not pinned, to save or forget the contents.
// Execution memory that is kept becomes a guest.
func (h *Holding) Keep(evict func()) {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.class == execution {
		bytes := h.bytes
		h.charge(-bytes)
		h.class = guest
		h.charge(bytes)
	}
	// What has been spent only during this task may be about to be freed, as its stage ends.
	before := h.task.spendings
	stale := func(h *Holding) bool { return h.spent > 0 && h.spent <= before }
	h.leaveTask()
	h.task, h.spill, h.evict = nil, nil, evict
	if h.bytes > 0 {
		h.place = m.lru[h.class].PushBack(h)
	}
	for m.spent > m.regions.Spent && m.evictOne(guest, stale) {
	}
	m.wake()
}

// Spend says that all of h has been read. If it is a guest, it now stays only within [Regions.Spent].
func (h *Holding) Spend() {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.class == guest && h.place != nil && h.spent == 0 {
		m.spendings++
		m.spent, h.spent = m.spent+h.bytes, m.spendings
	}
}

// Pin keeps h in memory for a moment, until Unpin: an eviction waits for it, so the caller must not
// ask for memory meanwhile. It reports false, and pins nothing, once h has been evicted.
func (h *Holding) Pin() bool {
	h.manager.mu.Lock()
	defer h.manager.mu.Unlock()
	if !h.touch() {
		return false
	}
	h.pins++
	return true
}

// Unpin undoes one successful Pin.
func (h *Holding) Unpin() {
	h.manager.mu.Lock()
	defer h.manager.mu.Unlock()
	if h.pins--; h.pins == 0 && h.leaving {
		h.manager.wake()
	}
}

// Anchor keeps a kept holding in memory for any length of time, until Unanchor. It reports false
// once h has been evicted, and also where that would shield more than storage's protected share.
func (h *Holding) Anchor() bool {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if !h.touch() {
		return false
	}
	if h.anchors == 0 && h.class != offHeap {
		if h.class == guest || m.anchored+h.bytes > m.protected() {
			return false
		}
		m.anchored += h.bytes
	}
	h.anchors++
	return true
}

// Unanchor undoes one successful Anchor.
func (h *Holding) Unanchor() {
	m := h.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.anchors--; h.anchors == 0 && h.class != offHeap {
		m.anchored -= h.bytes
		m.wake()
	}
}

// touch marks h as just used, and reports whether it is still in memory.
func (h *Holding) touch() bool {
	for h.leaving {
		h.manager.changed.Wait()
	}
	if h.place != nil {
		h.manager.lru[h.class].MoveToBack(h.place)
	}
	return !h.evicted
}
