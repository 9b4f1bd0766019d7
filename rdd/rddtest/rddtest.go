// Package rddtest gives a unit test an App.
package rddtest

import (
	"maps"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
)

// App returns an application on local[2] that is closed when the test ends. It ships functions and
// encodes shuffles as a cluster does, so what passes here works there.
//
// conf overrides its settings. A master with executor processes, such as local-cluster[2,1,512],
// needs a TestMain that calls [rdd.Init] first.
func App(t testing.TB, conf ...rdd.Conf) *rdd.App {
	t.Helper()
	settings := rdd.Conf{"spark.master": "local[2]", "spark.app.name": t.Name(), "spark.local.dir": t.TempDir()}
	for _, c := range conf {
		maps.Copy(settings, c)
	}
	app, err := rdd.NewApp(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := app.Close(); err != nil {
			t.Error(err)
		}
	})
	return app
}
