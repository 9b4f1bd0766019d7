package memory

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// PageSize is the unit in which bulk memory is lent.
const PageSize = 256 << 10

// slabSize is how much address space is mapped at a time; memory becomes resident only when touched.
const slabSize = 32 << 20

// A pool recycles pages that lie outside the Go heap. The manager's lock guards it.
// Address space is never unmapped, so a stale view of a page cannot fault.
type pool struct {
	warm [][]byte // free and resident
	cold [][]byte // free and given back to the system, or never touched
	lent int
}

func (p *pool) resident() int64 { return int64(p.lent+len(p.warm)) * PageSize }

// get returns a page whose contents are arbitrary.
func (p *pool) get() ([]byte, error) {
	from := &p.warm
	if len(p.warm) == 0 {
		from = &p.cold
	}
	if len(*from) == 0 {
		slab, err := unix.Mmap(-1, 0, slabSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return nil, fmt.Errorf("map memory: %w", err)
		}
		preferHugePages(slab)
		for end := slabSize; end > 0; end -= PageSize {
			p.cold = append(p.cold, slab[end-PageSize:end:end])
		}
	}
	last := len(*from) - 1
	page := (*from)[last]
	*from = (*from)[:last]
	p.lent++
	return page, nil
}

func (p *pool) put(pages [][]byte) {
	p.warm = append(p.warm, pages...)
	p.lent -= len(pages)
}

// trim gives free pages back to the system until at most keep bytes of them stay resident.
func (p *pool) trim(keep int64) {
	for len(p.warm) > 0 && int64(len(p.warm))*PageSize > keep {
		last := len(p.warm) - 1
		discard(p.warm[last])
		p.cold, p.warm = append(p.cold, p.warm[last]), p.warm[:last]
	}
}
