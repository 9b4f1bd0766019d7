// Package storage is how the engine reaches users' files: the [Store] interface, the expansion of
// input paths, and the all-or-nothing commit of output. Its subpackages implement stores.
package storage

import (
	"context"
	"io"
)

// Entry describes a file or directory. Path is absolute, so it means the same in every process.
type Entry struct {
	Path  string
	IsDir bool
	Size  int64
	// Version changes when the contents do: a modification time or an ETag.
	Version string
}

// Store is a file system. Errors for a missing or existing path wrap fs.ErrNotExist and fs.ErrExist.
type Store interface {
	Stat(ctx context.Context, path string) (Entry, error)
	// List returns a directory's entries, by name.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Glob returns the entries that match a pattern, by name.
	Glob(ctx context.Context, pattern string) ([]Entry, error)
	// Open reads a file from offset on. Reading or closing fails if the file is not the given version.
	Open(ctx context.Context, file Entry, offset int64) (io.ReadCloser, error)

	// Create makes a new file in an existing directory.
	Create(ctx context.Context, path string) (io.WriteCloser, error)
	MakeDirs(ctx context.Context, path string) error
	// Rename is atomic, and does not replace a directory.
	Rename(ctx context.Context, from, to string) error
	RemoveAll(ctx context.Context, path string) error
}
