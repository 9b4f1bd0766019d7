// Package stores finds the store that holds a path.
package stores

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/local"
)

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

// For returns the store of a path that a user wrote, and the path's absolute form.
func For(path string) (storage.Store, string, error) {
	if rest, ok := strings.CutPrefix(path, "file:/"); ok {
		path = "/" + rest
	}
	if path == "" {
		return nil, "", errors.New("a path is empty")
	}
	if found := scheme.FindString(path); found != "" {
		return nil, "", fmt.Errorf("cannot reach %s: %s is not built yet, only local paths are", path, found)
	}
	absolute, err := filepath.Abs(path)
	return local.Store{}, absolute, err
}
