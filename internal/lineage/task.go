package lineage

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/shuffle"
	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// Environment is what an executor lends to all its tasks.
type Environment struct {
	Manager   *memory.Manager
	Disk      *spool.Disk
	Store     *spool.Store
	Fetcher   *shuffle.Fetcher
	Cache     *block.Cache
	Blobs     *block.Blobs
	Resources *Resources
	Files     *block.Files
	// WorkingSet is the most memory that one table or sort buffer takes. It depends on settings
	// alone, never on what is free, so the points at which a combiner flushes do too.
	WorkingSet int64
	// KeepOutputBelow is the size from which a map output goes straight to disk.
	KeepOutputBelow int64

	heavy sync.Map // of *pb.HeavyKeys, by running task
}

// Task is one attempt at one partition of a stage.
//
// It fails by unwinding: [Task.Fail] records the error and panics, and [Task.Run] recovers.
// So a sink returns only when all is well, and operators clean up with defer.
type Task struct {
	*Environment
	Launch  *pb.Launch
	Memory  *memory.Task
	Metrics pb.Metrics
	// Skimming says that the task sees only a sample of its partition. See [Call.Skim].
	Skimming bool

	ctx    context.Context
	cancel context.CancelCauseFunc
	plan   *Plan
	inputs []*pb.Input

	// baton is held by whichever goroutine runs the engine's code. See [Task.Lend].
	baton   sync.Mutex
	lent    int   // calls of Lend under way; at the end, iterators that the user has abandoned
	current *Step // whose code is running
	unwinding
	accumulating accumulating
	digest       uint64
	keys         *keySample
}

// NewTask returns a task that stops between batches once ctx ends.
func NewTask(ctx context.Context, env *Environment, plan *Plan, inputs []*pb.Input, launch *pb.Launch) *Task {
	t := &Task{Environment: env, Launch: launch, plan: plan, inputs: inputs}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	return t
}

// Context ends when the task is cancelled, fails or ends.
func (t *Task) Context() context.Context { return t.ctx }

// String implements [memory.Owner].
func (t *Task) String() string {
	return fmt.Sprintf("partition %d of %v", t.Launch.GetPartition(), t.plan.Last.Origin)
}

// Abort implements [memory.Owner]. The task notices at its next batch.
func (t *Task) Abort(err error) { t.cancel(Permanent(err)) }

// Run computes the partition, passing a result stage's records to output, and then calls done.
// done is called even if the user's code ends the goroutine.
func (t *Task) Run(output func(*pb.Output) error, done func(*pb.TaskEnd)) {
	t.Memory = t.Manager.NewTask(t.ctx, t)
	t.baton.Lock()
	defer func() { done(t.end()) }()
	t.Protect(func() {
		results := resultWriter{task: t, typ: t.plan.Last.Records.Type(), output: output}
		t.compute(t.plan.Last, int(t.Launch.GetPartition()), results.write, false)
		results.flush()
		if !t.Skimming {
			t.accumulating.encode(t)
		}
	})
}

func (t *Task) end() *pb.TaskEnd {
	defer t.baton.Unlock()
	t.cancel(context.Canceled)
	t.Metrics.PeakExecutionBytes = t.Memory.Peak()
	t.endSample()
	if leaked := t.Memory.Close(); leaked > 0 && t.failure == nil && t.lent == 0 {
		t.failure = &Failure{Origin: t.plan.Last.Origin, Err: leakError(leaked)}
	}
	end := &pb.TaskEnd{Task: t.Launch.GetTask(), Metrics: &t.Metrics}
	if t.failure != nil {
		if t.Skimming {
			t.failure.Err = Permanent(SkimError{t.failure.Err.Error()})
		}
		end.Failure = t.failure.encode()
		_, end.Failure.Unfit = errors.AsType[*spool.DiskError](t.failure.Err)
	} else {
		end.Digest, end.Contributions = t.digest, t.accumulating.encoded
	}
	t.ended = true
	return end
}
