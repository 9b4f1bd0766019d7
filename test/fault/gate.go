// Package fault breaks an application from outside, as the world would.
//
// A [Gate] is a place in a job's own functions where tasks stop and ask the test whether to go on.
// So a test can kill a process or damage a file at an exact point, and afterwards see which
// partitions were computed where, with no hook in the engine.
package fault

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/rdd"
)

// patience bounds every wait. It is long because only a failing test uses it up.
const patience = 90 * time.Second

// Context returns a context that ends with the test, or when the test has plainly hung.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeoutCause(t.Context(), patience, ErrHung)
	t.Cleanup(cancel)
	return ctx
}

// ErrHung is the cause of a [Context] that has run out.
var ErrHung = errors.New("the test has hung")

// Await returns once done does, and fails the test if that is never. Any goroutine may call it.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done() && t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

// Visit is one task's arrival at a gate.
type Visit struct {
	Partition int
	Number    int // of earlier visits to the gate
	Repeat    int // of those, for the same partition
	Executor  Executor
}

// Gate is the test's side of a place in a job. It is safe for concurrent use.
type Gate struct {
	Door   Door
	t      testing.TB
	handle func(Visit) error

	mu     sync.Mutex
	visits []Visit
}

// Door is the tasks' side of a [Gate], which their functions may capture.
type Door struct{ address string }

type arrival struct{ Partition, Process, Parent int }

type verdict struct {
	Repeat int
	Error  string
}

// NewGate returns a gate at which each task waits, deaf to cancellation, while handle runs on a
// goroutine of its own. An error from handle fails the task. A nil handle only counts.
func NewGate(t testing.TB, handle func(Visit) error) *Gate {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &Gate{Door: Door{listener.Addr().String()}, t: t, handle: handle}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { g.serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return g
}

func (g *Gate) serve(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // the task may be dead
	defer context.AfterFunc(g.t.Context(), func() { _ = conn.Close() })()
	var a arrival
	if json.NewDecoder(conn).Decode(&a) != nil {
		return
	}
	v := Visit{Partition: a.Partition, Executor: findExecutor(g.t, a)}
	g.mu.Lock()
	v.Number, v.Repeat = len(g.visits), repeats(g.visits, a.Partition)
	g.visits = append(g.visits, v)
	g.mu.Unlock()
	answer := verdict{Repeat: v.Repeat}
	if g.handle != nil {
		if err := g.handle(v); err != nil {
			answer.Error = err.Error()
		}
	}
	_ = json.NewEncoder(conn).Encode(answer) // the task may be dead
}

func repeats(visits []Visit, partition int) (n int) {
	for _, v := range visits {
		if v.Partition == partition {
			n++
		}
	}
	return n
}

// Visits returns the arrivals so far, in order.
func (g *Gate) Visits() []Visit {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.visits)
}

// Count returns how many tasks have arrived for a partition.
func (g *Gate) Count(partition int) int { return repeats(g.Visits(), partition) }

// Repeated returns, in order, the partition of every visit that was not the partition's first.
func (g *Gate) Repeated() (partitions []int) {
	for _, v := range g.Visits() {
		if v.Repeat > 0 {
			partitions = append(partitions, v.Partition)
		}
	}
	slices.Sort(partitions)
	return partitions
}

// Visit waits for the test's verdict, and returns [Visit.Repeat].
func (d Door) Visit(task *rdd.Task) (repeat int, _ error) {
	conn, err := net.Dial("tcp", d.address)
	if err != nil {
		return 0, err
	}
	defer conn.Close() //nolint:errcheck // the answer has been read
	if err := json.NewEncoder(conn).Encode(arrival{task.Partition(), os.Getpid(), os.Getppid()}); err != nil {
		return 0, err
	}
	var answer verdict
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		return 0, err
	}
	if answer.Error != "" {
		return 0, errors.New(answer.Error)
	}
	return answer.Repeat, nil
}

// Before passes r's records on, visiting g before each partition is read.
func Before[T any](r rdd.RDD[T], g *Gate) rdd.RDD[T] { return After(r, 0, g) }

// After passes r's records on, visiting g after n of each partition, or at the end of a shorter one.
func After[T any](r rdd.RDD[T], n int, g *Gate) rdd.RDD[T] {
	door := g.Door
	return r.MapPartitions(func(task *rdd.Task, in iter.Seq[T], emit func(T)) (err error) {
		if n == 0 {
			if _, err = door.Visit(task); err != nil {
				return err
			}
		}
		passed := 0
		for record := range in {
			emit(record)
			if passed++; passed == n {
				if _, err = door.Visit(task); err != nil {
					return err
				}
			}
		}
		if passed < n {
			_, err = door.Visit(task)
		}
		return err
	})
}
