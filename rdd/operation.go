package rdd

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

// An operation is one call of the API being turned into lineage. It keeps the first mistake, so that
// the code which builds it need not check at every step. It is not generic, and so is compiled once.
type operation struct {
	options
	origin lineage.Origin
	graph  *lineage.Graph
	input  *lineage.Node   // the receiver, or the last node that the operation has made from it
	hold   *lineage.Hold   // of input, between an action's jobs
	others []*lineage.Hold // of the inputs that no node has yet
	basis  *lineage.Basis  // of its jobs, if they must all see the same records
}

var errZeroRDD = errors.New("the RDD is a zero value; make one from an App")

// begin starts an operation on the RDD at input.
func begin(name string, input *lineage.Node) *operation {
	o := &operation{origin: lineage.Caller(name), input: input}
	if input == nil {
		o.graph = new(lineage.Graph)
		o.fail(errZeroRDD)
		o.input = o.node(nil, nil)
	}
	o.graph, o.hold = o.input.Graph, o.input.Hold()
	return o
}

func (a *App) begin(name string) *operation {
	return &operation{origin: lineage.Caller(name), graph: a.graph()}
}

func (o *operation) with(opts []Option, allowed ...string) *operation {
	o.apply(opts, allowed...)
	return o
}

// operationOn returns an operation for the jobs that lineage itself runs on input. It has no hold.
func operationOn(origin lineage.Origin, input *lineage.Node) *operation {
	return &operation{origin: origin, graph: input.Graph, input: input}
}

// other admits another RDD as an input.
func (o *operation) other(n *lineage.Node) *lineage.Node {
	switch {
	case n == nil:
		o.fail(errZeroRDD)
	case n.Graph != o.graph && n.Graph.Driver != nil && o.graph.Driver != nil:
		o.fail(errors.New("the RDDs belong to different Apps"))
	default:
		o.others = append(o.others, n.Hold())
	}
	return n
}

func (o *operation) snapshot(v any) (s lineage.Snapshot) {
	if o.err == nil && o.graph.Driver != nil {
		s, o.err = o.graph.Snapshot(o.origin, v)
	}
	return s
}

func (o *operation) user(f any) operator.User { return operator.User{Snapshot: o.snapshot(f)} }

func (o *operation) adapted(f any, adapter operator.Adapter) operator.User {
	return operator.User{Snapshot: o.snapshot(f), Adapter: adapter}
}

// encodable admits records that must leave their task.
func (o *operation) encodable(r codec.Records) codec.Records {
	if r != nil {
		o.fail(r.Type().Check())
	}
	return r
}

// node adds an RDD, and makes it the input of whatever the operation does next.
func (o *operation) node(records codec.Records, define lineage.Definition, parents ...*lineage.Node) *lineage.Node {
	if o.err != nil {
		define, parents = lineage.Invalid(o.err), nil
	}
	o.input = o.graph.NewNode(o.origin, records, parents, lineage.Grounded(define))
	o.hold, o.others = o.input.Hold(), nil
	return o.input
}

// narrow adds an RDD whose partitions are computed from those of the input, one from each.
func (o *operation) narrow(records codec.Records, op lineage.Operator) *lineage.Node {
	parent, keep := o.input, o.keepPartitioner
	o.keepPartitioner = false
	return o.node(records, func(context.Context, *lineage.Node) (lineage.Layout, error) {
		return narrowLayout(parent, op, keep), nil
	}, parent)
}

func narrowLayout(parent *lineage.Node, op lineage.Operator, keepPartitioner bool) lineage.Layout {
	l := lineage.Layout{Partitions: parent.NumPartitions(), Operator: op, Dependencies: []scheduler.Dependency{lineage.Narrow(parent)}}
	if keepPartitioner {
		l.Partitioner, l.ByHash = parent.Layout().Partitioner, parent.Layout().ByHash && lineage.IsRecordwise(op)
	}
	return l
}

// keeping is narrow for an operator that leaves every key where it is.
func (o *operation) keeping(records codec.Records, op lineage.Operator) *lineage.Node {
	o.keepPartitioner = true
	return o.narrow(records, op)
}

// byPartition takes the options of a partition function that gives such records.
func (o *operation) byPartition(opts []Option, records codec.Records) codec.Records {
	if o.with(opts, keepOption); o.keepPartitioner && o.err == nil {
		if key := keyTypeOf(records); key == nil || key != keyTypeOf(o.input.Records) {
			o.fail(fmt.Errorf("%s needs pairs with one type of key going in and coming out", keepOption))
		}
	}
	return records
}

// keyTypeOf returns the type of the records' keys, or nil if they are not pairs.
func keyTypeOf(records codec.Records) reflect.Type {
	if records == nil {
		return nil
	}
	t := records.Type().Reflect()
	if t.PkgPath() != reflect.TypeFor[App]().PkgPath() || !strings.HasPrefix(t.Name(), "Pair[") {
		return nil
	}
	return t.Field(0).Type
}

// settle readies the input for an action.
func (o *operation) settle(ctx context.Context) error {
	if o.err != nil {
		return o.origin.Wrap(o.err)
	}
	return o.input.Settle(ctx)
}

// An action is what an operation runs on each partition.
type action struct {
	operator   lineage.Operator
	records    codec.Records // of its result
	partitions []int         // nil for all
	hasEffects bool
}

func (o *operation) run(ctx context.Context, a action) ([]lineage.Result, error) {
	o.encodable(a.records)
	if err := o.settle(ctx); err != nil {
		return nil, err
	}
	if a.partitions == nil {
		a.partitions = lineage.AllPartitions(o.input.NumPartitions())
	}
	step := &lineage.Step{ID: o.graph.NextID(), Origin: o.origin, Operator: a.operator, Records: a.records}
	job := &lineage.Job{Node: o.input, Partitions: a.partitions, Action: step, HasEffects: a.hasEffects, Basis: o.basis}
	if job.Basis == nil {
		job.Basis = o.graph.BasisOf(ctx)
	}
	results, err := o.graph.Driver.Run(ctx, job)
	return results, o.origin.Wrap(err)
}

// consistently runs an action of several jobs, and starts it again if what the earlier ones read changes.
func (o *operation) consistently(ctx context.Context, try func(*operation) error) error {
	if err := o.settle(ctx); err != nil {
		return err
	}
	return o.origin.Wrap(o.graph.Consistently(func(basis *lineage.Basis) error {
		attempt := *o
		attempt.basis = basis
		return try(&attempt)
	}))
}

// gather runs op on the given partitions, or on all, and returns its records in partition order.
func gather[R any](ctx context.Context, o *operation, op lineage.Operator, partitions ...int) ([]R, error) {
	results, err := o.run(ctx, action{operator: op, records: codec.RecordsOf[R](), partitions: partitions})
	if err != nil {
		return nil, err
	}
	rows, err := lineage.Decode[R](results...)
	return rows, o.origin.Wrap(err)
}
