package memory

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PageSize is the unit in which bulk memory is lent.
const PageSize = 256 << 10

const (
	// A chunk is one huge page, which the kernel makes resident all at once.
	chunkSize     = 2 << 20
	pagesPerChunk = chunkSize / PageSize
	// slabSize is how much address space is mapped at a time.
	slabSize = 16 * chunkSize
)

// A pool recycles pages that lie outside the Go heap. The manager's lock guards it.
// Address space is never unmapped, so a stale view of a page cannot fault.
//
// The count of resident pages holds with transparent huge pages too: a chunk is counted whole when
// its first page is lent, and one that is partly given back is kept from being a huge page again.
type pool struct {
	warm   []unsafe.Pointer // free pages that are resident
	scraps []unsafe.Pointer // free pages that are not, of chunks that are partly in use
	chunks []unsafe.Pointer // free, and not resident
	lent   int
}

func (p *pool) resident() int64 { return int64(p.lent+len(p.warm)) * PageSize }

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

func pop(from *[]unsafe.Pointer) unsafe.Pointer {
	last := (*from)[len(*from)-1]
	*from = (*from)[:len(*from)-1]
	return last
}

// get returns a page whose contents are arbitrary.
func (p *pool) get() ([]byte, error) {
	from := &p.warm
	if len(p.warm) == 0 && len(p.scraps) > 0 {
		from = &p.scraps
	} else if len(p.warm) == 0 {
		if err := p.openChunk(); err != nil {
			return nil, err
		}
	}
	p.lent++
	return bytesAt(pop(from), PageSize), nil
}

func (p *pool) openChunk() error {
	if len(p.chunks) == 0 {
		slab, err := unix.Mmap(-1, 0, slabSize+chunkSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return fmt.Errorf("map memory: %w", err)
		}
		slab = slab[-uintptr(unsafe.Pointer(&slab[0]))%chunkSize:][:slabSize]
		allowHugePages(slab, true)
		for at := slabSize - chunkSize; at >= 0; at -= chunkSize {
			p.chunks = append(p.chunks, unsafe.Pointer(&slab[at]))
		}
	}
	chunk := pop(&p.chunks)
	for at := chunkSize - PageSize; at >= 0; at -= PageSize {
		p.warm = append(p.warm, unsafe.Add(chunk, at))
	}
	return nil
}

func (p *pool) put(pages [][]byte) {
	for _, page := range pages {
		p.warm = append(p.warm, unsafe.Pointer(&page[0]))
	}
	p.lent -= len(pages)
}

// trim is release with a chunk of slack, so that it is seldom needed.
func (p *pool) trim(keep int64) {
	if keep = max(keep, 0); int64(len(p.warm))*PageSize > keep+chunkSize {
		p.release(keep)
	}
}

// release gives free pages back to the system until at most keep bytes of them stay resident.
func (p *pool) release(keep int64) {
	byAddress := func(a, b unsafe.Pointer) int { return cmp.Compare(uintptr(a), uintptr(b)) }
	slices.SortFunc(p.warm, byAddress)
	kept := min(len(p.warm), int(keep/PageSize))
	going := p.warm[kept:]
	cold := slices.Concat(p.scraps, going)
	slices.SortFunc(cold, byAddress)
	p.warm, p.scraps = p.warm[:kept], p.scraps[:0]
	for len(cold) > 0 {
		page := cold[0]
		chunk := unsafe.Add(page, -int(uintptr(page)%chunkSize))
		if page == chunk && len(cold) >= pagesPerChunk && cold[pagesPerChunk-1] == unsafe.Add(chunk, chunkSize-PageSize) {
			discard(bytesAt(chunk, chunkSize))
			allowHugePages(bytesAt(chunk, chunkSize), true)
			p.chunks, cold = append(p.chunks, chunk), cold[pagesPerChunk:]
			continue
		}
		if _, resident := slices.BinarySearchFunc(going, page, byAddress); resident {
			allowHugePages(bytesAt(chunk, chunkSize), false)
			discard(bytesAt(page, PageSize))
		}
		p.scraps, cold = append(p.scraps, page), cold[1:]
	}
}
