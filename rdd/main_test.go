package rdd_test

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A table is tests that run unchanged on every master.
type table []struct {
	name string
	test func(t *testing.T, app *rdd.App)
}

func (cases table) run(t *testing.T) {
	harness.Each(t, func(t *testing.T, app *rdd.App) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) { c.test(t, app) })
		}
	})
}

// must is for a call that is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %.500v\nwant %.500v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// prints checks how rows print, in any order.
func prints[T any](t *testing.T, rows []T, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, fmt.Sprint(row))
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(t, got, want)
}

func fails(t *testing.T, err error, pattern string) {
	t.Helper()
	if err == nil || !regexp.MustCompile(`(?s)`+pattern).MatchString(err.Error()) {
		t.Errorf("got %v\nwant an error matching %s", err, pattern)
	}
}

func upTo(n int64) []int64 {
	all := make([]int64, n)
	for i := range all {
		all[i] = int64(i)
	}
	return all
}

func byRemainder(app *rdd.App, n, keys int64, partitions int) rdd.PairRDD[int64, int64] {
	return app.Range(0, n, rdd.Partitions(partitions)).MapToPair(func(i int64) (int64, int64) { return i % keys, i })
}

func identity[T any](_ *rdd.Task, in iter.Seq[T], emit func(T)) error {
	for record := range in {
		emit(record)
	}
	return nil
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
