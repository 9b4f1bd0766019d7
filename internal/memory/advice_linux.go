package memory

import "golang.org/x/sys/unix"

// Advice is only a hint: a kernel that refuses it costs speed, not correctness.

// preferHugePages spares a scatter most of its page faults and TLB misses.
func preferHugePages(slab []byte) { _ = unix.Madvise(slab, unix.MADV_HUGEPAGE) }

func discard(page []byte) { _ = unix.Madvise(page, unix.MADV_DONTNEED) }
