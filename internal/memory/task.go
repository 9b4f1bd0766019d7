package memory

import (
	"context"
	"fmt"

	"github.com/docker/go-units"
)

// Task is one running task's share of memory. Only the task's goroutine uses it.
type Task struct {
	manager         *Manager
	ctx             context.Context
	owner           Owner
	held, peak      int64 // of execution memory
	spendings       int64 // the manager's, when it began
	sharing, active bool  // counted in the manager's fields of these names
	holdings        []*Holding
}

// Owner is the running task, for when the process runs out of memory. Any goroutine may call it.
type Owner interface {
	fmt.Stringer
	// Abort makes the task fail with err.
	Abort(err error)
}

// NewTask opens a share; cancelling ctx ends any wait for memory. The caller must Close it.
func (m *Manager) NewTask(ctx context.Context, owner Owner) *Task {
	t := &Task{manager: m, ctx: ctx, owner: owner}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running[t], t.spendings = true, m.spendings
	return t
}

// Hold returns an empty holding of execution memory. spill, if not nil, is called on the task's
// goroutine when another of its holdings needs room, and should release this one.
func (t *Task) Hold(spill func() error) *Holding { return t.hold(execution, 0, spill) }

// Store returns an empty holding of storage memory for a cached block that the task fills.
// Blocks of one group never evict each other.
func (t *Task) Store(group int) *Holding { return t.hold(cached, group, nil) }

// StoreOffHeap is Store in the off-heap region.
func (t *Task) StoreOffHeap(group int) *Holding { return t.hold(offHeap, group, nil) }

func (t *Task) hold(c class, group int, spill func() error) *Holding {
	h := &Holding{manager: t.manager, class: c, group: group, task: t, spill: spill}
	t.holdings = append(t.holdings, h)
	return h
}

// Peak is the most execution memory that the task has held.
func (t *Task) Peak() int64 { return t.peak }

// Close takes back whatever the task still holds, and returns how much that was.
func (t *Task) Close() (leaked int64) {
	m := t.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range t.holdings {
		leaked += h.bytes
		h.release()
	}
	if t.sharing {
		m.sharing--
	}
	if t.active {
		m.active--
		m.wake()
	}
	t.holdings, t.sharing, t.active = nil, false, false
	delete(m.running, t)
	m.trimWhenIdle()
	return leaked
}

// enter counts the task among those that use a class of memory.
func (t *Task) enter(c class) {
	m := t.manager
	if !t.active {
		t.active = true
		m.active++
	}
	if !t.sharing && c == execution {
		t.sharing = true
		m.sharing++
		m.wake() // the share that others wait for has shrunk
	}
}

// makeRoom reports whether the task may take n more bytes now. With N tasks, each may have 1/N
// of the execution pool, and waits for 1/2N.
func (t *Task) makeRoom(n int64) bool {
	m := t.manager
	for t.ctx.Err() == nil {
		switch {
		case t.held+n > m.executionLimit()/int64(m.sharing):
			return false
		case m.free() >= n:
			return true
		case m.evictForExecution():
		case m.needy > 0 || t.held+n > (m.free()+m.used[execution])/int64(2*m.sharing) || !t.wait():
			return false
		}
	}
	return false
}

// insist is makeRoom for a task that has spilled all that it can. It may pass its share, and waits
// as long as another task can still free some memory.
func (t *Task) insist(n int64) bool {
	m := t.manager
	m.needy++
	defer func() { m.needy-- }()
	m.wake() // tasks that can do without stop waiting, and spill
	for t.ctx.Err() == nil {
		switch {
		case t.held+n > m.regions.Unified:
			return false
		case m.free() >= n:
			return true
		case m.evictForExecution():
		case m.unlent() >= n: // out of what has been ceded: the engine gives way, but does not stop
			return true
		case !t.wait():
			return false
		}
	}
	return false
}

// wait waits for a change, unless every other task is waiting for one too.
func (t *Task) wait() bool {
	m := t.manager
	if m.asleep+1 >= m.active {
		return false
	}
	defer context.AfterFunc(t.ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.wake()
	})()
	m.asleep++
	m.changed.Wait()
	return true
}

// spillLargest spills the task's largest holding of a class, other than except, if it has over floor bytes.
func (t *Task) spillLargest(c class, except *Holding, floor int64) (spilled bool, err error) {
	var largest *Holding
	for _, h := range t.holdings {
		if h != except && h.class == c && h.spill != nil && h.bytes > floor {
			largest, floor = h, h.bytes
		}
	}
	if largest == nil {
		return false, nil
	}
	err = largest.spill()
	return largest.bytes < floor, err
}

// spillBorrowed gives up a block that the task is filling, if n bytes cannot be had otherwise.
func (t *Task) spillBorrowed(n int64) (spilled bool, err error) {
	m := t.manager
	m.mu.Lock()
	for m.free() < n && t.held+n <= m.regions.Unified && m.evictForExecution() {
	}
	owed := m.free() < n && m.borrowing()
	m.mu.Unlock()
	if !owed {
		return false, nil
	}
	return t.spillLargest(cached, nil, 0)
}

// ExhaustedError says that a task needs more memory at once than it can get.
type ExhaustedError struct {
	Need, Held, Limit int64
	Setting           string // that sizes the process
}

func (e *ExhaustedError) Error() string {
	return fmt.Sprintf("out of execution memory: the task needs %s on top of the %s it holds, and all tasks share %s; "+
		"look for a very large record or group in this stage, raise %s, or run fewer tasks at once", size(e.Need), size(e.Held), size(e.Limit), e.Setting)
}

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }
