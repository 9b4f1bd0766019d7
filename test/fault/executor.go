package fault

import (
	"context"
	"os"
	"syscall"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
)

// Executor is the process in which a task ran. Its methods report whether it was there to be hit.
type Executor struct {
	PID int
	// process is nil unless it is a child of the test. On Linux it holds the process, not its number.
	process *os.Process
}

func findExecutor(t testing.TB, a arrival) Executor {
	e := Executor{PID: a.Process}
	if a.Parent == os.Getpid() {
		var err error
		if e.process, err = os.FindProcess(a.Process); err != nil {
			t.Error(err)
		}
	}
	return e
}

func (e Executor) signal(s syscall.Signal) bool {
	return e.process != nil && e.process.Signal(s) == nil
}

// Kill ends the process without warning.
func (e Executor) Kill() bool { return e.signal(syscall.SIGKILL) }

// Freeze stops the process, and leaves its connections open.
func (e Executor) Freeze() bool { return e.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (e Executor) Thaw() bool { return e.signal(syscall.SIGCONT) }

// Gone reports whether the process has ended.
func (e Executor) Gone() bool { return !e.signal(0) }

// Executors waits until n slots run a task at the same time, and returns the executor of each.
// Later tasks are then spread over all of them.
func Executors(ctx context.Context, t testing.TB, app *rdd.App, n int) []Executor {
	t.Helper()
	var g *Gate
	present := func() (all []Executor) {
		latest := map[int]Executor{}
		for _, v := range g.Visits() {
			latest[v.Partition] = v.Executor
		}
		for partition := range n {
			if e, ok := latest[partition]; ok {
				all = append(all, e)
			}
		}
		return all
	}
	g = NewGate(t, func(Visit) error {
		Await(t, "every slot has a task", func() bool { return len(present()) == n })
		return nil
	})
	if _, err := Before(app.Range(0, int64(n), rdd.Partitions(n)), g).Count(ctx); err != nil {
		t.Fatal(err)
	}
	return present()
}
