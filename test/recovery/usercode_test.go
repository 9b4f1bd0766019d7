package recovery_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/iskra-engine/iskra/test/fault"
)

// golang/go#53757.
func TestFatalUserCodeIsReportedAndNotRetriedForEver(t *testing.T) {
	for name, test := range map[string]struct {
		die       func()
		says      string
		processes int
	}{
		"panic":  {func() { panic("out of cheese") }, "panic: out of cheese", 1},
		"Goexit": {runtime.Goexit, "runtime.Goexit", 1},
		"panic in a goroutine": {func() {
			go panic("out of cheese")
			select {}
		}, "panic: out of cheese", 4},
		"Exit": {func() {
			fmt.Fprintln(os.Stderr, "my last words")
			os.Exit(3)
		}, "my last words", 4},
		"fatal error": {func() { new(sync.Mutex).Unlock() }, "unlock of unlocked mutex", 4},
	} {
		t.Run(name, func(t *testing.T) {
			c, attempts, die := start(t, 1), fault.NewGate(t, nil), test.die
			wantError(t, fault.Before(c.ids(1, 1), attempts).Foreach(c.ctx, func(int64) { die() }), "4 times", test.says)
			processes := map[int]bool{}
			for _, v := range attempts.Visits() {
				processes[v.Executor.PID] = true
			}
			if attempts.Count(0) != 4 || len(processes) != test.processes {
				t.Errorf("%d attempts ran in %d processes, want 4 in %d", attempts.Count(0), len(processes), test.processes)
			}
			wantEachOnce(t, collect(c, c.ids(100, 2)), 100)
		})
	}
}

// failAlways runs a job with one task that always fails, and returns that task's attempts.
func failAlways(c *cluster) (attempts []fault.Visit) {
	c.t.Helper()
	gate := fault.NewGate(c.t, func(v fault.Visit) error {
		if v.Partition == 2 {
			return errors.New("a poisoned record")
		}
		return nil
	})
	_, err := fault.Before(c.ids(100, 4), gate).Count(c.ctx)
	wantError(c.t, err, "partition 2", "a poisoned record")
	wantEachOnce(c.t, collect(c, c.ids(100, 2)), 100)
	for _, v := range gate.Visits() {
		if v.Partition == 2 {
			attempts = append(attempts, v)
		}
	}
	return attempts
}

func TestTaskThatAlwaysFailsEndsTheJob(t *testing.T) {
	if attempts := failAlways(start(t, 2)); len(attempts) != 4 {
		t.Errorf("the task ran %d times, want 4", len(attempts))
	}
}
