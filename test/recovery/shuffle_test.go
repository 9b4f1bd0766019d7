package recovery_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

// largeRows in two partitions give map outputs of over 1 MiB, which are files.
const largeRows = 400_000

// SPARK-4105.
func TestDamagedFilesAreRecomputed(t *testing.T) {
	for name, keep := range map[string]func(rdd.RDD[int64]) rdd.RDD[int64]{
		"map outputs":       func(r rdd.RDD[int64]) rdd.RDD[int64] { return r.Repartition(3) },
		"cached partitions": func(r rdd.RDD[int64]) rdd.RDD[int64] { return r.Persist(rdd.DiskOnly) },
	} {
		for harmName, harm := range map[string]fault.Damage{"flip": fault.Flip, "truncate": fault.Truncate, "zero": fault.Zero, "delete": fault.Delete} {
			t.Run(name+"/"+harmName, func(t *testing.T) {
				c := start(t, 2)
				for _, place := range []float64{0, 0.5, 0.99999} {
					source := fault.NewGate(t, nil)
					kept := keep(fault.Before(c.ids(largeRows, 2), source))
					before := collect(c, kept)
					c.damage(harm, place)
					if !slices.Equal(before, collect(c, kept)) {
						t.Errorf("damage at %v changed the records", place)
					}
					wantRecomputed(t, source)
				}
			})
		}
	}
}

func TestEndlessDamageFailsTheJobAndNoOther(t *testing.T) {
	c := start(t, 1)
	shuffled := c.ids(largeRows, 2).Repartition(1)
	vandal := fault.NewGate(t, func(fault.Visit) error {
		c.damage(fault.Zero, 0.5)
		return nil
	})
	_, err := fault.Before(shuffled, vandal).Collect(c.ctx)
	wantError(t, err, "4 times", "checksum")
	wantEachOnce(t, collect(c, shuffled), largeRows)
}

// SPARK-19276.
func TestUserCodeCannotHideAFetchFailure(t *testing.T) {
	for name, react := range map[string]func(recovered any) error{
		"ignored":  func(any) error { return nil },
		"wrapped":  func(r any) error { return fmt.Errorf("my own words: %v", r) },
		"replaced": func(any) error { panic("my own panic") },
	} {
		t.Run(name, func(t *testing.T) {
			// With one attempt to a task, a failure that is put down to the task ends the job.
			c, maps, caught := start(t, 2, rdd.Conf{"spark.task.maxFailures": "1"}), fault.NewGate(t, nil), fault.NewGate(t, nil)
			shuffled, door := fault.Before(c.ids(largeRows, 2), maps).Repartition(3), caught.Door
			collect(c, shuffled)
			c.damage(fault.Truncate, 0.5)
			wantEachOnce(t, collect(c, shuffled.MapPartitions(func(task *rdd.Task, in iter.Seq[int64], emit func(int64)) (err error) {
				defer func() {
					if r := recover(); r != nil {
						_, _ = door.Visit(task)
						err = react(r)
					}
				}()
				for id := range in {
					emit(id)
				}
				return nil
			})), largeRows)
			wantRecomputed(t, maps)
			if len(caught.Visits()) == 0 {
				t.Error("the function never saw the failure")
			}
		})
	}
}

// SPARK-8029. The first attempt belongs to a cancelled job, and has not noticed.
func TestTwoAttemptsOfAMapTaskShareAnExecutor(t *testing.T) {
	c := start(t, 1, rdd.Conf{"spark.master": "local-cluster[1,2,512]"})
	first, cancel := context.WithCancel(c.ctx)
	defer cancel()
	var halfway *fault.Gate
	halfway = fault.NewGate(t, func(fault.Visit) error {
		cancel()
		fault.Await(t, "both attempts are half written", func() bool { return halfway.Count(0) > 1 })
		return nil
	})
	const n = largeRows
	door := fault.NewGate(t, nil).Door
	ids := c.ids(1, 1).MapPartitions(func(task *rdd.Task, _ iter.Seq[int64], emit func(int64)) error {
		repeat, err := door.Visit(task)
		for i := range int64(n) {
			if repeat == 0 {
				i = n - 1 - i
			}
			emit(i)
		}
		return err
	})
	shuffled := fault.After(ids, n/2, halfway).Repartition(1)
	if _, err := shuffled.Collect(first); !errors.Is(err, context.Canceled) {
		t.Fatalf("the cancelled job returned %v", err)
	}
	got := collect(c, shuffled)
	wantEachOnce(t, got, n)
	if !slices.IsSorted(got) {
		t.Error("the records are not in the second attempt's order")
	}
	if visits := halfway.Visits(); len(visits) != 2 || visits[0].Executor.PID != visits[1].Executor.PID {
		t.Errorf("the attempts were %v, want two in one process", visits)
	}
}
