package vet

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// The code of libraries is not read, so what they change is told from their names.
var (
	changesReceiver = regexp.MustCompile(`^(Add|And|Append|Clear|CompareAnd|Dec|Delete|Inc|Increment|Insert|LoadAnd|LoadOr|Merge|Observe|Or|Pop|Push|Put|` +
		`ReadFrom|Remove|Reset|Set|Store|Swap|Truncate|Unmarshal|Update|Write)([A-Z0-9]|$)`)
	changesFirst = regexp.MustCompile(`^(sync/atomic\.(Add|And|CompareAndSwap|Or|Store|Swap)\w+|fmt\.Fprint\w*|io\.(WriteString|Copy\w*)|encoding/binary\.(Write|Put\w+)|` +
		`sort\.(Sort|Stable|Slice|SliceStable|Ints|Strings|Float64s)|slices\.(Sort|SortFunc|SortStableFunc|Reverse)|maps\.(Copy|Insert|DeleteFunc)|container/heap\.\w+)$`)
	changesSecond = regexp.MustCompile(`\.(Unmarshal|Decoder\.Decode)$|Endian\.Put\w+$|^io\.ReadFull$`)
	// These keep nothing that a program takes for a result.
	keepsNothing = regexp.MustCompile(`^sync\.(Pool|WaitGroup|Mutex|RWMutex|Once)\.`)
)

// inertTypes stand for something outside the process's memory, or for nothing that a job computes.
var inertTypes = []string{"os.File", "net.Conn", "database/sql.DB", "log.Logger", "log/slog.Logger", "context.Context", "testing.T", "error"}

func effectOf(callee *types.Func, site ssa.CallInstruction, args []register) (e effect) {
	if callee == nil {
		return e
	}
	name := qualifiedName(callee)
	switch receiver := callee.Signature().Recv(); {
	case keepsNothing.MatchString(name):
		e.Ignores = args
	case changesFirst.MatchString(name):
		e.Writes = args[:1]
	case changesSecond.MatchString(name) && len(args) > 1:
		e.Writes = args[1:2]
	case receiver == nil || !isReference(receiver.Type()):
	case changesReceiver.MatchString(callee.Name()), isBigArithmetic(callee):
		e.Writes = args[:1]
	}
	if v := site.Value(); e.Writes != nil && (v == nil || len(*v.Referrers()) == 0) {
		e.Ignores = e.Writes
	}
	return e
}

// isBigArithmetic recognises z.Op(x, y), which returns z.
func isBigArithmetic(method *types.Func) bool {
	s := method.Signature()
	return method.Pkg() != nil && method.Pkg().Path() == "math/big" && s.Params().Len() > 0 && s.Results().Len() > 0 &&
		types.Identical(s.Results().At(0).Type(), s.Recv().Type())
}

func isReference(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Map, *types.Interface:
		return true
	}
	return false
}

// qualifiedName is path.Function or path.Type.Method.
func qualifiedName(f *types.Func) string {
	if receiver := f.Signature().Recv(); receiver != nil {
		return typeName(receiver.Type()) + "." + f.Name()
	}
	return f.Pkg().Path() + "." + f.Name()
}

// typeName names a named type or a pointer to one, without type arguments.
func typeName(t types.Type) string {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok {
		return ""
	}
	if named.Obj().Pkg() == nil {
		return named.Obj().Name()
	}
	return named.Obj().Pkg().Path() + "." + named.Obj().Name()
}

func isInert(t types.Type) bool {
	if _, basic := t.(*types.Basic); basic {
		return true
	}
	if p, ok := t.(*types.Pointer); ok && isReference(p.Elem()) { // the address of a variable that holds one
		return false
	}
	return slices.Contains(inertTypes, typeName(t))
}

func isDriverType(t types.Type) bool {
	return slices.Contains([]string{rddPath + ".App", rddPath + ".RDD", rddPath + ".PairRDD"}, typeName(t))
}
