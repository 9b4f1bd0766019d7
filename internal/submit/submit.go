// Package submit starts a job as iskra submit does.
package submit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/iskra-engine/iskra/internal/conf"
)

// Run replaces this process by the job, a binary or a Go package, and so returns only an error.
// The job thereby has the terminal, the signals and the exit code to itself.
func Run(ctx context.Context, settings conf.Settings, job string, args []string) error {
	binary, err := locate(ctx, job)
	if err != nil {
		return err
	}
	if err := settings.Export(); err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", job, syscall.Exec(binary, append([]string{binary}, args...), os.Environ()))
}

func locate(ctx context.Context, job string) (string, error) {
	absolute, err := filepath.Abs(job)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(job)
	switch {
	case err == nil && info.IsDir(): // built where it lies, so that it may be in any module
		return build(ctx, job, absolute, ".")
	case err == nil && strings.HasSuffix(job, ".go"):
		return build(ctx, job, filepath.Dir(absolute), absolute)
	case err == nil && info.Mode()&0o111 == 0:
		return "", fmt.Errorf("job %s is not executable: give a built binary or a Go package", job)
	case err == nil:
		return absolute, nil
	case filepath.IsAbs(job) || strings.HasPrefix(job, ".") || strings.HasPrefix(job, "-"):
		return "", fmt.Errorf("job %s does not exist", job)
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return build(ctx, job, dir, job)
}

// build keeps the binary in the user's cache, where go build leaves it alone while it is up to date.
func build(ctx context.Context, job, dir, pkg string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a place to build %s: %w", job, err)
	}
	name, id := filepath.Base(dir), sha256.Sum256([]byte(dir+"\x00"+pkg))
	if pkg != "." {
		name = strings.TrimSuffix(filepath.Base(pkg), ".go")
	}
	binary := filepath.Join(cache, "iskra", "jobs", hex.EncodeToString(id[:8]), name)
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=exe", "-o", binary, pkg)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("build %s with go: %w", job, err)
	}
	return binary, nil
}
