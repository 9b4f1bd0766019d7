//go:build integration

package platforms

import (
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the generated closures")
	closures = flag.Int("closures", 400, "how many closures to generate")
)

//go:embed testdata/ship.go
var shipSource string

// The first process writes the payloads and calls its own closures; the second calls the copies.
func TestGeneratedClosuresBehaveTheSameInAnotherProcess(t *testing.T) {
	t.Logf("-seed=%d", *seed)
	dir := t.TempDir()
	source, overlay := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json")
	const pkg = "./internal/generated" // an overlay puts it there, where it may import the closure package
	virtual, err := filepath.Abs(filepath.Join(root, pkg, "main.go"))
	if err != nil {
		t.Fatal(err)
	}
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{virtual: source}})
	if err != nil {
		t.Fatal(err)
	}
	g := generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	makers := make([]string, *closures)
	for i := range makers {
		makers[i] = g.maker()
	}
	program := shipSource + g.declarations.String() + "func init() {\nmakers = []func() func() string{\n" + strings.Join(makers, ",\n") + "}\n}\n"
	for path, data := range map[string][]byte{overlay: replacements, source: []byte(program)} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	eachLinux(t, func(t *testing.T, to target) {
		binary, payloads := to.build(t, pkg, "build", "-overlay", overlay), filepath.Join(t.TempDir(), "payloads")
		want := strings.Split(to.run(t, binary, "send", payloads), "\n")
		got := strings.Split(to.run(t, binary, "receive", payloads), "\n")
		if len(want) != len(makers)+1 || len(got) != len(want) {
			t.Fatalf("%d closures gave %d and %d lines", len(makers), len(want), len(got))
		}
		for i, maker := range makers {
			if got[i] != want[i] {
				t.Errorf("%s\nshipped: %s\nlocal:   %s", maker, got[i], want[i])
			}
		}
	})
}

// A generator writes Go source.
type generator struct {
	*rand.Rand
	declarations strings.Builder
	names        int
}

// A kind is a type, and a source of expressions of that type.
type kind struct {
	name  string
	value func() string
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) several(most int, item func() string) string {
	items := make([]string, g.IntN(most+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

func (g *generator) scalar() kind {
	numbers := []string{"int8", "uint8", "int16", "int32", "uint64", "int", "uintptr", "float32", "float64", "complex128"}
	switch name := numbers[g.IntN(len(numbers))]; g.IntN(8) {
	case 0:
		return kind{"bool", func() string { return fmt.Sprint(g.IntN(2) == 0) }}
	case 1:
		return kind{"string", func() string { return fmt.Sprintf("%q", strings.Repeat("s", g.IntN(20))) }}
	case 2:
		return kind{"string", func() string { return fmt.Sprintf("fmt.Sprint(%d)", g.Int32()) }}
	default:
		return kind{name, func() string { return fmt.Sprintf("%s(%d)", name, g.IntN(128)) }}
	}
}

func (g *generator) kind(depth int) kind {
	if depth == 0 || g.IntN(3) == 0 {
		return g.scalar()
	}
	elem := g.kind(depth - 1)
	// of makes a kind whose values are sometimes zero.
	of := func(name string, value func() string) kind {
		return kind{name, func() string {
			if g.IntN(8) == 0 {
				return "*new(" + name + ")"
			}
			return value()
		}}
	}
	switch g.IntN(9) {
	case 0:
		return of("*"+elem.name, func() string { return "new(" + elem.value() + ")" })
	case 1:
		return of("[]"+elem.name, func() string { return "[]" + elem.name + "{" + g.several(3, elem.value) + "}" })
	case 2:
		n := []int{0, 1, 2, 3, 17}[g.IntN(5)]
		name := fmt.Sprintf("[%d]%s", n, elem.name)
		return of(name, func() string { return name + "{" + g.several(min(n, 3), elem.value) + "}" })
	case 3:
		key := g.scalar()
		name := "map[" + key.name + "]" + elem.name
		entry := func() string { return "hide(" + key.value() + "): " + elem.value() }
		return of(name, func() string { return name + "{" + g.several(3, entry) + "}" })
	case 4:
		return of("any", func() string { return "any(" + g.kind(depth-1).value() + ")" })
	case 5:
		return of("func() string", func() string {
			return "func() func() string { x := hide(" + elem.value() + "); return func() string { return show(x) } }()"
		})
	case 6:
		return kind{"struct{}", func() string { return "struct{}{}" }}
	}
	name, fields := g.name("record"), []kind{elem}
	for range g.IntN(4) {
		fields = append(fields, g.kind(depth-1))
	}
	fmt.Fprintf(&g.declarations, "type %s struct {\n", name)
	for _, field := range fields {
		fmt.Fprintln(&g.declarations, g.name("f"), field.name)
	}
	fmt.Fprintln(&g.declarations, "}")
	return of(name, func() string {
		values := make([]string, len(fields))
		for i, field := range fields {
			values[i] = field.value()
		}
		return name + "{" + strings.Join(values, ", ") + "}"
	})
}

// maker returns a function literal that makes a closure over a few variables, in one of several shapes.
func (g *generator) maker() string {
	var setup, changes string
	var names, parameters, values []string
	for range 1 + g.IntN(7) {
		k, v := g.kind(g.IntN(4)), g.name("v")
		setup += fmt.Sprintf("%s := hide(%s)\n", v, k.value())
		names, parameters = append(names, v), append(parameters, v+" "+k.name)
		switch g.IntN(6) {
		case 0: // captured by reference
			changes += fmt.Sprintf("%s = %s\n", v, k.value())
		case 1: // and written through an alias
			alias := g.name("p")
			setup += fmt.Sprintf("%s := hide(&%s)\n", alias, v)
			names, parameters = append(names, alias), append(parameters, alias+" *"+k.name)
			changes += fmt.Sprintf("*%s = %s\n", alias, k.value())
		}
		values = append(values, v)
	}
	arguments := strings.Join(names, ", ")
	body := "s := show(" + strings.Join(values, ", ") + ")\n" + changes + "return s\n"
	f := "func() string {\n" + body + "}"
	switch name := g.name("shape"); g.IntN(9) {
	case 0:
		f = "func() func() string { return " + f + " }()"
	case 1:
		fmt.Fprintf(&g.declarations, "func %s(%s) func() string { return %s }\n", name, strings.Join(parameters, ", "), f)
		f = fmt.Sprintf("join(%s(%s), hide(%[1]s)(%[2]s))", name, arguments)
	case 2:
		fmt.Fprintf(&g.declarations, "type %s struct {\n%s\n}\nfunc (r %s%[1]s) call() string { return show(r) }\n",
			name, strings.Join(parameters, "\n"), []string{"", "*"}[g.IntN(2)])
		f = "(&" + name + "{" + arguments + "}).call"
	case 3:
		f = "join(generic(" + names[0] + "), " + f + ")"
	case 4:
		setup += "var fs []func() string\nfor i := 0; i < hide(2); i++ {\nfs = append(fs, func() string { s := show(i) + " + f + "(); return s })\n}\n"
		f = "join(fs...)"
	case 5:
		setup += "if hide(false) {\nreturn func() string { return show(" + arguments + ", 0) }\n}\n"
	case 6:
		setup += "f := " + f + "\nf()\n"
		f = "f"
	}
	return "func() func() string {\n" + setup + "return " + f + "\n}"
}
