// Package executor runs tasks for a driver, in the driver's process ([NewLocal]) or in one of its
// own ([Serve]). Both take the same commands and give the same reports.
package executor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/shuffle"
	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// stopGrace is how long a closing executor waits for its tasks to notice.
const stopGrace = 250 * time.Millisecond

// Executor runs the tasks that it is told to.
type Executor struct {
	env    lineage.Environment
	ctx    context.Context
	cancel context.CancelFunc
	// report may block only for an Output, and then until ctx ends.
	report func(ctx context.Context, r *pb.Report) error

	stages  map[int64]*stage // only Handle uses it
	slots   slots            // nil in the driver, which sends nothing ahead
	copying chan struct{}    // holds a token for each copy under way

	mu      sync.Mutex
	tasks   map[int64]context.CancelFunc
	running sync.WaitGroup
}

type stage struct {
	inputs  []*pb.Input
	payload []byte

	decoded sync.Once
	plan    *lineage.Plan
	err     error
}

// decode returns how long it took, which is zero unless this call was the first.
func (st *stage) decode() (took time.Duration) {
	st.decoded.Do(func() {
		start := time.Now()
		st.plan, st.err = lineage.DecodePlan(st.payload)
		took = time.Since(start)
	})
	return took
}

// newExecutor returns one that still lacks its blobs.
func newExecutor(a *pb.Assignment, settings conf.Settings, manager *memory.Manager, report func(context.Context, *pb.Report) error) *Executor {
	e := &Executor{report: report, stages: map[int64]*stage{}, tasks: map[int64]context.CancelFunc{}, copying: make(chan struct{}, copiesAtOnce)}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	store, disk := spool.NewStore(), spool.NewDisk(conf.LocalDir.Get(settings))
	e.env = lineage.Environment{
		Manager: manager, Disk: disk, Store: store,
		Fetcher:   &shuffle.Fetcher{Self: a.GetExecutor(), Store: store, Patience: conf.NetworkTimeout.Get(settings)},
		Resources: lineage.NewResources(e.ctx),
		Files:     &block.Files{Disk: disk, List: a.GetFiles()},
		Cache: &block.Cache{Store: store, Memory: manager, Disk: disk, Report: func(change *pb.BlockChange) {
			e.notify(&pb.Report{Kind: &pb.Report_Block{Block: change}})
		}},
		WorkingSet: manager.Regions().WorkingSet(int(a.GetCores())),
	}
	return e
}

// NewLocal returns an executor inside the driver. report must not block.
func NewLocal(a *pb.Assignment, settings conf.Settings, origin *block.Origin, report func(*pb.Report)) *Executor {
	e := newExecutor(a, settings, memory.Shared(memory.DriverRegions(settings)), func(_ context.Context, r *pb.Report) error {
		report(r)
		return nil
	})
	e.env.KeepOutputBelow = e.env.Manager.Regions().Unified
	e.useBlobs(block.LocalBlobs(origin))
	return e
}

func (e *Executor) useBlobs(blobs *block.Blobs) {
	blobs.Account = e.env.Manager.Account
	e.env.Blobs, e.env.Files.Blobs = blobs, blobs
}

func (e *Executor) notify(r *pb.Report) { _ = e.report(e.ctx, r) } // only an Output can fail

// Handle carries out a command without blocking. Calls must not overlap.
func (e *Executor) Handle(command *pb.Command) {
	switch c := command.GetKind().(type) {
	case *pb.Command_Stage:
		e.stages[c.Stage.GetId()] = &stage{inputs: c.Stage.GetInputs(), payload: c.Stage.GetPlan()}
	case *pb.Command_Launch:
		e.launch(c.Launch)
	case *pb.Command_Kill:
		e.mu.Lock()
		defer e.mu.Unlock()
		if cancel, ok := e.tasks[c.Kill]; ok {
			cancel()
		}
	case *pb.Command_Forget:
		delete(e.stages, c.Forget)
	case *pb.Command_Remove:
		if c.Remove.GetKind() == pb.Stored_STORED_BLOB {
			e.env.Blobs.Remove(c.Remove.GetOwner())
		} else {
			e.env.Store.Remove(spool.Owner{Kind: c.Remove.GetKind(), ID: c.Remove.GetOwner()})
		}
	case *pb.Command_Lost:
		e.env.Fetcher.Abandon(c.Lost)
	case *pb.Command_Uncache:
		e.env.Store.RemoveOne(spool.Owner{Kind: pb.Stored_STORED_CACHE, ID: c.Uncache.GetRdd()}, int64(c.Uncache.GetPartition()))
	case *pb.Command_Copy:
		e.running.Go(func() { e.copyRun(c.Copy) })
	case *pb.Command_Measure:
		go e.measure()
	case *pb.Command_Probe:
		go e.answer(c.Probe)
	}
}

func (e *Executor) launch(launch *pb.Launch) {
	st := e.stages[launch.GetCode()]
	ctx, cancel := context.WithCancel(e.ctx)
	e.mu.Lock()
	e.tasks[launch.GetTask()] = cancel
	e.mu.Unlock()
	report := func(end *pb.TaskEnd) {
		cancel()
		e.mu.Lock()
		delete(e.tasks, launch.GetTask())
		e.mu.Unlock()
		e.notify(&pb.Report{Kind: &pb.Report_End{End: end}})
	}
	output := func(o *pb.Output) error { return e.report(ctx, &pb.Report{Kind: &pb.Report_Output{Output: o}}) }
	e.running.Go(func() {
		if !e.slots.take(ctx) {
			report(&pb.TaskEnd{Task: launch.GetTask(), Metrics: &pb.Metrics{}, Returned: true})
			return
		}
		started := time.Now()
		done := func(end *pb.TaskEnd) {
			e.slots.give()
			end.Metrics.RunNanos = int64(time.Since(started))
			report(end)
		}
		decoding := st.decode()
		if st.err != nil {
			done(&pb.TaskEnd{Task: launch.GetTask(), Metrics: &pb.Metrics{}, Failure: &pb.Failure{Message: []byte(st.err.Error()), Permanent: true}})
			return
		}
		t := lineage.NewTask(ctx, &e.env, st.plan, st.inputs, launch)
		t.Metrics.DecodeNanos = int64(decoding)
		t.Run(output, done)
	})
}

var errStuck = errors.New("some tasks ignore cancellation, and are still running")

// Close cancels the tasks, closes the resources, and removes all that the executor has stored.
func (e *Executor) Close() error {
	e.cancel()
	stopped := make(chan struct{})
	go func() {
		e.running.Wait()
		close(stopped)
	}()
	var err error
	select {
	case <-stopped:
	case <-time.After(stopGrace):
		err = errStuck
	}
	e.env.Store.Close()
	if e.env.Blobs != nil {
		e.env.Blobs.Close()
	}
	e.env.Manager.Trim()
	return errors.Join(err, e.env.Disk.Close(), e.env.Resources.Close())
}
