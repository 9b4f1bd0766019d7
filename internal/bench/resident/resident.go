// Package resident asks Linux how much memory this process has used.
package resident

import (
	"fmt"
	"os"
	"strings"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

// Peak returns the greatest resident size so far, in bytes. getrusage would include the parent's, from before exec.
func Peak() int64 {
	_, rest, _ := strings.Cut(string(spec.Must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	var kib int64
	spec.Must(fmt.Sscan(rest, &kib))
	return kib << 10
}
