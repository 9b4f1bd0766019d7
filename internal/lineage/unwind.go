package lineage

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"strings"
)

// unwinding is why a task's stack is being unwound. It sticks: code that recovers the panic and
// carries on is unwound again at the next batch.
type unwinding struct {
	failure  *Failure
	stopping *stop // a consumer wants no more; it alone clears this
	ended    bool
}

type stop struct{ _ byte } // not empty, so that each has its own address

// unwind is the value that a task panics with. Users who recover it and print it see this text.
type unwind struct{}

func (unwind) Error() string { return "iskra: the task is stopping" }

// Fail ends the task with err. It does not return.
func (t *Task) Fail(err error) {
	t.record(&Failure{Err: err})
	panic(unwind{})
}

// Check is Fail unless err is nil.
func (t *Task) Check(err error) {
	if err != nil {
		t.Fail(err)
	}
}

func (t *Task) record(f *Failure) {
	if t.failure == nil {
		if t.current != nil {
			f.Origin = t.current.Origin
		}
		t.failure = f
		t.cancel(context.Canceled)
	}
}

// Resume unwinds if the task has failed, has been cancelled, or is being stopped.
func (t *Task) Resume() {
	if t.ctx.Err() != nil {
		t.Fail(context.Cause(t.ctx))
	}
	if t.stopping != nil {
		panic(unwind{})
	}
}

var errGoexit = errors.New("the function called runtime.Goexit")

// Protect calls f, and records a panic or Goexit in it as the task's failure. It stops the
// unwinding, so the caller must Resume.
//
//go:noinline
func (t *Task) Protect(f func()) {
	returned := false
	defer func() {
		switch r := recover(); {
		case returned, r == unwind{}:
		case r == nil:
			t.record(&Failure{Err: errGoexit, Stack: userStack()})
		default:
			t.record(panicked(r))
		}
	}()
	f()
	returned = true
}

// Lend runs user code that may use goroutines of its own to read its input and emit its output.
// Such code gets back into the engine through Reenter, and the baton keeps it to one at a time.
func (t *Task) Lend(user func()) {
	step := t.current
	t.lent++
	t.baton.Unlock()
	defer func() {
		t.baton.Lock()
		t.lent--
		if t.current = step; t.ended {
			t.stopping = new(stop)
		}
	}()
	user()
}

// Reenter runs engine code for user code inside Lend. If the task must unwind, Reenter does so,
// except on a goroutine of the user's, where a panic would end the process: there it returns false.
func (t *Task) Reenter(engine func()) bool {
	t.baton.Lock()
	defer t.baton.Unlock()
	if !t.ended {
		t.Protect(func() {
			t.Resume()
			engine()
		})
	}
	if !t.ended && t.failure == nil && t.stopping == nil {
		return true
	}
	if protected() {
		panic(unwind{})
	}
	return false
}

// protected reports whether a panic would reach Protect: it is on the caller's stack,
// or the caller is a coroutine, which passes a panic to whoever pulls from it.
func protected() bool {
	protect := reflect.ValueOf((*Task).Protect).Pointer()
	var pcs [64]uintptr
	for skip := 0; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if fn := runtime.FuncForPC(pc - 1); fn != nil && (fn.Entry() == protect || strings.HasPrefix(fn.Name(), "iter.Pull")) {
				return true
			}
		}
		if n < len(pcs) {
			return false
		}
	}
}
