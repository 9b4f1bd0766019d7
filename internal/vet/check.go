package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
)

// A Finding is one mistake in a job.
type Finding struct {
	Position token.Position
	Message  string
	Warning  bool // it tells of vet's limits instead
}

// Check runs [Analyzer] on the packages or files that patterns name, as the go command reads them in dir.
// It reads the source of the user's own packages only, and the types of the rest from Go's build cache.
func Check(ctx context.Context, dir string, patterns ...string) ([]Finding, error) {
	roots, err := load(ctx, dir, patterns)
	if err != nil {
		return nil, err
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{Analyzer}, roots, nil)
	if err != nil {
		return nil, err
	}
	var all []Finding
	seen := map[string]bool{} // a mistake in a library is found again in each package that uses it
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, action.Err
		}
		for _, d := range action.Diagnostics {
			if !seen[d.Message] {
				seen[d.Message], all = true, append(all, Finding{action.Package.Fset.Position(d.Pos), d.Message, d.Category == warning})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Position.Filename, b.Position.Filename), a.Position.Offset-b.Position.Offset)
	})
	return all, nil
}

// load type-checks the user's packages, and drops all others from the import graph. go/packages
// would do so only for packages named beforehand, which a job given as a file does not allow.
func load(ctx context.Context, dir string, patterns []string) ([]*packages.Package, error) {
	const needs = packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule | packages.NeedExportFile
	roots, err := packages.Load(&packages.Config{Context: ctx, Dir: dir, Mode: needs, BuildFlags: []string{"-buildvcs=false"}}, patterns...)
	if err != nil {
		return nil, err
	} else if len(roots) == 0 {
		return nil, fmt.Errorf("no Go package matches %s", strings.Join(patterns, " "))
	}
	all := slices.Collect(packages.Postorder(roots))
	byPath, engine := map[string]*packages.Package{}, map[*packages.Package]bool{}
	for _, p := range all {
		if byPath[p.PkgPath] = p; len(p.Errors) > 0 {
			return nil, errors.New(p.Errors[0].Msg)
		}
		if p.PkgPath == rddPath {
			packages.Visit([]*packages.Package{p}, nil, func(p *packages.Package) { engine[p] = true })
		}
	}
	fset := token.NewFileSet()
	compiled := importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(byPath[path].ExportFile) })
	for _, p := range all {
		// A package that imports one read from source is read from source too, so that both see the same types.
		importsSource := slices.ContainsFunc(slices.Collect(maps.Values(p.Imports)), func(q *packages.Package) bool { return q.Syntax != nil })
		if !engine[p] && (isUsers(p) || importsSource || slices.Contains(roots, p)) {
			if err := typeCheck(p, fset, compiled); err != nil {
				return nil, fmt.Errorf("%w (this iskra was built with %s)", err, runtime.Version())
			}
		}
	}
	return slices.DeleteFunc(roots, func(p *packages.Package) bool { return p.Syntax == nil }), nil
}

// isUsers is true of the main modules, those replaced by a directory, and libraries that use Iskra.
func isUsers(p *packages.Package) bool {
	return p.Imports[rddPath] != nil || p.Module != nil && (p.Module.Main || p.Module.Replace != nil && p.Module.Replace.Version == "")
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func typeCheck(p *packages.Package, fset *token.FileSet, compiled types.Importer) (err error) {
	for _, name := range p.CompiledGoFiles {
		file, err := parser.ParseFile(fset, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		p.Syntax = append(p.Syntax, file)
	}
	p.Fset, p.TypesSizes, p.TypesInfo = fset, types.SizesFor("gc", runtime.GOARCH), &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{}, Defs: map[*ast.Ident]types.Object{},
		Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
		Scopes: map[ast.Node]*types.Scope{}, FileVersions: map[*ast.File]string{},
	}
	config := types.Config{Sizes: p.TypesSizes, Importer: importerFunc(func(path string) (*types.Package, error) {
		if imported := p.Imports[path]; imported != nil && imported.Syntax != nil {
			return imported.Types, nil
		}
		return compiled.Import(path)
	})}
	if p.Module != nil && p.Module.GoVersion != "" {
		config.GoVersion = "go" + p.Module.GoVersion
	}
	p.Types, err = config.Check(p.PkgPath, fset, p.Syntax, p.TypesInfo)
	maps.DeleteFunc(p.Imports, func(_ string, q *packages.Package) bool { return q.Syntax == nil })
	return err
}
