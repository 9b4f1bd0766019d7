package spool

import "golang.org/x/sys/unix"

// reserve allocates a range of a file at once, which spares the file system accounting for each block.
// It is only a hint: the write reports what goes wrong.
func reserve(fd int, offset, size int64) {
	_ = unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
