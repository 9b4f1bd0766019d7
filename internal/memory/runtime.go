package memory

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"go.uber.org/zap"

	"github.com/iskra-engine/iskra/internal/conf"
)

// ExitCode is the status of a process that user code has run out of memory. It is Spark's.
const ExitCode = 52

const (
	governInterval = 20 * time.Millisecond
	// pageLead is the most pages that tasks are expected to touch between two looks.
	pageLead = 128 << 20
	// recheckAfter is how old the measurement of an overrun may get before a collection is forced.
	recheckAfter = 10 * time.Second
)

// Govern holds the process to its container until ctx ends. It keeps the Go heap within what m's
// pages leave, measures user memory, and has the engine give way when that overruns its region.
//
// If user code outgrows the container even so, an executor says why and exits with [ExitCode].
// A driver, which is the user's own program, fails its running tasks instead, and exits only if they go on growing.
//
// Govern changes process-wide settings, so only a process that Iskra owns may call it.
// GOGC and GOMEMLIMIT in the environment win.
func (m *Manager) Govern(ctx context.Context, log *zap.Logger) {
	g := governor{Manager: m, log: log, samples: []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/heap/live:bytes"}}}
	if os.Getenv("GOGC") == "" {
		g.pacer = &pacer{most: min(maxNursery, m.regions.Memory/8)}
		g.pacer.collected(0, seldom)
	}
	limitsHeap := os.Getenv("GOMEMLIMIT") == ""
	tick := time.NewTicker(governInterval)
	defer tick.Stop()
	for {
		if g.measure(); limitsHeap {
			g.limitHeap()
		}
		if g.footprint() > m.regions.Container {
			g.exhausted()
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

type governor struct {
	*Manager
	log     *zap.Logger
	samples []metrics.Sample // the count of collections first, so that the live heap is never older than it
	pacer   *pacer           // nil under GOGC

	live       int64 // heap, at the last collection
	cycle      uint64
	measured   time.Time
	engineHeap int64 // the most since then
	overrun    bool
	warned     bool
	limit      int64
	confirmed  time.Time // the last exhaustion
}

// heapHeld is what the engine has paid for that is not in pages.
func (m *Manager) heapHeld() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.regions.Unified - m.unlent() + m.used[offHeap] + m.fixed - int64(m.pool.lent)*PageSize
}

func (g *governor) footprint() int64 { return g.live + g.Usage().Mapped }

// measure takes user memory to be the live heap less what the engine holds there.
func (g *governor) measure() {
	if g.overrun && time.Since(g.measured) > recheckAfter {
		runtime.GC() // or the engine would go on giving way to garbage
	}
	held := g.heapHeld()
	g.engineHeap = max(g.engineHeap, held)
	if metrics.Read(g.samples); g.samples[0].Value.Uint64() == g.cycle {
		return
	}
	gap := time.Since(g.measured)
	g.live, g.cycle, g.measured = int64(g.samples[1].Value.Uint64()), g.samples[0].Value.Uint64(), time.Now()
	if g.pacer != nil {
		g.pacer.collected(g.live, gap)
	}
	user := max(g.live-g.engineHeap, 0)
	g.engineHeap, g.overrun = held, user > g.regions.User
	g.giveWay(user)
	// The reserved region absorbs a small overrun, which may be only what was allocated during the collection.
	if user > g.regions.User+g.regions.Reserved && !g.warned {
		g.warned = true
		g.log.Warn(fmt.Sprintf("user code holds %s, over its region of %s, so caching and execution get less: raise %s or lower %s",
			size(user), size(g.regions.User), g.regions.Setting, conf.MemoryFraction.Name))
	}
}

// heapAllowance is the memory that pages do not take, and will not before the next look.
func (m *Manager) heapAllowance() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	resident := m.pool.resident()
	possible := int64(m.pool.lent)*PageSize + m.free()
	return m.regions.Memory + m.used[offHeap] - max(resident, min(resident+pageLead, possible))
}

func (g *governor) limitHeap() {
	limit := g.heapAllowance()
	if g.pacer != nil {
		limit = min(limit, g.pacer.ceiling())
	}
	// A limit below the live heap would free nothing, and only keep the collector running.
	limit = max(limit, g.live+g.live/8)
	// Setting the limit stops the world, so small changes are left out.
	if step := g.regions.Memory / 64; limit > g.limit+step || limit < g.limit-step {
		debug.SetMemoryLimit(limit)
		g.limit = limit
	}
}

func (g *governor) exhausted() {
	isDriver := g.regions.Setting == conf.DriverMemory.Name
	if isDriver && (len(g.owners()) == 0 || time.Since(g.confirmed) < time.Second) {
		return
	}
	runtime.GC() // to be sure, and to bring the allocation profile up to date
	g.Trim()
	if g.measure(); g.footprint() <= g.regions.Container {
		return
	}
	owners := g.owners()
	err := outOfMemory(g.regions, g.Usage(), owners)
	if !isDriver || len(owners) > 0 && !g.confirmed.IsZero() && g.footprint() > min(2*g.regions.Container, Offered()/10*9) {
		fmt.Fprintln(os.Stderr, "iskra:", err)
		os.Exit(ExitCode)
	}
	g.confirmed = time.Now()
	for _, owner := range owners {
		owner.Abort(err)
	}
}

func (m *Manager) owners() (owners []Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for t := range m.running {
		owners = append(owners, t.owner)
	}
	return owners
}
