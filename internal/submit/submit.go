// Package submit starts a job as iskra submit does.
package submit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/iskra-engine/iskra/internal/conf"
)

// A Job is what the user submitted.
type Job struct {
	Path     string // a binary, a Go package or a .go file
	Args     []string
	Settings conf.Settings
	// Vet, if set, must pass a job that is built from source. pkg is relative to dir.
	Vet func(ctx context.Context, dir, pkg string) error
}

// Run replaces this process by the job, and so returns only an error.
// The job thereby has the terminal, the signals and the exit code to itself.
func (j Job) Run(ctx context.Context) error {
	binary, err := j.locate(ctx)
	if err != nil {
		return err
	}
	if err := j.Settings.Export(); err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", j.Path, syscall.Exec(binary, append([]string{binary}, j.Args...), os.Environ()))
}

func (j Job) locate(ctx context.Context) (binary string, _ error) {
	absolute, err := filepath.Abs(j.Path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(j.Path)
	switch isGo := strings.HasSuffix(j.Path, ".go"); {
	case err == nil && info.IsDir(): // built where it lies, so that it may be in any module
		return j.build(ctx, absolute, ".")
	case err == nil && isGo:
		return j.build(ctx, filepath.Dir(absolute), absolute)
	case err == nil && info.Mode()&0o111 == 0:
		return "", fmt.Errorf("job %s is not executable: give a built binary, a Go package or a .go file", j.Path)
	case err == nil:
		return absolute, nil
	case strings.Contains(j.Path, "..."):
		return "", fmt.Errorf("job %s is a pattern: name one package", j.Path)
	case isGo, j.Path == "", filepath.IsAbs(j.Path), strings.HasPrefix(j.Path, "."), strings.HasPrefix(j.Path, "-"):
		return "", fmt.Errorf("job %q does not exist", j.Path)
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return j.build(ctx, dir, j.Path)
}
