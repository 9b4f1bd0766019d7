package memory

import "golang.org/x/sys/unix"

func allowHugePages([]byte, bool) {}

// discard is only a hint: a kernel that refuses it keeps the page resident.
func discard(page []byte) { _ = unix.Madvise(page, unix.MADV_FREE) }
