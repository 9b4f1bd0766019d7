//go:build integration && linux

package chaos_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/iskra-engine/iskra/test/fault"
)

// An outcome is what a child did and left.
type outcome struct {
	counts      map[string]int // of its operations, by name
	hit         *operation     // at which the fault began, if it did
	answer, log string
	saved       string // the digest of the output directory, if there is one
	state       *os.ProcessState
}

// An injection gives the fate of the operation at which a fault begins, and of each after that.
type injection func(op operation, first bool, child *os.Process) unix.Errno

// A trigger is the operation of a name that has so many of that name before it. Counting by name
// reaches every kind of operation even when concurrent tasks interleave differently in each run.
type trigger struct {
	name   string
	number int
	inject injection
}

func runChild(t *testing.T, name string, d disk, at trigger) outcome {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, o := fault.Context(t), outcome{counts: map[string]int{}}
	var answer, log strings.Builder
	cmd := exec.CommandContext(ctx, binary)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), scenarioVariable+"="+name, directoryVariable+"="+d.root), &answer, &log
	cmd.WaitDelay = time.Second
	_ = supervise(t, cmd, d.root, func(op operation) unix.Errno { // the state says how it ended
		first := op.name == at.name && o.counts[op.name] == at.number
		if o.counts[op.name]++; first {
			o.hit = &op
		}
		if o.hit == nil {
			return 0
		}
		return at.inject(op, first, cmd.Process)
	})
	if ctx.Err() != nil {
		t.Fatalf("the job has hung:\n%s", &log)
	}
	o.answer, o.log, o.state = answer.String(), log.String(), cmd.ProcessState
	if o.saved, err = digestDir(d.output()); err != nil {
		t.Fatal(err)
	}
	return o
}

// eachOperation runs a scenario with a fault at its first write, then at its second, and so on until
// it ends before the fault, and likewise for every other operation.
// It checks what must hold after any fault, and leaves the rest to check.
func eachOperation(t *testing.T, name string, inject injection, check func(d disk, got, want outcome)) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	d := disk{root: filepath.Join(root, "disk")}
	run := func(at trigger) outcome {
		if err := errors.Join(os.RemoveAll(d.root), os.Mkdir(d.root, 0o700)); err != nil {
			t.Fatal(err)
		}
		return runChild(t, name, d, at)
	}
	want := run(trigger{})
	if !want.state.Success() || want.answer == "" {
		t.Fatalf("without a fault, %v:\n%s", want.state, want.log)
	}
	hits, failures := map[string]int{}, 0
	for _, kind := range slices.Sorted(maps.Keys(want.counts)) {
		for ; ; hits[kind]++ {
			got := run(trigger{kind, hits[kind], inject})
			if got.hit == nil {
				break
			}
			if got.answer != "" && (got.answer != want.answer || got.saved != want.saved) || got.saved != "" && got.saved != want.saved {
				t.Errorf("got %q and %q, want %q and %q", got.answer, got.saved, want.answer, want.saved)
			}
			wantNothingPartial(t, d, want.saved)
			if check(d, got, want); t.Failed() {
				t.Fatalf("that was after a fault at %s number %d, of %s; %v:\n%s", kind, hits[kind], got.hit.path, got.state, got.log)
			}
			if got.answer == "" {
				failures++
			}
		}
	}
	t.Logf("%d faults stopped the job, of %v", failures, hits)
	for _, name := range scenarios[name].needs {
		if hits[name] == 0 {
			t.Errorf("no fault hit a %s", name)
		}
	}
}

// wantNothingPartial checks that a marker lies only beside complete output, and that all else is hidden.
func wantNothingPartial(t *testing.T, d disk, complete string) {
	t.Helper()
	parent := filepath.Dir(d.output())
	_ = filepath.WalkDir(parent, func(path string, _ fs.DirEntry, _ error) error { // there may be no parent
		dir, name := filepath.Dir(path), filepath.Base(path)
		if name == "_SUCCESS" {
			if digest, err := digestDir(dir); digest != complete {
				t.Errorf("%s lies beside %s (%v)", path, digest, err)
			}
		}
		if dir == parent && path != d.output() && name[0] != '.' {
			t.Errorf("%s could be read as data", path)
		}
		return nil
	})
}

// ioError fails an operation. A failed close loses data, as it does when a server refuses delayed writes.
func ioError(op operation) unix.Errno {
	if info, err := os.Stat(op.path); err == nil && op.name == closeWritten {
		_ = os.Truncate(op.path, info.Size()/2) // it may have been removed
	}
	return unix.EIO
}

func wantClearEnd(t *testing.T, got outcome) {
	t.Helper()
	_, failure, _ := strings.Cut(got.log, failurePrefix)
	if !got.state.Success() && (got.state.ExitCode() != 1 || !strings.Contains(failure, unix.EIO.Error())) {
		t.Error("the job failed without naming the cause")
	}
}

func failOnce(op operation, first bool, _ *os.Process) unix.Errno {
	if !first {
		return 0
	}
	return ioError(op)
}

func TestEachFileOperationFailsOnce(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			eachOperation(t, name, failOnce, func(d disk, got, _ outcome) {
				wantClearEnd(t, got)
				// The driver's own steps of a save are not tried again.
				inTask := strings.HasPrefix(got.hit.path, d.scratch()) ||
					strings.HasPrefix(filepath.Base(got.hit.path), "attempt") && got.hit.name != "rename"
				if s.retries && inTask && got.answer == "" {
					t.Error("the job failed with attempts to spare")
				}
				if got.answer == "" && got.saved != "" {
					t.Error("a save that failed has left output")
				}
			})
		})
	}
}

// The disk stays broken, so that cleaning up fails too.
func TestEachFileOperationFailsForGood(t *testing.T) {
	failAll := func(op operation, _ bool, _ *os.Process) unix.Errno { return ioError(op) }
	for _, name := range []string{"spill with retry", "save with retry"} {
		t.Run(name, func(t *testing.T) {
			eachOperation(t, name, failAll, func(_ disk, got, _ outcome) { wantClearEnd(t, got) })
		})
	}
}

// MAPREDUCE-7282.
func TestDriverCrashAtEachStepOfASave(t *testing.T) {
	crash := func(_ operation, _ bool, driver *os.Process) unix.Errno {
		_ = driver.Kill() // the check below shows whether it died
		return unix.EIO
	}
	eachOperation(t, "save", crash, func(d disk, got, want outcome) {
		if got.state.Exited() {
			t.Error("the driver was not killed")
		}
		if got.saved == "" {
			if again := runChild(t, "save", d, trigger{}); again.saved != want.saved {
				t.Errorf("the next run saved %q:\n%s", again.saved, again.log)
			}
		}
	})
}
