//go:build integration

// Package race runs the API's tests again under the race detector, in the driver and in its executors.
package race

import (
	"os/exec"
	"testing"
)

func TestTheAPIUnderTheRaceDetector(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "test", "-race", "-count=1", "github.com/iskra-engine/iskra/rdd").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
