package memory

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/internal/conf"
)

const unit = PageSize

func managerOf(unified, storage int64) *Manager {
	return NewManager(Regions{Unified: unified * unit, Storage: storage * unit, OffHeap: 8 * unit, User: 4 * unit})
}

func open(t *testing.T, m *Manager) *Task {
	task := m.NewTask(t.Context(), nil)
	t.Cleanup(func() { task.Close() })
	return task
}

// growAll returns how many units h gets before it is refused.
func growAll(h *Holding) (units int64) {
	for granted, _ := h.Grow(unit); granted; granted, _ = h.Grow(unit) {
		units++
	}
	return units
}

// cache keeps a block of each size in a group, and notes evictions as "group.index".
func cache(t *testing.T, m *Manager, evicted *[]string, group int, sizes ...int64) (blocks []*Holding) {
	t.Helper()
	task := m.NewTask(t.Context(), nil)
	defer task.Close()
	for i, size := range sizes {
		h := task.Store(group)
		if granted, _ := h.Grow(size * unit); granted {
			h.Keep(func() { *evicted = append(*evicted, fmt.Sprint(group, ".", i)) })
			blocks = append(blocks, h)
		}
	}
	return blocks
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func awaitAsleep(t *testing.T, m *Manager) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		m.mu.Lock()
		asleep := m.asleep
		m.mu.Unlock()
		if asleep > 0 {
			return
		}
	}
	t.Fatal("no task is waiting")
}

func TestRegions(t *testing.T) {
	for _, c := range []struct {
		settings map[string]string
		want     string // container, reserved, user, unified, storage and off-heap, in MiB
	}{
		{map[string]string{"spark.executor.memory": "4g"}, "4505 300 1518 2277 1138 0"},
		{map[string]string{}, "1408 300 289 434 217 0"},
		{map[string]string{"spark.master": "local-cluster[2,1,64]", "spark.executor.memoryOverhead": "16"}, "80 21 17 25 12 0"},
		{map[string]string{"spark.memory.offHeap.size": "1g"}, "2432 300 289 434 217 1024"},
		{map[string]string{"spark.memory.offHeap.size": "1g", "spark.memory.offHeap.enabled": "false"}, "1408 300 289 434 217 0"},
	} {
		s, _, err := conf.Parse(c.settings)
		if err != nil {
			t.Fatal(err)
		}
		r := ExecutorRegions(s)
		equal(t, fmt.Sprint(c.settings), fmt.Sprint(r.Container>>20, r.Reserved>>20, r.User>>20, r.Unified>>20, r.Storage>>20, r.OffHeap>>20), c.want)
	}
}

func TestExecutionEvictsStorageDownToItsShare(t *testing.T) {
	m, evicted := managerOf(16, 8), []string{}
	blocks := cache(t, m, &evicted, 1, 4, 4, 4, 4)
	equal(t, "blocks in borrowed memory", len(blocks), 4)
	blocks[0].Pin()
	blocks[0].Unpin()
	equal(t, "execution", growAll(open(t, m).Hold(nil)), 8)
	equal(t, "evicted", evicted, []string{"1.1", "1.2"})
}

func TestStorageNeverEvictsExecutionOrItsOwnGroup(t *testing.T) {
	m, evicted := managerOf(16, 8), []string{}
	if err := open(t, m).Hold(nil).Require(12 * unit); err != nil {
		t.Fatal(err)
	}
	equal(t, "blocks of one group", len(cache(t, m, &evicted, 1, 2, 2, 2)), 2)
	equal(t, "blocks that cannot fit", len(cache(t, m, &evicted, 2, 5)), 0)
	equal(t, "evicted in vain", evicted, nil)
	equal(t, "blocks of another group", len(cache(t, m, &evicted, 2, 2)), 1)
	equal(t, "evicted", evicted, []string{"1.0"})
}

func TestTasksGetBetweenHalfAShareAndAShare(t *testing.T) {
	m := managerOf(16, 8)
	first := open(t, m).Hold(nil)
	equal(t, "a task alone", growAll(first), 16)
	second, got := open(t, m).Hold(nil), make(chan int64)
	go func() { got <- growAll(second) }()
	awaitAsleep(t, m)
	first.Shrink(12 * unit)
	equal(t, "a second task, which waits for a quarter", <-got, 4)
	first.Shrink(0)
	equal(t, "the first again", growAll(first), 8)
}

func TestBlockBeingFilledYieldsToATaskInNeed(t *testing.T) {
	m := managerOf(16, 8)
	filling := open(t, m).Store(1)
	if granted, _ := filling.Grow(15 * unit); !granted {
		t.Fatal("storage cannot borrow")
	}
	needy, done := open(t, m).Hold(nil), make(chan error)
	go func() { done <- needy.Require(2 * unit) }()
	for waiting := false; !waiting; time.Sleep(time.Millisecond) {
		m.mu.Lock()
		waiting = m.needy > 0
		m.mu.Unlock()
	}
	equal(t, "growth of the block meanwhile", growAll(filling), 0)
	filling.Release()
	equal(t, "the task's request", <-done, nil)
}

func TestCancellationEndsAWait(t *testing.T) {
	m := managerOf(16, 8)
	growAll(open(t, m).Hold(nil))
	ctx, cancel := context.WithCancel(t.Context())
	task, done := m.NewTask(ctx, nil), make(chan error)
	defer task.Close()
	go func() { done <- task.Hold(nil).Require(unit) }()
	awaitAsleep(t, m)
	cancel()
	equal(t, "the request", <-done, context.Canceled)
}

func TestEngineLendsLessWhileUserCodeOverruns(t *testing.T) {
	m, evicted := managerOf(16, 8), []string{}
	cache(t, m, &evicted, 1, 4, 4, 4, 4)
	m.giveWay(m.regions.User)
	equal(t, "evicted while user code fits", evicted, nil)
	m.Account(2 * unit)
	m.giveWay(m.regions.User + 4*unit)
	equal(t, "evicted", evicted, []string{"1.0", "1.1"})
	h := open(t, m).Hold(nil)
	equal(t, "execution", growAll(h), 10)
	equal(t, "a request that cannot be done without", h.Require(6*unit), nil)
	_, exhausted := errors.AsType[*ExhaustedError](h.Require(unit))
	equal(t, "one past the region is refused", exhausted, true)
}

// A world is tasks that do random things to one manager at once.
type world struct {
	*Manager
	t *testing.T

	keeping sync.Mutex
	kept    []*Holding // each is taken out while it is read, as a lease would keep it from being released
}

// vital is the most that a task cannot do without. All tasks' together fit beside protected storage.
const vital, slots, unified, protected = 2, 4, 24, 12

func (w *world) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unlent() < 0 || w.used[offHeap] > w.regions.OffHeap {
		w.t.Errorf("overdraft: %v", w.used)
	}
}

func (w *world) takeKept(random *rand.Rand) *Holding {
	w.keeping.Lock()
	defer w.keeping.Unlock()
	if len(w.kept) == 0 {
		return nil
	}
	i, last := random.IntN(len(w.kept)), len(w.kept)-1
	h := w.kept[i]
	w.kept[i], w.kept = w.kept[last], w.kept[:last]
	return h
}

func (w *world) putKept(h *Holding) {
	w.keeping.Lock()
	defer w.keeping.Unlock()
	w.kept = append(w.kept, h)
}

// fill grows a holding by pages that it marks, and spills by checking and dropping them.
func (w *world) fill(h *Holding, random *rand.Rand) {
	mark := byte(random.Uint32())
	intact := func() {
		for _, page := range h.pages {
			if page[0] != mark {
				w.t.Error("a page was lent twice")
			}
		}
	}
	spill := func() error {
		intact()
		h.Shrink(0)
		return nil
	}
	h.OnSpill(spill)
	for range random.IntN(14) {
		if granted, _ := h.Grow(unit); !granted {
			_ = spill()
		} else if page, err := h.Page(); err != nil {
			w.t.Error(err)
		} else {
			page[0] = mark
		}
		w.check()
	}
	if random.IntN(3) == 0 {
		h.Keep(intact)
		w.putKept(h)
	}
}

func (w *world) runTask(random *rand.Rand) {
	task := w.NewTask(w.t.Context(), nil)
	table := task.Hold(nil)
	reading := w.takeKept(random)
	anchored := reading != nil && reading.Anchor()
	for range 1 + random.IntN(8) {
		switch random.IntN(8) {
		case 0, 1:
			w.fill(task.Hold(nil), random)
		case 2:
			w.fill(task.Store(random.IntN(3)), random)
		case 3:
			w.fill(task.StoreOffHeap(random.IntN(3)), random)
		case 4, 5:
			if err := table.Require(vital*unit - table.Bytes()); err != nil {
				w.t.Errorf("a modest request has failed: %v", err)
			}
		case 6:
			if reading != nil && reading.Pin() {
				reading.Unpin()
			}
		case 7:
			w.giveWay(random.Int64N(12 * unit))
		}
		w.check()
	}
	if anchored {
		reading.Unanchor()
	}
	if reading != nil && random.IntN(2) == 0 {
		reading.Release()
	} else if reading != nil {
		w.putKept(reading)
	}
	for len(task.holdings) > 0 {
		task.holdings[0].Release()
	}
	if leaked := task.Close(); leaked != 0 || task.held != 0 {
		w.t.Errorf("a task has ended with %d bytes", leaked)
	}
}

func TestNoOverdraftLeakOrDeadlock(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{Manager: managerOf(unified, protected), t: t}
			var running sync.WaitGroup
			for slot := range uint64(slots) {
				running.Go(func() {
					random := rand.New(rand.NewPCG(seed, slot))
					for range 100 {
						w.runTask(random)
					}
				})
			}
			deadlock := time.AfterFunc(time.Minute, func() { panic(fmt.Sprint("deadlock with seed ", seed)) })
			defer deadlock.Stop()
			running.Wait()
			for _, h := range w.kept {
				h.Release()
			}
			w.giveWay(0)
			w.Trim()
			equal(t, "usage at the end", w.Usage(), Usage{})
			equal(t, "counts at the end", []int{len(w.running), w.sharing, w.active, w.needy, w.leaving, int(w.anchored)}, make([]int, 6))
		})
	}
}

func TestShuffleOutputThatHasBeenReadLeavesWhenThereIsTooMuch(t *testing.T) {
	m := NewManager(Regions{Unified: 100 * unit, Spent: 3 * unit})
	var evicted []int
	for i := range 5 {
		h := open(t, m).Hold(nil)
		if err := h.Require(2 * unit); err != nil {
			t.Fatal(err)
		}
		if h.Keep(func() { evicted = append(evicted, i) }); i > 0 {
			h.Spend()
		}
	}
	equal(t, "evicted", evicted, []int{1, 2})
	equal(t, "kept", m.Usage().Shuffle, 6*unit)
}

func TestShuffleOutputOutlastsTheTaskThatReadsIt(t *testing.T) {
	m := NewManager(Regions{Unified: 100 * unit})
	evictions := 0
	keep := func(task *Task) *Holding {
		h := task.Hold(nil)
		if err := h.Require(unit); err != nil {
			t.Fatal(err)
		}
		h.Keep(func() { evictions++ })
		return h
	}
	input, reader := keep(open(t, m)), open(t, m)
	input.Spend()
	keep(reader)
	equal(t, "evictions by its reader", evictions, 0)
	keep(open(t, m))
	equal(t, "evictions by a later task", evictions, 1)
}
