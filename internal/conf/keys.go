package conf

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
