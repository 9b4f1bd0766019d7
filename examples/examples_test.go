// Package examples_test builds the examples once, and runs the scripts of testdata on each master.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	_ "github.com/iskra-engine/iskra/rdd" // the examples are built from it, so a change there must void cached test results
)

func TestExamples(t *testing.T) {
	sources, err := filepath.Glob("*/main.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range sources { // go test watches the files that a test looks at
		if _, err := os.Stat(filepath.Join("testdata", filepath.Dir(source)+".txtar")); err != nil {
			t.Errorf("%s has no script: %v", source, err)
		}
	}
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-buildvcs=false", "-o", bin, "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, master := range map[string]string{"local": "local[2]", "cluster": "local-cluster[2,1,512]"} {
		t.Run(name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(e *testscript.Env) error {
				e.Setenv("PATH", bin)
				e.Setenv("ISKRA_MASTER", master)
				return nil
			}})
		})
	}
}
