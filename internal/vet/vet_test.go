package vet

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"
)

// The cases use a stand-in for package rdd, since analysistest reads all dependencies from source.
func TestAnalyzer(t *testing.T) {
	analysistest.Run(t, analysistest.TestData(), Analyzer, "./jobs/...")
}

func TestAnUnfinishedCheckSaysSo(t *testing.T) {
	analysistest.Run(t, analysistest.TestData(), newAnalyzer(1), "./unfinished")
}

func TestOurOwnJobsPass(t *testing.T) {
	findings, err := Check(t.Context(), "../..", "./examples/...", "./internal/bench/job")
	if err != nil || len(findings) > 0 {
		t.Fatal(findings, err)
	}
}

// This holds the stand-in to the real package: the same mistakes are found with either.
func TestTheRealPackage(t *testing.T) {
	for _, job := range []string{"captured", "globals"} {
		file := filepath.Join(analysistest.TestData(), "jobs", job, "main.go")
		want, err := Check(t.Context(), analysistest.TestData(), "./jobs/"+job)
		if err != nil || len(want) == 0 {
			t.Fatal(want, err)
		}
		got, err := Check(t.Context(), ".", file)
		if err != nil || len(got) != len(want) {
			t.Fatalf("%s: %d findings, want %d: %v", job, len(got), len(want), err)
		}
		for i := range want {
			if got[i].Position != want[i].Position {
				t.Errorf("got %v, want %v", got[i], want[i])
			}
		}
	}
}

func TestAPackageThatDoesNotCompileIsAnError(t *testing.T) {
	if _, err := Check(t.Context(), analysistest.TestData(), "./broken"); err == nil || !strings.Contains(err.Error(), "undefined: missing") {
		t.Fatal(err)
	}
}
