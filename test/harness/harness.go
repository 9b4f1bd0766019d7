// Package harness runs Iskra's own tests on every kind of master.
package harness

import (
	"os"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
)

// The masters that every behaviour is tested on.
const (
	Local   = "local[2]"
	Cluster = "local-cluster[2,1,512]"
)

// Main is the TestMain of a package whose tests start executor processes.
func Main(m *testing.M) {
	rdd.Init()
	// Executors inherit this; a binary built with -race would otherwise sleep for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1"); err != nil {
		panic(err)
	}
	m.Run()
}

// Each runs test with a new App on each master.
func Each(t *testing.T, test func(t *testing.T, app *rdd.App), conf ...rdd.Conf) {
	t.Helper()
	for i, master := range []string{Local, Cluster} {
		t.Run([]string{"local", "cluster"}[i], func(t *testing.T) {
			test(t, rddtest.App(t, append([]rdd.Conf{{"spark.master": master}}, conf...)...))
		})
	}
}
