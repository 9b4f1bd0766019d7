package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/iskra-engine/iskra/internal/scheduler"
)

// A node is an RDD that is nothing but its description.
type node struct {
	id         int64
	partitions int
	parents    []scheduler.Dependency
	cached     bool
	replicas   int
	hosts      []string // of each partition
	looks      *int     // counts the calls of Dependencies, if set
}

func (n *node) ID() int64          { return n.id }
func (n *node) NumPartitions() int { return n.partitions }
func (n *node) Cached() bool       { return n.cached }
func (n *node) Replicas() int      { return n.replicas }

func (n *node) Dependencies() []scheduler.Dependency {
	if n.looks != nil {
		*n.looks++
	}
	return n.parents
}

func (n *node) Hosts() func(int) []string {
	if n.hosts == nil {
		return nil
	}
	return func(partition int) []string { return n.hosts[partition : partition+1] }
}

// A name is a shuffle or a basis.
type name int64

func (n name) ID() int64 { return int64(n) }

func upTo(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

// shapes are lineages that a careless walk takes quadratic or exponential time over (SPARK-695).
var shapes = []struct {
	name  string
	depth int
	link  func(n, parent *node)
}{
	{"narrow", 100_000, func(n, parent *node) { n.parents = []scheduler.Dependency{{Parent: parent}} }},
	{"cached", 100_000, func(n, parent *node) { n.parents, n.cached = []scheduler.Dependency{{Parent: parent}}, true }},
	{"shuffles", 100_000, func(n, parent *node) { n.parents = []scheduler.Dependency{{Parent: parent, Shuffle: name(n.id)}} }},
	{"diamonds", 60, func(n, parent *node) { n.parents = []scheduler.Dependency{{Parent: parent}, {Parent: parent}} }},
	{"cached-diamonds", 60, func(n, parent *node) {
		n.parents, n.cached = []scheduler.Dependency{{Parent: parent}, {Parent: parent}}, n.id%2 == 0
	}},
	{"shuffled-diamonds", 60, func(n, parent *node) {
		n.parents = []scheduler.Dependency{{Parent: parent, Shuffle: name(2 * n.id)}, {Parent: parent, Shuffle: name(2*n.id + 1)}}
	}},
}

func stack(depth int, link func(n, parent *node), looks *int) *node {
	last := &node{partitions: 1, hosts: []string{"h"}, looks: looks}
	for range depth {
		n := &node{id: last.id + 1, partitions: 1, looks: looks}
		link(n, last)
		last = n
	}
	return last
}

// runToEnd runs one job on one executor, whose tasks succeed at once.
func runToEnd(tb testing.TB, last *node) {
	s := scheduler.New(scheduler.Config{MaxTaskFailures: 1, MaxStageAttempts: 1})
	s.AddExecutor("e", "h", 2)
	s.Submit(&scheduler.Job{RDD: last, Partitions: []int{0}})
	for decisions, _ := s.Decide(); len(decisions) > 0; decisions, _ = s.Decide() {
		for _, d := range decisions {
			if l, ok := d.(scheduler.Launch); ok {
				s.TaskEnded(l.Task, scheduler.Outcome{})
			} else if f, ok := d.(scheduler.Finish); ok && f.Err == nil {
				return
			}
		}
	}
	tb.Fatal("the job did not succeed")
}

func TestPlanningIsLinear(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			looks := 0
			if runToEnd(t, stack(shape.depth, shape.link, &looks)); looks > 10*shape.depth {
				t.Errorf("%d RDDs were looked at %d times", shape.depth, looks)
			}
		})
	}
}

func BenchmarkPlanning(b *testing.B) {
	for _, shape := range shapes {
		for _, depth := range []int{shape.depth / 10, shape.depth} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, depth), func(b *testing.B) {
				last := stack(depth, shape.link, nil)
				for b.Loop() {
					runToEnd(b, last)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*depth), "ns/RDD")
			})
		}
	}
}
