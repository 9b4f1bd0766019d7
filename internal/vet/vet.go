// Package vet finds the two Go habits that give a job a silently wrong answer: a task changes a
// variable that the driver then reads, or reads a package variable that the driver set too late.
//
// [Analyzer] lowers each package to a [program], which is its fact. It then follows pointers and
// function values through the programs of a package and all that it imports, once as the driver and once
// as the tasks of each operation, and compares what the two sides read and write. [Check] runs it.
package vet

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// Analyzer reports state that tasks and the driver appear to share, and do not.
var Analyzer = newAnalyzer(maxWork)

func newAnalyzer(steps int) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name:      "iskra",
		Doc:       "report variables that an Iskra job's tasks and driver appear to share, and do not",
		Run:       func(pass *analysis.Pass) (any, error) { run(pass, steps); return nil, nil },
		FactTypes: []analysis.Fact{new(program)},
	}
}

const (
	rddPath = "github.com/iskra-engine/iskra/rdd"
	// directive, on a line that a finding names or alone on the line above, accepts the finding.
	directive = "//iskra:accept"
	// warning is the category of a diagnostic that is no mistake of the user's.
	warning = "warning"
	// looseFiles is the go command's name for a package given as files.
	looseFiles = "command-line-arguments"
)

func run(pass *analysis.Pass, steps int) {
	standard := (pass.Module == nil || pass.Module.Path == "") && pass.Pkg.Path() != looseFiles
	if standard || pass.Pkg.Path() == rddPath {
		return
	}
	own := lower(pass)
	pass.ExportPackageFact(own)
	var programs []*program
	for _, fact := range pass.AllPackageFacts() {
		programs = append(programs, fact.Fact.(*program))
	}
	if !slices.ContainsFunc(programs, func(p *program) bool { return p.UsesRDD }) {
		return
	}
	fl := follow(own, programs, steps)
	for _, f := range findings(fl) {
		pass.Report(analysis.Diagnostic{Pos: anchor(pass, f.places), Message: f.message})
	}
	if len(fl.queue) > 0 {
		pass.Report(analysis.Diagnostic{Pos: pass.Files[0].Package, Category: warning,
			Message: "warning: " + pass.Pkg.Path() + " reaches more code than vet follows, so only a part of it was checked"})
	}
}

// anchor returns the first of the places that lies in the package, or else the first of all.
func anchor(pass *analysis.Pass, places []place) token.Pos {
	for _, p := range places {
		for _, syntax := range pass.Files {
			if file := pass.Fset.File(syntax.FileStart); file.Name() == p.File {
				return file.LineStart(p.Line) + token.Pos(p.Column-1)
			}
		}
	}
	// A driver need not have the other package's source, so the position lies in a file made for it.
	p := places[0]
	file := pass.Fset.AddFile(p.File, -1, 1)
	file.AddLineColumnInfo(0, p.File, p.Line, p.Column)
	return file.Pos(0)
}
