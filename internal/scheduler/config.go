package scheduler

import "time"

// Config is the scheduler's share of the settings. A zero duration or section switches its feature off.
type Config struct {
	MaxTaskFailures  int
	MaxStageAttempts int
	TaskCPUs         int // zero means one
	// ProcessWait and NodeWait are how long tasks hold out for the executor, and then the host, of their data.
	ProcessWait, NodeWait time.Duration
	// KillTimeout is how long a killed task may go on before it counts as stuck.
	KillTimeout time.Duration
	// ExecutorWait is how long tasks wait while there is no executor that may run them.
	ExecutorWait time.Duration
	// Executors is how many to ask for at first. Zero, without Dynamic, means that nobody can be asked.
	Executors int
	// Migrate makes an executor that leaves in good order hand over what it stores.
	Migrate bool
	// Standby lets very short tasks be sent ahead. The executors must then keep to their slots themselves.
	Standby bool

	Fair        bool
	Pools       map[string]Pool
	Speculation *Speculation
	Exclusion   *Exclusion
	Dynamic     *Dynamic
}

// Pool is a share of the slots under fair scheduling.
type Pool struct {
	Fair             bool // among its own stages
	Weight, MinShare int
}

// Speculation says when a slow task gets a second copy.
type Speculation struct {
	Interval, MinRuntime time.Duration
	Quantile, Multiplier float64
}

// Exclusion says how many failures rule out an executor or a host.
type Exclusion struct {
	TaskPerExecutor, TaskPerHost   int // attempts of one task
	StagePerExecutor, StagePerHost int // distinct tasks of a stage; executors excluded for it
	AppPerExecutor, AppPerHost     int // the same, over the stages that succeeded
	Timeout                        time.Duration
}

// Dynamic makes the number of executors follow the load.
type Dynamic struct {
	Min, Max                         int
	Backlog, SustainedBacklog        time.Duration
	Idle, CachedIdle, ShuffleTimeout time.Duration // of the last two, zero means for ever
}
