package memory

import "golang.org/x/sys/unix"

// Advice is only a hint: a kernel that refuses it costs speed, not correctness.

// allowHugePages, where allowed, spares a scatter most of its page faults and TLB misses.
func allowHugePages(region []byte, allowed bool) {
	advice := unix.MADV_NOHUGEPAGE
	if allowed {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(region, advice)
}

func discard(region []byte) { _ = unix.Madvise(region, unix.MADV_DONTNEED) }
