package recovery_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

// savedRows in four partitions are enough for a task to write to its file several times.
const savedRows = 400_000

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s holds %v (%v), want %v", dir, got, err, want)
	}
}

// savedIDs checks that dir is a finished output with nothing left beside it, and returns its numbers.
func savedIDs(t *testing.T, dir string, partitions int) (ids []int64) {
	t.Helper()
	names := []string{"_SUCCESS"}
	for i := range partitions {
		names = append(names, fmt.Sprintf("part-%05d", i))
	}
	wantEntries(t, filepath.Dir(dir), filepath.Base(dir))
	wantEntries(t, dir, names...)
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.FieldsSeq(string(text)) {
			id, err := strconv.ParseInt(line, 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			ids = append(ids, id)
		}
	}
	return ids
}

// MAPREDUCE-7282, SPARK-39195.
func TestTaskCrashAtEachStepOfASave(t *testing.T) {
	for step, rows := range map[string]int{"file opened": 0, "half written": savedRows / 5, "all rows given": math.MaxInt} {
		t.Run(step, func(t *testing.T) {
			c, dir := start(t, 2), filepath.Join(t.TempDir(), "out")
			// The third visitor's executor has also finished a file, which must outlive it.
			gate := fault.NewGate(t, func(v fault.Visit) error {
				if _, err := os.Stat(dir); err == nil {
					t.Error("the output exists while tasks still run")
				}
				if v.Number == 2 {
					c.kill(v.Executor)
				}
				return nil
			})
			if err := fault.After(c.ids(savedRows, 4), rows, gate).SaveAsTextFile(c.ctx, dir); err != nil {
				t.Fatal(err)
			}
			wantEachOnce(t, savedIDs(t, dir, 4), savedRows)
			if got, want := gate.Repeated(), gate.Visits()[2].Partition; !slices.Equal(got, []int{want}) {
				t.Errorf("partitions %v were written again, want only %d", got, want)
			}
		})
	}
}

// SPARK-19631.
func TestAttemptThatWasGivenUpCannotCommit(t *testing.T) {
	c, dir := start(t, 2, impatient), filepath.Join(t.TempDir(), "out")
	var gate *fault.Gate
	gate = fault.NewGate(t, func(v fault.Visit) error {
		if v.Repeat == 0 {
			v.Executor.Freeze()
			fault.Await(t, "the task is tried again", func() bool { return gate.Count(0) > 1 })
			return nil
		}
		zombie := gate.Visits()[0].Executor
		zombie.Thaw()
		fault.Await(t, "the first attempt has had its chance", zombie.Gone)
		return nil
	})
	door := gate.Door
	attempts := c.ids(1, 1).MapPartitions(func(task *rdd.Task, _ iter.Seq[int64], emit func(int64)) error {
		repeat, err := door.Visit(task)
		emit(int64(repeat))
		return err
	})
	if err := attempts.SaveAsTextFile(c.ctx, dir); err != nil {
		t.Fatal(err)
	}
	if got := savedIDs(t, dir, 1); len(got) != 1 || got[0] == 0 {
		t.Errorf("the output is that of attempts %v, want the one after the first", got)
	}
}

func TestUnfinishedSaveLeavesNothing(t *testing.T) {
	for name, stop := range map[string]func(cancel func()) error{
		"injected": func(func()) error { return errors.New("injected") },
		"canceled": func(cancel func()) error {
			cancel()
			return errors.New("canceled")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, dir := start(t, 2), filepath.Join(t.TempDir(), "out")
			ctx, cancel := context.WithCancel(c.ctx)
			defer cancel()
			gate := fault.NewGate(t, func(v fault.Visit) error {
				if v.Partition == 3 {
					return stop(cancel)
				}
				return nil
			})
			wantError(t, fault.After(c.ids(savedRows, 4), savedRows/5, gate).SaveAsTextFile(ctx, dir), name)
			fault.Executors(c.ctx, t, c.App, 2)
			wantEntries(t, filepath.Dir(dir))
			if err := c.ids(100, 2).SaveAsTextFile(c.ctx, dir); err != nil {
				t.Fatal(err)
			}
			wantEachOnce(t, savedIDs(t, dir, 2), 100)
		})
	}
}
