package conf

import (
	"time"

	"github.com/docker/go-units"
)

// ExecutorEnvPrefix starts the keys that set environment variables in executor processes.
const ExecutorEnvPrefix = "spark.executorEnv."

// The application.
var (
	MasterURL = declare("spark.master", kind[Master]{"master URL", ParseMaster}, "local[*]",
		"Where tasks run.")
	AppName = declare("spark.app.name", text, "",
		"The application's name. Default: the name of its binary.")
	LogLevel = declare("spark.log.level", oneOf("debug", "info", "warn", "error"), "warn",
		"The least severe kind of message that the engine writes to standard error.")
	LocalDir = declare("spark.local.dir", text, "",
		"Where shuffle and spill files go. Default: the system's temporary directory.")
	Files = declare("spark.files", list, "",
		"Files that every executor gets a copy of; tasks find them with `Task.File`.")
	DefaultParallelism = declare("spark.default.parallelism", integer(1), "",
		"The number of partitions where an operation names none. Default: the application's cores.")
	MaxSplitBytes = declare("spark.files.maxPartitionBytes", size("B", 1), "32m",
		"The most bytes of a file that one partition reads.")
)

// Memory.
var (
	DriverMemory = declare("spark.driver.memory", size("MiB", MinMemory), "",
		"Memory for the driver, and so for tasks in local mode. Default: half of what the machine or cgroup offers.")
	ExecutorMemory = declare("spark.executor.memory", size("MiB", MinMemory), "1g",
		"Memory for each executor. Under `local-cluster` the default is the size in the master URL.")
	ExecutorMemoryOverhead = declare("spark.executor.memoryOverhead", size("MiB", 0), "",
		"What an executor's container holds beyond its memory. Default: a tenth of that, and at least 384 MiB.")
	MemoryFraction = declare("spark.memory.fraction", number(0.05, 1), "0.6",
		"The share of usable memory for execution and storage; the rest is for user code.")
	StorageFraction = declare("spark.memory.storageFraction", fraction, "0.5",
		"The share of execution and storage memory from which execution cannot evict cached partitions.")
	OffHeapSize = declare("spark.memory.offHeap.size", size("B", 0), "0",
		"Memory beyond the executor's own for partitions persisted at the `OffHeap` level.")
	MaxResultSize = declare("spark.driver.maxResultSize", size("B", 0), "1g",
		"The most encoded bytes that one action may bring to the driver; 0 means no limit.")
)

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

// MinMemory is the smallest size of a driver or executor.
const MinMemory = 64 * units.MiB
