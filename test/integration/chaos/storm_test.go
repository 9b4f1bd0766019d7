//go:build integration && linux

package chaos_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/iskra-engine/iskra/test/fault"
)

// A blow is one planned fault.
type blow struct {
	kind  *kind
	visit int           // to the gate, which sets it off
	delay time.Duration // lets it land anywhere in the engine's own code; with none, the visitor waits for it
	span  time.Duration // of a fault that passes
	// target and place, from 0 to 1, choose an executor or a file, and a place in that.
	target, place float64
}

type kind struct {
	name   string
	weight int
	// lasting says that one such fault can fail any number of attempts.
	lasting bool
	strike  func(*storm, blow) (landed bool)
}

var kinds = []*kind{
	{"kill", 6, false, func(s *storm, b blow) bool { return s.executor(b).Kill() }},
	{"pause", 2, false, func(s *storm, b blow) bool { return s.freeze(b, b.span) }},
	{"freeze", 1, false, func(s *storm, b blow) bool { return s.freeze(b, time.Hour) }},
	{"flip a bit", 3, false, damage(fault.Flip)},
	{"truncate", 2, false, damage(fault.Truncate)},
	{"zero", 1, false, damage(fault.Zero)},
	{"delete", 2, false, damage(fault.Delete)},
	{"fill the disk for a moment", 1, true, func(s *storm, b blow) bool { return s.fill(b.span) }},
	{"fill the disk for good", 1, true, func(s *storm, _ blow) bool { return s.fill(time.Hour) }},
	{"limit file size", 1, true, (*storm).limit},
}

// plan draws one to five blows for a job whose tasks visit the gate so many times.
func plan(random *rand.Rand, visits int) []blow {
	var urn []*kind
	for _, k := range kinds {
		for range k.weight {
			urn = append(urn, k)
		}
	}
	blows := make([]blow, 1+random.IntN(5))
	for i := range blows {
		blows[i] = blow{
			kind: urn[random.IntN(len(urn))], visit: random.IntN(visits), target: random.Float64(), place: random.Float64(),
			delay: time.Duration(max(0, random.IntN(8000)-3000)) * time.Microsecond, span: time.Duration(1+random.IntN(60)) * time.Millisecond,
		}
	}
	return blows
}

// A storm carries out a plan on one application.
type storm struct {
	gate    *fault.Gate
	disk    disk
	calm    chan struct{}
	pending sync.WaitGroup

	mu     sync.Mutex
	landed []*kind
}

func newStorm(t *testing.T, d disk, blows []blow) *storm {
	s := &storm{disk: d, calm: make(chan struct{})}
	s.gate = fault.NewGate(t, func(v fault.Visit) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, b := range blows {
			if b.visit == v.Number && b.delay == 0 {
				s.strike(b)
			} else if b.visit == v.Number && !s.over() {
				s.after(b.delay, func() {
					s.mu.Lock()
					defer s.mu.Unlock()
					s.strike(b)
				})
			}
		}
		return nil
	})
	return s
}

func (s *storm) strike(b blow) {
	if !s.over() && b.kind.strike(s, b) {
		s.landed = append(s.landed, b.kind)
	}
}

func (s *storm) over() bool {
	select {
	case <-s.calm:
		return true
	default:
		return false
	}
}

// after calls f once delay has passed, or the storm has.
func (s *storm) after(delay time.Duration, f func()) {
	s.pending.Go(func() {
		select {
		case <-time.After(delay):
		case <-s.calm:
		}
		f()
	})
}

// end lifts the faults that pass, and returns those that landed.
func (s *storm) end() []*kind {
	s.mu.Lock()
	close(s.calm)
	s.mu.Unlock()
	s.pending.Wait()
	return s.landed
}

// executor chooses among those of the latest visitors.
func (s *storm) executor(b blow) fault.Executor {
	visits := s.gate.Visits()
	return pick(visits[max(0, len(visits)-executors):], b.target).Executor
}

func pick[T any](choices []T, where float64) T { return choices[int(where*float64(len(choices)))] }

func (s *storm) freeze(b blow, span time.Duration) bool {
	e := s.executor(b)
	defer s.after(span, func() { e.Thaw() })
	return e.Freeze()
}

func damage(harm fault.Damage) func(*storm, blow) bool {
	return func(s *storm, b blow) bool {
		files := fault.Files(s.disk.scratch())
		return len(files) > 0 && harm(pick(files, b.target), b.place) == nil
	}
}

// limit gives one executor a disk that, for a while, takes only the start of each file.
func (s *storm) limit(b blow) bool {
	e := s.executor(b)
	defer s.after(b.span, func() { e.LimitFileSize(unix.RLIM_INFINITY) })
	return e.LimitFileSize(uint64(b.place * (1 << 20)))
}

// fill takes, for a while, all the free space under both the scratch files and the output.
func (s *storm) fill(span time.Duration) bool {
	if !s.disk.small {
		return false
	}
	filler, err := os.CreateTemp(s.disk.root, "filler")
	if err != nil {
		return false
	}
	// Removing it is not enough, since an executor that is being started holds a copy of the descriptor.
	defer s.after(span, func() { _ = errors.Join(filler.Truncate(0), filler.Close(), os.Remove(filler.Name())) })
	var size int64
	for step := int64(diskSize); step >= 4096; step /= 2 {
		var stat unix.Statfs_t
		for unix.Statfs(s.disk.root, &stat) == nil && int64(stat.Bavail)*stat.Bsize >= step && unix.Fallocate(int(filler.Fd()), 0, size, step) == nil {
			size += step
		}
	}
	return size > 0
}

const diskSize = 128 << 20

// A disk holds one run's scratch files, checkpoints and output.
type disk struct {
	root  string
	small bool // it is a file system of its own, which may be filled
}

func (d disk) scratch() string     { return filepath.Join(d.root, "scratch") }
func (d disk) checkpoints() string { return filepath.Join(d.root, "checkpoints") }
func (d disk) output() string      { return filepath.Join(d.root, "results", "out") }

func newDisk(t *testing.T) disk {
	d := disk{root: t.TempDir()}
	err := unix.Mount("chaos", d.root, "tmpfs", 0, fmt.Sprintf("size=%d,mode=0700", diskSize))
	if errors.Is(err, unix.EPERM) && os.Getenv("CI") == "" {
		return d
	} else if err != nil {
		t.Fatalf("mount a small disk: %v", err)
	}
	t.Cleanup(func() {
		if err := unix.Unmount(d.root, unix.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	d.small = true
	return d
}
