package rdd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

// Definition is four of the five properties of an RDD of your own. [App.Define] takes the fifth.
type Definition struct {
	// Name stands for the RDD in lineage and errors.
	Name string
	// Partitions is how many there are. If it is 0, there are as many as the first dependency gives.
	Partitions   int
	Dependencies []Dependency
	// Partitioner, if set, promises that the records are pairs placed by it.
	Partitioner Partitioner
	// PreferredLocations, if set, returns the hosts that a partition is best computed on.
	PreferredLocations func(partition int) []string
}

// Dependency is a [Parent] of any record type.
type Dependency interface{ edge() *edge }

// Parent is an RDD as a dependency of one that you define. Unlike an RDD, the function that computes
// a partition may capture it, to read from it.
type Parent[T any] struct {
	id     int64
	driver closure.Handle // Bound is the *edge
}

type edge struct {
	id          int64
	parent      *lineage.Node
	hold        *lineage.Hold // since the program may yet define an RDD with it
	reads       func(int) []int
	key         codec.Records
	partitioner *Partitioner
}

func parentAt[T any](e *edge) Parent[T] {
	e.id = rand.Int64() // it only has to differ from the RDD's other edges
	return Parent[T]{e.id, closure.Handle{Bound: e}}
}

func (p Parent[T]) edge() *edge {
	e, _ := p.driver.Bound.(*edge)
	return e
}

// OneToOne is a narrow dependency of each partition on the parent's of the same index.
func OneToOne[T any](r RDD[T]) Parent[T] { return parentAt[T](&edge{parent: r.node, hold: r.hold}) }

// Narrow is a dependency of each partition on those of the parent that reads lists. reads runs in the driver.
func Narrow[T any](r RDD[T], reads func(partition int) []int) Parent[T] {
	return parentAt[T](&edge{parent: r.node, hold: r.hold, reads: reads})
}

// Shuffled is a dependency of each partition on the pairs that partitioner places in it.
func Shuffled[K, V any](p PairRDD[K, V], partitioner Partitioner) Parent[Pair[K, V]] {
	return parentAt[Pair[K, V]](&edge{parent: p.node, hold: p.hold, key: codec.RecordsOf[K](), partitioner: &partitioner})
}

// Read returns all that the task's partition depends on, in order. It follows the rules of [PartitionFunc].
func (p Parent[T]) Read(t *Task) iter.Seq[T] { return operator.ReadEdge[T](t.running(), p.id, nil) }

// ReadPartition returns one of the partitions that a [Narrow] dependency lists for the task's.
func (p Parent[T]) ReadPartition(t *Task, partition int) iter.Seq[T] {
	return operator.ReadEdge[T](t.running(), p.id, &partition)
}

// Define makes an RDD from its five properties. compute emits the records of [Task.Partition],
// and must emit the same ones whenever it is called again.
func (a *App) Define[T any](d Definition, compute func(t *Task, emit func(T)) error) RDD[T] {
	o := a.begin(cmp.Or(d.Name, "Define"))
	op := &operator.Custom[Task, T]{User: o.user(compute)}
	return rddAt[T](o.define(d, codec.RecordsOf[T](), op, &op.Edges))
}

func (o *operation) define(d Definition, records codec.Records, op lineage.Operator, out *[]operator.Edge) *lineage.Node {
	if d.Partitions != 0 || len(d.Dependencies) == 0 {
		o.fail(checkPartitions(d.Partitions))
	}
	var partitioner lineage.Partitioner
	if d.Partitioner.build != nil {
		if keyTypeOf(records) == nil {
			o.fail(errors.New("only an RDD of pairs can have a partitioner"))
		}
		partitioner = o.use(d.Partitioner, keyTypeOf(records))
	}
	var edges []*edge
	var parents []*lineage.Node
	var exchanges []*keyed.Exchange
	for _, dependency := range d.Dependencies {
		e := cmp.Or(dependency.edge(), new(edge))
		edges, parents, exchanges = append(edges, e), append(parents, o.other(e.parent)), append(exchanges, o.exchangeOf(e))
	}
	return o.node(records, func(_ context.Context, n *lineage.Node) (l lineage.Layout, _ error) {
		l, *out = lineage.Layout{Partitions: d.Partitions, Operator: op, Partitioner: partitioner}, nil
		if l.Partitions == 0 {
			l.Partitions = edges[0].width()
		}
		if partitioner != nil && partitioner.NumPartitions() != l.Partitions {
			return l, fmt.Errorf("the RDD has %d partitions, but its partitioner has %d", l.Partitions, partitioner.NumPartitions())
		}
		for i, e := range edges {
			dependency, reads, err := e.connect(n, exchanges[i], l.Partitions)
			if err != nil {
				return l, fmt.Errorf("dependency %d: %w", i, err)
			}
			l.Dependencies, *out = append(l.Dependencies, dependency), append(*out, operator.Edge{ID: e.id, Reads: reads, Exchange: exchanges[i]})
		}
		l.Hosts = tabulate(l.Partitions, d.PreferredLocations)
		return l, nil
	}, parents...)
}

// tabulate calls f now for every partition, so that the scheduler never runs a user's code.
func tabulate[T any](n int, f func(int) []T) func(int) []T {
	if f == nil {
		return nil
	}
	table := make([][]T, n)
	for i := range table {
		table[i] = slices.Clone(f(i))
	}
	return func(i int) []T { return table[i] }
}

func (o *operation) exchangeOf(e *edge) *keyed.Exchange {
	if e.partitioner == nil || o.err != nil {
		return nil
	}
	o.encodable(e.parent.Records)
	return &keyed.Exchange{Key: e.key, Partitioner: o.use(*e.partitioner, e.key.Type().Reflect()), Buckets: 1}
}

// width is how many partitions the edge gives.
func (e *edge) width() int {
	if e.partitioner != nil {
		return e.partitioner.partitions
	}
	return e.parent.NumPartitions()
}

func (e *edge) connect(n *lineage.Node, exchange *keyed.Exchange, partitions int) (d scheduler.Dependency, reads [][]int, _ error) {
	d = scheduler.Dependency{Parent: e.parent, Narrow: tabulate(partitions, e.reads)}
	switch {
	case e.reads == nil && e.width() != partitions:
		return d, nil, fmt.Errorf("it gives %d partitions, but the RDD has %d", e.width(), partitions)
	case exchange != nil:
		return exchange.Connect(n, e.parent, e.parent.Records), nil, nil
	}
	for p := 0; p < partitions && e.reads != nil; p++ {
		if reads = append(reads, d.Narrow(p)); slices.ContainsFunc(reads[p], func(i int) bool { return uint(i) >= uint(e.width()) }) {
			return d, nil, fmt.Errorf("partition %d reads %v, but the parent has %d partitions", p, reads[p], e.width())
		}
	}
	return d, reads, nil
}
