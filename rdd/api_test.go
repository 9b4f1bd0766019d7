package rdd_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// documentation reads the source, since reflection cannot see generic methods.
func documentation() *doc.Package {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, path := range must(filepath.Glob("*.go")) {
		files = append(files, must(parser.ParseFile(fset, path, nil, parser.ParseComments)))
	}
	return must(doc.NewFromFiles(fset, files, "rdd"))
}

func TestPairRDDHasEveryOperationOfRDD(t *testing.T) {
	methods := map[string][]string{}
	for _, typ := range documentation().Types {
		for _, m := range typ.Methods {
			methods[typ.Name] = append(methods[typ.Name], m.Name)
		}
	}
	equal(t, slices.Contains(methods["RDD"], "Map") && slices.Contains(methods["RDD"], "Collect"), true)
	for _, name := range methods["RDD"] {
		if !slices.Contains(methods["PairRDD"], name) {
			t.Errorf("PairRDD lacks %s", name)
		}
	}
}

func TestEveryExportedNameIsDocumented(t *testing.T) {
	pkg := documentation()
	funcs, values := pkg.Funcs, slices.Concat(pkg.Consts, pkg.Vars)
	check := func(name, text string) {
		if !strings.Contains(text, name) {
			t.Errorf("%s has no doc comment that names it", name)
		}
	}
	for _, typ := range pkg.Types {
		check(typ.Name, typ.Doc)
		funcs, values = slices.Concat(funcs, typ.Funcs, typ.Methods), slices.Concat(values, typ.Consts, typ.Vars)
	}
	for _, f := range funcs {
		check(f.Name, f.Doc)
	}
	for _, v := range values {
		if v.Doc == "" {
			t.Errorf("%v have no doc comment", v.Names)
		}
	}
}
