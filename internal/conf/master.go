package conf

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// MasterKind says what runs an application's executors.
type MasterKind int

// The kinds of master.
const (
	Local        MasterKind = iota // one executor inside the driver
	LocalCluster                   // executor processes on the driver's machine
)

// Master is a parsed master URL.
type Master struct {
	URL         string
	Kind        MasterKind
	Executors   int
	Cores       int   // of each executor
	Memory      int64 // LocalCluster: the most that an executor may have
	MaxFailures int   // Local: attempts per task
}

const (
	maxCores     = 1 << 16
	maxProcesses = 1 << 10
)

var (
	localURL        = regexp.MustCompile(`^local(?:\[\s*(\*|\d+)\s*(?:,\s*(\d+)\s*)?\])?$`)
	localClusterURL = regexp.MustCompile(`^local-cluster\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]$`)
)

// ParseMaster reads a master URL.
func ParseMaster(url string) (Master, error) {
	var problem error
	count := func(digits, what string, least, most int) int {
		n, err := strconv.Atoi(digits)
		if err != nil || n < least || n > most {
			problem = fmt.Errorf("master %q needs from %d to %d %s", url, least, most, what)
		}
		return n
	}
	if m := localURL.FindStringSubmatch(url); m != nil {
		master := Master{URL: url, Kind: Local, Executors: 1, Cores: 1, MaxFailures: 1}
		if m[1] == "*" {
			master.Cores = runtime.GOMAXPROCS(0)
		} else if m[1] != "" {
			master.Cores = count(m[1], "cores", 1, maxCores)
		}
		if m[2] != "" {
			master.MaxFailures = count(m[2], "attempts per task", 1, 1<<20)
		}
		return master, problem
	}
	if m := localClusterURL.FindStringSubmatch(url); m != nil {
		master := Master{URL: url, Kind: LocalCluster}
		master.Executors = count(m[1], "executors", 1, maxProcesses)
		master.Cores = count(m[2], "cores", 1, maxCores)
		master.Memory = units.MiB * int64(count(m[3], "MiB of memory", MinMemory/units.MiB, 1<<30))
		return master, problem
	}
	const known = "local, local[N], local[*], local[N,F] or local-cluster[N,cores,MiB]"
	for _, planned := range []string{"iskra://", "spark://", "yarn", "k8s://", "mesos://"} {
		if strings.HasPrefix(url, planned) {
			return Master{}, fmt.Errorf("master %q is not built yet: use %s", url, known)
		}
	}
	return Master{}, fmt.Errorf("%q is not a master URL: use %s", url, known)
}
