package rdd

import (
	"context"

	"github.com/iskra-engine/iskra/internal/lineage"
)

// SetName gives r, and every copy of it, a name in DebugString and DOT.
func (r RDD[T]) SetName(name string) RDD[T] {
	begin("SetName", r.node).input.SetLabel(name)
	return r
}

// SetName gives p, and every copy of it, a name in DebugString and DOT.
func (p PairRDD[K, V]) SetName(name string) PairRDD[K, V] {
	begin("SetName", p.node).input.SetLabel(name)
	return p
}

// String names the RDD by the call that made it. Unlike DebugString, it does no work.
func (c common[T]) String() string {
	if c.node == nil {
		return "zero RDD"
	}
	return c.node.Title()
}

// DebugString draws the lineage, indented at each shuffle. Like an action, it lists input files and
// samples for sorts; if that fails, it returns the error's text.
func (c common[T]) DebugString() string {
	return describe(begin("DebugString", c.node), (*lineage.Node).Describe)
}

// DOT is DebugString in the language of Graphviz.
func (c common[T]) DOT() string { return describe(begin("DOT", c.node), (*lineage.Node).DOT) }

func describe(o *operation, draw func(*lineage.Node) string) string {
	if err := o.settle(context.Background()); err != nil {
		return err.Error()
	}
	return draw(o.input)
}

// Properties is what defines an RDD: its partitions, dependencies, partitioner and preferred
// locations. The fifth property, its records, is read with CollectPartition or a [Parent].
type Properties struct {
	ID            int64
	Operation     string // that made it
	Site          string // the file and line of that call
	Name          string // from SetName
	NumPartitions int
	Partitioner   Partitioner

	node *lineage.Node
}

// Properties settles the RDD as an action would, without computing it, and describes it.
func (c common[T]) Properties(ctx context.Context) (Properties, error) {
	o := begin("Properties", c.node)
	if err := o.settle(ctx); err != nil {
		return Properties{}, err
	}
	return propertiesOf(o.input), nil
}

// NumPartitions is that of Properties.
func (c common[T]) NumPartitions(ctx context.Context) (int, error) {
	p, err := c.Properties(ctx)
	return p.NumPartitions, err
}

func propertiesOf(n *lineage.Node) Properties {
	return Properties{n.ID(), n.Name, n.Site, n.Label(), n.NumPartitions(), partitionerOf(n.Layout().Partitioner, keyTypeOf(n.Records)), n}
}

// PreferredLocations returns the hosts on which a partition's own input lies.
func (p Properties) PreferredLocations(partition int) []string {
	if hosts := p.node.Hosts(); hosts != nil {
		return hosts(partition)
	}
	return nil
}

// Edge is one dependency of an RDD.
type Edge struct {
	Parent  Properties
	Shuffle bool

	narrow func(int) []int
}

// Dependencies lists the RDD's parents.
func (p Properties) Dependencies() (edges []Edge) {
	for _, d := range p.node.Dependencies() {
		edges = append(edges, Edge{propertiesOf(d.Parent.(*lineage.Node)), d.Shuffle != nil, d.Narrow})
	}
	return edges
}

// Reads returns the parent's partitions that one of the child's depends on: through a shuffle, all.
func (e Edge) Reads(partition int) []int {
	switch {
	case e.Shuffle:
		return lineage.AllPartitions(e.Parent.NumPartitions)
	case e.narrow != nil:
		return e.narrow(partition)
	}
	return []int{partition}
}
