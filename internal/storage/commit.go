package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
)

// Output is a directory being written. It appears whole, by one rename, or not at all.
//
// Each task attempt writes a file of its own in a hidden directory beside the destination. The
// driver alone commits, taking the file of the attempt whose success it accepted, so attempts
// never race and a late one cannot change anything.
type Output struct {
	Dir     string
	Staging string
}

// Begin prepares to write dir, which must not exist.
func Begin(ctx context.Context, store Store, dir string) (Output, error) {
	if err := refuseExisting(ctx, store, dir); err != nil {
		return Output{}, err
	}
	o := Output{dir, path.Join(path.Dir(dir), "."+path.Base(dir)+".incomplete-"+rand.Text()[:12])}
	if err := store.MakeDirs(ctx, o.ready()); err != nil {
		return Output{}, fmt.Errorf("write %s: %w", dir, err)
	}
	return o, nil
}

func refuseExisting(ctx context.Context, store Store, dir string) error {
	_, err := store.Stat(ctx, dir)
	switch {
	case err == nil:
		return fmt.Errorf("output %s: %w; remove it or choose another path", dir, fs.ErrExist)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

func (o Output) ready() string { return path.Join(o.Staging, "ready") }

// CreateAttempt opens the file of one task attempt, and returns the name to commit it by.
func (o Output) CreateAttempt(ctx context.Context, store Store, task int64) (name string, _ io.WriteCloser, _ error) {
	name = fmt.Sprintf("attempt-%d", task)
	w, err := store.Create(ctx, path.Join(o.Staging, name))
	return name, w, err
}

// Commit publishes the attempts' files, one for each partition in order, with a _SUCCESS marker.
func (o Output) Commit(ctx context.Context, store Store, attempts []string) error {
	for partition, name := range attempts {
		if err := store.Rename(ctx, path.Join(o.Staging, name), path.Join(o.ready(), fmt.Sprintf("part-%05d", partition))); err != nil {
			return err
		}
	}
	marker, err := store.Create(ctx, path.Join(o.ready(), "_SUCCESS"))
	if err != nil {
		return err
	}
	if err := errors.Join(marker.Close(), refuseExisting(ctx, store, o.Dir)); err != nil {
		return err
	}
	return store.Rename(ctx, o.ready(), o.Dir)
}

// Clean removes what has not been committed. The directory is renamed first, so that an attempt
// that is still running cannot add a file behind the removal.
func (o Output) Clean(ctx context.Context, store Store) error {
	doomed := o.Staging + "-x"
	if err := store.Rename(ctx, o.Staging, doomed); err != nil {
		doomed = o.Staging
	}
	return store.RemoveAll(ctx, doomed)
}
