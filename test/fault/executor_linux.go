package fault

import "golang.org/x/sys/unix"

// LimitFileSize makes the process's writes fail beyond so many bytes of any file.
func (e Executor) LimitFileSize(bytes uint64) bool {
	return !e.Gone() && unix.Prlimit(e.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil) == nil
}
