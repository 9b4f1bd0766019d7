package executor

import (
	"context"
	"time"
)

// standbyPatience is how long a task that the driver has sent ahead waits for a slot.
// After that the tasks before it are not the quick ones that were expected, and another executor may do better.
const standbyPatience = 50 * time.Millisecond

// slots holds a token for each running task. A nil one has no limit.
type slots chan struct{}

// take reports whether it has got a slot in good time.
func (s slots) take(ctx context.Context) bool {
	if s == nil {
		return true
	}
	select {
	case s <- struct{}{}:
		return true
	default:
	}
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-time.After(standbyPatience):
	}
	return false
}

func (s slots) give() {
	if s != nil {
		<-s
	}
}
