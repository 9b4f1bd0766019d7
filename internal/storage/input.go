package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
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

// Files returns the files that a path names, each once: itself, a directory's files, or a glob's matches.
// Names that start with "_" or "." are skipped, with all below them, unless the path spells them out.
func Files(ctx context.Context, store Store, pattern string) ([]Entry, error) {
	matches, err := match(ctx, store, pattern)
	if err != nil {
		return nil, err
	}
	matched := map[string]bool{} // ** matches both a directory and its entries
	for _, m := range matches {
		matched[m.Path] = true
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
		for _, e := range entries {
			switch {
			case matched[e.Path], IsHidden(path.Base(e.Path)):
			case e.IsDir:
				return nil, fmt.Errorf("input %s holds the directory %s: name the files inside with a glob, such as %s", m.Path, path.Base(e.Path), m.Path+"/**")
			default:
				files = append(files, e)
			}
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
	spelled := strings.FieldsFunc(pattern, func(c rune) bool { return strings.ContainsRune("/{,}", c) })
	matches = slices.DeleteFunc(slices.Compact(matches), func(e Entry) bool {
		return slices.ContainsFunc(strings.Split(e.Path, "/"), func(name string) bool { return IsHidden(name) && !slices.Contains(spelled, name) })
	})
	if err == nil && len(matches) == 0 {
		err = missingError("input " + pattern + " matches no files")
	}
	return matches, err
}

// IsHidden reports whether a file's name marks it as something other than data.
func IsHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// A missingError is fs.ErrNotExist in other words.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }
