// Package local is the [storage.Store] of the machine's own file system.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/iskra-engine/iskra/internal/storage"
)

// Store reads and writes local paths, following symbolic links.
type Store struct{}

func entryOf(path string, info fs.FileInfo) storage.Entry {
	return storage.Entry{Path: path, IsDir: info.IsDir(), Size: info.Size(), Version: strconv.FormatInt(info.ModTime().UnixNano(), 36)}
}

// Stat implements [storage.Store].
func (Store) Stat(_ context.Context, path string) (storage.Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return storage.Entry{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return storage.Entry{}, fmt.Errorf("%s is not a regular file: tasks must be able to read their input again", path)
	}
	return entryOf(path, info), nil
}

func (s Store) statAll(ctx context.Context, paths []string) ([]storage.Entry, error) {
	slices.Sort(paths)
	entries := make([]storage.Entry, 0, len(paths))
	for _, path := range paths {
		e, err := s.Stat(ctx, path)
		if err != nil && !storage.IsHidden(filepath.Base(path)) { // editors leave dangling hidden links
			return nil, err
		} else if err == nil {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// List implements [storage.Store].
func (s Store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = filepath.Join(dir, e.Name())
	}
	return s.statAll(ctx, paths)
}

// Glob implements [storage.Store]. Leading directories that exist as they are spelled are no part of
// the pattern: a relative glob starts with the working directory, whatever characters that has.
func (s Store) Glob(ctx context.Context, pattern string) ([]storage.Entry, error) {
	base := filepath.Dir(pattern)
	for info, err := os.Stat(base); base != "/" && (err != nil || !info.IsDir()); info, err = os.Stat(base) {
		base = filepath.Dir(base)
	}
	paths, err := doublestar.Glob(os.DirFS(base), strings.TrimPrefix(pattern[len(base):], "/"), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", pattern, err)
	}
	for i, path := range paths {
		paths[i] = filepath.Join(base, path)
	}
	return s.statAll(ctx, paths)
}

// Open implements [storage.Store].
func (Store) Open(_ context.Context, file storage.Entry, offset int64) (io.ReadCloser, error) {
	f, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	r := &reader{io.NewSectionReader(f, offset, file.Size-offset), f, file}
	if err := r.unchanged(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return r, nil
}

type reader struct {
	io.Reader
	file     *os.File
	expected storage.Entry
}

func (r *reader) unchanged() error {
	info, err := r.file.Stat()
	if err == nil && entryOf(r.expected.Path, info) != r.expected {
		err = fmt.Errorf("input %s has changed since the job listed it", r.expected.Path)
	}
	return err
}

func (r *reader) Close() error { return errors.Join(r.unchanged(), r.file.Close()) }

// Create implements [storage.Store].
func (Store) Create(_ context.Context, path string) (io.WriteCloser, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// MakeDirs implements [storage.Store].
func (Store) MakeDirs(_ context.Context, path string) error { return os.MkdirAll(path, 0o777) }

// Rename implements [storage.Store].
func (Store) Rename(_ context.Context, from, to string) error { return os.Rename(from, to) }

// RemoveAll implements [storage.Store].
func (Store) RemoveAll(_ context.Context, path string) error { return os.RemoveAll(path) }
