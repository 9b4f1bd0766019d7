package memory

import (
	"context"
	"fmt"

	"github.com/docker/go-units"
)

// Task is one running task's share of execution memory. Only the task's goroutine uses it.
type Task struct {
	manager  *Manager
	ctx      context.Context
	held     int64
	peak     int64
	counted  bool // among the manager's tasks
	holdings []*Holding
}

// NewTask opens a share; cancelling ctx ends any wait for memory. The caller must Close it.
func (m *Manager) NewTask(ctx context.Context) *Task { return &Task{manager: m, ctx: ctx} }

// Hold returns an empty holding of execution memory. spill, if not nil, is called on the task's
// goroutine when another of its holdings needs room, and should release this one.
func (t *Task) Hold(spill func() error) *Holding {
	h := &Holding{manager: t.manager, class: execution, task: t, spill: spill}
	t.holdings = append(t.holdings, h)
	return h
}

// Peak is the most that the task has held.
func (t *Task) Peak() int64 { return t.peak }

// Close takes back whatever the task still holds, and returns how much that was.
func (t *Task) Close() (leaked int64) {
	m := t.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	leaked = t.held
	for _, h := range t.holdings {
		h.release()
	}
	t.holdings = nil
	if t.counted {
		t.counted = false
		m.tasks--
		m.changed.Broadcast()
	}
	return leaked
}

// makeRoom reports whether the task may take n more bytes now. With N tasks, each may have 1/N
// of the execution pool and waits for 1/2N. A task that cannot go on without the memory (vital)
// may pass its share, and waits as long as another task can still free some.
func (t *Task) makeRoom(n int64, vital bool) bool {
	m := t.manager
	if !t.counted {
		t.counted = true
		m.tasks++
		m.changed.Broadcast() // the share that others wait for has shrunk
	}
	aboveProtected := func(*Holding) bool { return m.used[cached] > m.regions.Storage }
	for t.ctx.Err() == nil {
		share := m.executionLimit()
		if !vital {
			share /= int64(m.tasks)
		}
		switch {
		case t.held+n > share:
			return false
		case m.free() >= n:
			return true
		case m.evictOne(aboveProtected):
		case !vital && t.held+n > (m.regions.Unified-m.used[cached])/int64(2*m.tasks):
			return false
		case m.waiting+1 >= m.tasks: // nobody is left to free anything
			return false
		default:
			t.wait()
		}
	}
	return false
}

func (t *Task) wait() {
	m := t.manager
	defer context.AfterFunc(t.ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.changed.Broadcast()
	})()
	m.waiting++
	m.changed.Wait()
	m.waiting--
}

// spillLargest spills the task's largest holding other than except, if it has over floor bytes.
func (t *Task) spillLargest(except *Holding, floor int64) (spilled bool, err error) {
	var largest *Holding
	for _, h := range t.holdings {
		if h != except && h.spill != nil && h.bytes > floor {
			largest, floor = h, h.bytes
		}
	}
	if largest == nil {
		return false, nil
	}
	err = largest.spill()
	return largest.bytes < floor, err
}

// ExhaustedError says that a task needs more memory at once than it can ever get.
type ExhaustedError struct {
	Need, Held, Limit int64
}

func (e *ExhaustedError) Error() string {
	return fmt.Sprintf("out of execution memory: the task needs %s on top of the %s it holds, and all tasks share %s; "+
		"raise spark.executor.memory (spark.driver.memory in local mode) or run fewer tasks at once",
		units.BytesSize(float64(e.Need)), units.BytesSize(float64(e.Held)), units.BytesSize(float64(e.Limit)))
}
