package conf

import "time"

// Scheduling and liveness.
var (
	TaskMaxFailures = declare("spark.task.maxFailures", integer(1), "4",
		"How many attempts of one task may fail before the job does. `local` masters use 1, or the F of `local[N,F]`.")
	StageMaxAttempts = declare("spark.stage.maxConsecutiveAttempts", integer(1), "4",
		"How many attempts of a stage in a row may lose their input before the job fails.")
	LocalityWait = declare("spark.locality.wait", duration("ms", 0), "3s",
		"How long a task waits for a slot beside its data before it takes one further away.")
	HeartbeatInterval = declare("spark.executor.heartbeatInterval", duration("ms", time.Millisecond), "10s",
		"How often an executor and its driver tell each other that they are alive.")
	NetworkTimeout = declare("spark.network.timeout", duration("s", time.Millisecond), "120s",
		"How long a peer may be silent before it counts as lost.")
)
