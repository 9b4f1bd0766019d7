// Package event defines what the scheduler says of an application as it runs. The stream is
// complete and ordered: an application's state can be rebuilt from it alone.
package event

import (
	"time"

	pb "github.com/iskra-engine/iskra/proto"
)

// Event is something that happened.
type Event struct {
	Time time.Time
	What any // one of the types below
}

// JobStarted says that an action has begun.
type JobStarted struct {
	Job               int64
	Name, Description string
	Pool              string
}

// JobEnded says that an action has ended; Error is empty if it succeeded.
type JobEnded struct {
	Job   int64
	Error string
}

// StageStarted says that an attempt of a stage has all its input.
type StageStarted struct {
	Job, Stage int64
	Attempt    int
	RDD        int64
	Tasks      int
	Parents    []int64
}

// StageSkipped says that a job reads the output which a stage left earlier.
type StageSkipped struct{ Job, Stage int64 }

// StageEnded says that an attempt is over; Error is empty if the stage is complete.
type StageEnded struct {
	Stage   int64
	Attempt int
	Error   string
}

// TaskStarted says that a task has been sent to an executor.
type TaskStarted struct {
	Task, Stage  int64
	StageAttempt int
	Partition    int
	Attempt      int
	Executor     string
	Locality     Locality
	Speculative  bool
}

// Locality is how near a task runs to its data.
type Locality string

// The levels of locality, under Spark's names.
const (
	ProcessLocal Locality = "PROCESS_LOCAL"
	NodeLocal    Locality = "NODE_LOCAL"
	NoPreference Locality = "NO_PREF"
	Anywhere     Locality = "ANY"
)

// TaskStuck says that a task has ignored the request to stop, and has been given up.
type TaskStuck struct {
	Task, Stage int64
	Partition   int
	Executor    string
}

// TaskEnded says that a task's slot is free; Error is empty if its result was accepted.
type TaskEnded struct {
	Task    int64
	Error   string
	Metrics *pb.Metrics
}

// ExecutorAdded says that an executor is ready for tasks.
type ExecutorAdded struct {
	Executor, Host string
	Cores          int
}

// ExecutorRemoved says that an executor and all that it stored are gone.
type ExecutorRemoved struct{ Executor, Reason string }

// ExecutorLeaving says that an executor takes no more tasks, and will be removed once it is not needed.
type ExecutorLeaving struct{ Executor, Reason string }

// ExecutorExcluded says that an executor takes no tasks for a time, because too many have failed on it.
type ExecutorExcluded struct {
	Executor string
	Until    time.Time
	Host     bool // so is every other on its host
}
