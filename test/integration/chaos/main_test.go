//go:build integration && linux

// Package chaos_test runs whole jobs under faults that nobody chose: random ones in
// TestChaos, and a failure of each file operation in turn in the others.
package chaos_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestMain(m *testing.M) {
	rdd.Init()
	if name := os.Getenv(scenarioVariable); name != "" {
		runScenario(name)
	}
	harness.Main(m)
}

// digestDir names each file in dir with the hash of its bytes. It is empty if there is no dir.
func digestDir(dir string) (digest string, _ error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	digest = "files:"
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return "", err
		}
		digest += fmt.Sprintf(" %s=%x", e.Name(), xxh3.Hash(data))
	}
	return digest, nil
}

// digestRecords depends on the records and their order.
func digestRecords[T any](records []T) string {
	return fmt.Sprintf("%d records: %x", len(records), xxh3.Hash(fmt.Append(nil, records)))
}

// mix is a fixed scramble, so that data looks random and is the same every time.
func mix(i int64) uint64 {
	x := uint64(i+1) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}
