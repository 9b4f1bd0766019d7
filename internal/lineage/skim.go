package lineage

import "github.com/iskra-engine/iskra/internal/block"

// Recordwise is embedded in an operator that gives, for each record of its one input in turn, what that record alone determines.
type Recordwise struct{}

func (Recordwise) recordwise() {}

// IsRecordwise reports whether op embeds [Recordwise].
func IsRecordwise(op Operator) bool {
	_, is := op.(interface{ recordwise() })
	return is
}

// Skimmer is a source that gives only an even sample of its records while [Task.Skimming] is set.
type Skimmer interface {
	// SkimPlaces is from how many separate places, in all its partitions, the sample comes. With none it cannot skim.
	SkimPlaces() int
}

// SkimError is any failure of a task that skims. It may be only that a function expects
// to see its partition from the start, such as one that remembers a header.
type SkimError struct{ Cause string }

func (e SkimError) Error() string {
	return "a part of the input will not do as a sample, so all is read: " + e.Cause
}

// Skim makes the task read only an even sample of its input, if that can come from at least so many places.
// It is for an action with one input, before it reads. The task then adds nothing to accumulators.
func (c *Call) Skim(places int) {
	step := c.Step.Inputs[0].Step
	for step.Level == (block.Level{}) && IsRecordwise(step.Operator) {
		step = step.Inputs[0].Step
	}
	source, ok := step.Operator.(Skimmer)
	c.Skimming = ok && step.Level == (block.Level{}) && source.SkimPlaces() >= places
}
