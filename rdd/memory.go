package rdd

// MemoryUsage is a reading of the memory of a task and its executor, in bytes.
type MemoryUsage struct {
	// Spilled is what the task has written to disk so far for want of memory.
	Spilled int64

	Execution int64 // held by all running tasks
	Storage   int64 // cached partitions, map output that is in memory, broadcasts and indexes
	OffHeap   int64
	// User is the live heap less what the engine holds, at the last garbage collection.
	// In local mode it is measured only under [Main].
	User int64
	// UserRegion is how much of that the executor has room for. Beyond it, the engine gets less.
	UserRegion int64
}

// Memory reports what the task and its executor use now.
func (t *Task) Memory() MemoryUsage {
	c := t.running()
	u := c.Manager.Usage()
	return MemoryUsage{c.Metrics.GetSpilledBytes(), u.Execution, u.Cached + u.Shuffle + u.Fixed, u.OffHeap, u.User, c.Manager.Regions().User}
}
