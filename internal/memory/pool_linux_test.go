package memory

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// residentBytes asks the kernel about the chunks that pages have come from.
func residentBytes(t *testing.T, chunks map[uintptr]bool) (total int64) {
	flags := make([]byte, chunkSize/os.Getpagesize())
	for chunk := range chunks {
		if _, _, errno := unix.Syscall(unix.SYS_MINCORE, chunk, chunkSize, uintptr(unsafe.Pointer(&flags[0]))); errno != 0 {
			t.Fatal(errno)
		}
		for _, flag := range flags {
			total += int64(flag&1) * int64(os.Getpagesize())
		}
	}
	return total
}

func TestPoolCountsAllThatIsResident(t *testing.T) {
	var p pool
	var lent [][]byte
	random, chunks := rand.New(rand.NewPCG(1, 2)), map[uintptr]bool{}
	for round := range 40 {
		for range random.IntN(40) {
			page, err := p.get()
			if err != nil {
				t.Fatal(err)
			}
			page[0], page[PageSize-1] = 1, 1
			lent, chunks[uintptr(unsafe.Pointer(&page[0]))&^(chunkSize-1)] = append(lent, page), true
		}
		if actual := residentBytes(t, chunks); actual > p.resident() {
			t.Fatalf("round %d: %d bytes are resident, and the pool counts %d", round, actual, p.resident())
		}
		random.Shuffle(len(lent), func(i, j int) { lent[i], lent[j] = lent[j], lent[i] })
		keep := random.IntN(len(lent) + 1)
		p.put(lent[keep:])
		lent = lent[:keep]
		p.release(random.Int64N(8) * PageSize)
		for _, page := range lent {
			if page[0] != 1 || page[PageSize-1] != 1 {
				t.Fatalf("round %d: a page in use was given back", round)
			}
		}
	}
	p.put(lent)
	if p.release(0); residentBytes(t, chunks) != 0 || len(p.scraps) != 0 {
		t.Errorf("at the end %d bytes are resident, and %d pages are in no whole chunk", residentBytes(t, chunks), len(p.scraps))
	}
}

func TestFreePagesAreGivenBackWhenIdle(t *testing.T) {
	t.Parallel()
	m := managerOf(16, 8)
	task := m.NewTask(t.Context(), nil)
	h := task.Hold(nil)
	if err := h.Require(unit); err != nil {
		t.Fatal(err)
	}
	if _, err := h.Page(); err != nil || m.Usage().Mapped == 0 {
		t.Fatal("no page is resident: ", err)
	}
	task.Close()
	for deadline := time.Now().Add(time.Minute); m.Usage().Mapped > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the pages are still resident")
		}
	}
}
