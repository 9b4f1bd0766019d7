package conf

import "github.com/docker/go-units"

// MinMemory is the smallest size of a driver or executor.
const MinMemory = 64 * units.MiB

// Memory.
var (
	DriverMemory = declare("spark.driver.memory", size("MiB", MinMemory), "",
		"Memory for the driver, and so for tasks in local mode. Default: half of what the machine or cgroup offers.")
	DriverMemoryOverhead = declare("spark.driver.memoryOverhead", size("MiB", 0), "",
		"What the driver may hold beyond its memory. Default: a tenth of that, and at least 384 MiB.")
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
	OffHeapEnabled = declare("spark.memory.offHeap.enabled", boolean, "",
		"Whether `spark.memory.offHeap.size` counts. Default: true, so the size alone is enough.")
	MaxResultSize = declare("spark.driver.maxResultSize", size("B", 0), "1g",
		"The most encoded bytes that one action may bring to the driver; 0 means no limit.")
)

// Checkpoints.
var (
	CheckpointDir = declare("spark.checkpoint.dir", text, "",
		"Where `Checkpoint` writes, unless `App.SetCheckpointDir` says otherwise. Every executor must be able to reach it.")
	CleanCheckpoints = declare("spark.cleaner.referenceTracking.cleanCheckpoints", boolean, "true",
		"Whether a checkpoint's files are removed once the program can no longer reach its RDD, or the application closes.")
)
