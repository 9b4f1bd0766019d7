package lineage

import (
	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/codec"
)

// Sink takes a batch. It may read the batch until it returns, but not write to it. Whatever the
// records point to becomes the sink's own: no other record, and nothing upstream, shares it.
type Sink func(codec.Batch)

// Operator computes one partition, pushing it into sink. It fails with [Task.Fail].
//
// An operator is shipped once to each executor and shared by its tasks, so it must not change.
// It keeps its state in exported or unexported struct fields, never in a closure, and holds users'
// functions as a [Snapshot].
type Operator interface {
	Compute(c *Call, sink Sink)
}

// Step is a node, an action or a shuffle's writer, as an executor sees it.
type Step struct {
	ID int64
	Origin
	Operator Operator
	Records  codec.Records // of its output
	Level    block.Level
	Inputs   []Input
}

// Input is a step in the same stage, or else a shuffle.
type Input struct {
	Step    *Step
	Shuffle int64
	Buckets int // of each partition of the shuffle
	Records codec.Records
}

// Plan is one stage's lineage, back to its shuffles.
type Plan struct {
	Last    *Step
	Shuffle int64 // that a map stage writes
}

// MapPlan returns the encoded plan of the stage that writes s from n.
func MapPlan(n *Node, s *Shuffle) ([]byte, error) { return encodePlan(n, s.writer, s.id) }

// ResultPlan returns the encoded plan of a job's last stage.
func ResultPlan(job *Job) ([]byte, error) { return encodePlan(job.Node, *job.Action, 0) }

func encodePlan(n *Node, last Step, shuffle int64) ([]byte, error) {
	steps := map[*Node]*Step{}
	var nodes []*Node
	inputFrom := func(n *Node) Input {
		if steps[n] == nil {
			steps[n], nodes = &Step{ID: n.id, Origin: n.Origin, Records: n.Records, Level: n.Level()}, append(nodes, n)
		}
		return Input{Step: steps[n], Records: n.Records}
	}
	last.Inputs = []Input{inputFrom(n)}
	for i := 0; i < len(nodes); i++ {
		step, layout := steps[nodes[i]], nodes[i].Layout()
		step.Operator = layout.Operator
		for _, d := range layout.Dependencies {
			if s, ok := d.Shuffle.(*Shuffle); ok {
				step.Inputs = append(step.Inputs, Input{Shuffle: s.id, Buckets: s.buckets, Records: s.writer.Records})
			} else {
				step.Inputs = append(step.Inputs, inputFrom(d.Parent.(*Node)))
			}
		}
	}
	payload, _, err := closure.Marshal(&Plan{&last, shuffle})
	return payload, err
}

// DecodePlan is the inverse of MapPlan and ResultPlan.
func DecodePlan(payload []byte) (*Plan, error) {
	v, _, err := closure.Unmarshal(payload)
	if err != nil {
		return nil, err
	}
	return v.(*Plan), nil
}
