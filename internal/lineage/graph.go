// Package lineage is the graph of RDDs, on both sides of the wire.
//
// In the driver a [Node] is lazy: building one does no I/O, and the first action that needs it
// settles its [Layout], the five properties of an RDD. A stage's nodes then travel as a [Plan] of
// steps, which a [Task] runs as one push pipeline of batches.
package lineage

import (
	"context"
	"runtime"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	pb "github.com/iskra-engine/iskra/proto"
)

// Driver is what the graph needs of the application that runs it.
type Driver interface {
	// Run returns each of the job's partitions' results.
	Run(ctx context.Context, job *Job) ([]Result, error)
	// Free removes stored data from every executor. It does not block.
	Free(kind pb.Stored, id int64)
	// Forget is Free for what the program can no longer reach.
	Forget(kind pb.Stored, id int64)
}

// Graph is one application's lineage. It is safe for concurrent use.
type Graph struct {
	Driver      Driver
	Settings    conf.Settings
	Parallelism int // the default number of partitions
	Log         *zap.Logger
	Blobs       *block.Origin

	Accumulators Accumulators
	Checkpoints  Checkpoints

	holds                  holds
	rdds, shuffles, others atomic.Int64
}

// NextID returns a number for an action, a shuffle's writer or a handle. It is no RDD's.
func (g *Graph) NextID() int64 { return -g.others.Add(1) }

// Job asks for the result of an action on some partitions of a settled node.
type Job struct {
	Node       *Node
	Partitions []int
	Action     *Step // without its input, which is Node
	// HasEffects says that a finished partition cannot be taken back.
	HasEffects bool
	// Basis, if set, is what the results become part of.
	Basis *Basis
}

// freeWith frees stored data once the program can no longer reach owner.
func freeWith[T any](g *Graph, owner *T, kind pb.Stored, id int64) {
	driver := g.Driver
	runtime.AddCleanup(owner, func(id int64) { driver.Forget(kind, id) }, id)
}

// AllPartitions returns 0 to n-1.
func AllPartitions(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
