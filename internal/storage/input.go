package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// SplitList separates a comma-separated list of paths. Commas inside braces belong to a glob.
func SplitList(list string) (paths []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			paths, start = append(paths, list[start:i]), i+1
		}
	}
	return append(paths, list[start:])
}

// Files returns the files that a path names: itself, a directory's files, or a glob's matches.
// Names that start with "_" or "." are skipped, unless the path is one itself.
func Files(ctx context.Context, store Store, pattern string) ([]Entry, error) {
	matches, err := match(ctx, store, pattern)
	if err != nil {
		return nil, err
	}
	var files []Entry
	for _, m := range matches {
		if !m.IsDir {
			files = append(files, m)
			continue
		}
		entries, err := store.List(ctx, m.Path)
		if err != nil {
			return nil, err
		}
		for _, e := range visible(entries) {
			if e.IsDir {
				return nil, fmt.Errorf("input %s holds the directory %s: name the files inside with a glob, such as %s", m.Path, path.Base(e.Path), m.Path+"/*/*")
			}
			files = append(files, e)
		}
	}
	return files, nil
}

func match(ctx context.Context, store Store, pattern string) ([]Entry, error) {
	entry, err := store.Stat(ctx, pattern)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return []Entry{entry}, err
	case !strings.ContainsAny(pattern, "*?[{"):
		return nil, missingError("input " + pattern + " does not exist")
	}
	matches, err := store.Glob(ctx, pattern)
	if matches = visible(matches); err == nil && len(matches) == 0 {
		err = missingError("input " + pattern + " matches no files")
	}
	return matches, err
}

func visible(entries []Entry) (kept []Entry) {
	for _, e := range entries {
		if name := path.Base(e.Path); name[0] != '_' && name[0] != '.' {
			kept = append(kept, e)
		}
	}
	return kept
}

// A missingError is fs.ErrNotExist in other words.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }
