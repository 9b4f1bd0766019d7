package memory

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"go.uber.org/zap"
)

const (
	// The heap holds little but user code's garbage, so Go's default would collect every 4 MiB.
	gcPercent = 400

	governInterval = 20 * time.Millisecond
)

// Govern keeps the Go heap within what m's pages leave of the process's memory, until ctx ends.
// It changes process-wide settings, so only a process that Iskra owns may call it.
// GOGC and GOMEMLIMIT in the environment win.
func (m *Manager) Govern(ctx context.Context, log *zap.Logger) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	tick := time.NewTicker(governInterval)
	defer tick.Stop()
	for current := int64(0); ; {
		// Setting the limit stops the world, so small changes are left out.
		limit := m.regions.Memory - m.Usage().Mapped
		if step := m.regions.Memory / 64; limit > current+step || limit < current-step {
			debug.SetMemoryLimit(limit)
			log.Debug("set the heap limit", zap.Int64("bytes", limit))
			current = limit
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
