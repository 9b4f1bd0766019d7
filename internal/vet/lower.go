package vet

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// A lowerer turns one package's SSA form into its program.
type lowerer struct {
	*program
	fset     *token.FileSet
	prog     *ssa.Program
	accepted map[place]bool // by file and line
	queue    []*ssa.Function
	queued   map[*ssa.Function]bool
	boxed    map[string]bool
}

func lower(pass *analysis.Pass) *program {
	l := &lowerer{
		program: &program{Methods: map[string]string{}}, fset: pass.Fset, prog: ssa.NewProgram(pass.Fset, ssa.InstantiateGenerics),
		accepted: acceptedLines(pass), queued: map[*ssa.Function]bool{}, boxed: map[string]bool{},
	}
	for _, imported := range pass.Pkg.Imports() {
		l.prog.CreatePackage(imported, nil, nil, true)
		l.UsesRDD = l.UsesRDD || imported.Path() == rddPath
	}
	pkg := l.prog.CreatePackage(pass.Pkg, pass.Files, pass.TypesInfo, false)
	pkg.Build()
	l.Starts = []string{l.refer(pkg.Func("init"))}
	if main := pkg.Func("main"); main != nil && pass.Pkg.Name() == "main" {
		l.Starts = append(l.Starts, l.refer(main))
	}
	for _, file := range pass.Files {
		for _, declaration := range file.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok {
				if fn := l.prog.FuncValue(pass.TypesInfo.Defs[d.Name].(*types.Func)); fn != nil {
					l.refer(fn)
				}
			}
		}
	}
	for i := 0; i < len(l.queue); i++ {
		l.Functions = append(l.Functions, l.lowerFunction(l.queue[i]))
	}
	return l.program
}

func acceptedLines(pass *analysis.Pass) map[place]bool {
	lines := map[place]bool{}
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if comment.Text != directive && !strings.HasPrefix(comment.Text, directive+" ") {
					continue
				}
				at := pass.Fset.PositionFor(comment.Pos(), false)
				source, err := pass.ReadFile(at.Filename)
				if err == nil && len(bytes.TrimSpace(source[at.Offset-at.Column+1:at.Offset])) == 0 {
					at.Line++
				}
				lines[place{File: at.Filename, Line: at.Line}] = true
			}
		}
	}
	return lines
}

// refer returns a function's name, and sees to it that its code, if there is any here, is lowered.
func (l *lowerer) refer(fn *ssa.Function) string {
	// Only this package's generic functions can be instantiated, which resolves their type parameters' methods.
	if origin := fn.Origin(); origin != nil && (origin.Blocks == nil || fn.Blocks == nil) {
		fn = origin
	}
	if !l.queued[fn] && fn.Blocks != nil {
		l.queued[fn], l.queue = true, append(l.queue, fn)
	}
	return fn.String()
}

// boxName names the field in which an interface holds a t, which keeps its dynamic types apart.
func boxName(t types.Type) string {
	name := cmp.Or(typeName(t), t.String()) // the same for all instances of a generic type
	if _, isPointer := types.Unalias(t).(*types.Pointer); isPointer {
		name = "*" + name
	}
	return strings.ReplaceAll(name, ".", "/") + "."
}

// box records the methods of a type that is put into an interface.
func (l *lowerer) box(t types.Type) string {
	name := boxName(t)
	if l.boxed[name] {
		return name
	}
	l.boxed[name] = true
	for method := range l.prog.MethodSets.MethodSet(t).Methods() {
		fn := l.prog.MethodValue(method)
		if fn == nil { // of a generic type
			fn = l.prog.FuncValue(method.Obj().(*types.Func).Origin())
		}
		if fn != nil {
			l.Methods[name+" "+method.Obj().Name()] = l.refer(fn)
		}
	}
	return name
}

// A body is one function being lowered.
type body struct {
	*lowerer
	*function
	registers map[ssa.Value]register
	defers    []*ssa.Defer
	at        place
}

func (l *lowerer) lowerFunction(fn *ssa.Function) *function {
	b := &body{lowerer: l, function: &function{Name: fn.String(), Parameters: len(fn.Params), Registers: 1}, registers: map[ssa.Value]register{}}
	for _, p := range fn.Params {
		b.registers[p] = b.temporary()
		b.Drives = b.Drives || isDriverType(p.Type())
	}
	for _, v := range fn.FreeVars {
		b.registers[v] = b.temporary()
		if method, ok := strings.CutSuffix(fn.Name(), "$bound"); ok {
			b.Captures = append(b.Captures, "the receiver of "+method)
		} else {
			b.Captures = append(b.Captures, "captured variable "+v.Name())
		}
	}
	for _, block := range fn.Blocks {
		for _, in := range block.Instrs {
			if d, ok := in.(*ssa.Defer); ok {
				b.defers = append(b.defers, d)
			}
		}
	}
	var starts []int
	for _, block := range fn.Blocks {
		starts = append(starts, len(b.Code))
		for _, in := range block.Instrs {
			if fn.Syntax() != nil || fn.Name() == "init" {
				b.moveTo(in.Pos())
			}
			b.lowerInstruction(in)
		}
		jump := b.emit(opJump, 0, "")
		for _, successor := range block.Succs {
			jump.Next = append(jump.Next, successor.Index)
		}
	}
	for _, in := range b.Code {
		for i, block := range in.Next {
			in.Next[i] = starts[block]
		}
	}
	return b.function
}

func (b *body) moveTo(pos token.Pos) {
	if pos.IsValid() {
		p := b.fset.PositionFor(pos, false)
		b.at = place{p.Filename, p.Line, p.Column, b.accepted[place{File: p.Filename, Line: p.Line}]}
	}
}

func (b *body) temporary() register {
	b.Registers++
	return register(b.Registers - 1)
}

// emit returns the instruction, which is valid until the next.
func (b *body) emit(op opcode, result register, name string, args ...register) *instruction {
	b.Code = append(b.Code, instruction{Op: op, Result: result, Name: name, Args: args, At: b.at})
	return &b.Code[len(b.Code)-1]
}

func (b *body) compute(op opcode, name string, args ...register) register {
	return b.emit(op, b.temporary(), name, args...).Result
}

func (b *body) register(v ssa.Value) register {
	r, known := b.registers[v]
	if known || v == nil {
		return r
	}
	switch v := v.(type) {
	case *ssa.Const, *ssa.Builtin:
	case *ssa.Global:
		r = b.compute(opGlobal, globalName(v.Pkg.Pkg, v.Name()))
	case *ssa.Function:
		r = b.compute(opClosure, b.refer(v))
	default:
		if !isInert(v.Type()) {
			r = b.temporary()
		}
	}
	b.registers[v] = r
	return r
}

func (b *body) all(values []ssa.Value) (registers []register) {
	for _, v := range values {
		registers = append(registers, b.register(v))
	}
	return registers
}

// field names the ith field of a struct or tuple. The elements of an array, slice, map or channel
// are not told apart, and so need no name.
func field(i int) string { return strconv.Itoa(i) + "." }

func (b *body) lowerInstruction(in ssa.Instruction) {
	var result register
	if v, ok := in.(ssa.Value); ok {
		result = b.register(v)
	}
	// give makes op's value the result, or the first part of a result with a "comma ok".
	give := func(op opcode, name string, from ssa.Value, commaOK bool) {
		if commaOK {
			b.emit(opStruct, result, field(0), b.compute(op, name, b.register(from)))
		} else {
			b.emit(op, result, name, b.register(from))
		}
	}
	switch in := in.(type) {
	case *ssa.Alloc:
		b.emit(opAllocate, result, variableName(in))
	case *ssa.MakeMap, *ssa.MakeSlice, *ssa.MakeChan:
		b.emit(opAllocate, result, "")
	case *ssa.MakeClosure:
		b.emit(opClosure, result, b.refer(in.Fn.(*ssa.Function)), b.all(in.Bindings)...)
	case *ssa.MakeInterface:
		name := b.box(in.X.Type())
		b.emit(opStruct, result, name, b.register(in.X))
		b.emit(opType, result, name)
	case *ssa.Phi:
		b.emit(opCopy, result, "", b.all(in.Edges)...)
	case *ssa.ChangeType, *ssa.ChangeInterface, *ssa.MultiConvert, *ssa.SliceToArrayPointer, *ssa.Slice, *ssa.Index, *ssa.IndexAddr, *ssa.Range:
		give(opCopy, "", *in.Operands(nil)[0], false)
	case *ssa.Convert: // to a string, which reads the bytes, or from one
		b.emit(opLoad, 0, "", b.register(in.X))
		b.emit(opAllocate, result, "")
	case *ssa.TypeAssert:
		if types.IsInterface(in.AssertedType) {
			give(opCopy, "", in.X, in.CommaOk)
		} else {
			give(opField, boxName(in.AssertedType), in.X, in.CommaOk)
		}
	case *ssa.Field:
		b.emit(opField, result, field(in.Field), b.register(in.X))
	case *ssa.Extract:
		b.emit(opField, result, field(in.Index), b.register(in.Tuple))
	case *ssa.FieldAddr:
		b.emit(opAddress, result, field(in.Field), b.register(in.X))
	case *ssa.UnOp:
		if in.Op == token.MUL || in.Op == token.ARROW {
			give(opLoad, "", in.X, in.CommaOk)
		}
	case *ssa.Lookup:
		give(opLoad, "", in.X, in.CommaOk)
	case *ssa.Next:
		b.emit(opStruct, result, field(2), b.compute(opLoad, "", b.register(in.Iter)))
	case *ssa.Store:
		b.emit(storeKind(in), 0, "", b.register(in.Addr), b.register(in.Val))
	case *ssa.MapUpdate:
		b.emit(opStore, 0, "", b.register(in.Map), b.register(in.Value))
	case *ssa.Send:
		b.emit(opStore, 0, "", b.register(in.Chan), b.register(in.X))
	case *ssa.Select:
		received := 2 // its result is an index, an ok, and a value for each case that receives
		for _, c := range in.States {
			if b.moveTo(c.Pos); c.Dir == types.SendOnly {
				b.emit(opStore, 0, "", b.register(c.Chan), b.register(c.Send))
			} else {
				b.emit(opStruct, result, field(received), b.compute(opLoad, "", b.register(c.Chan)))
				received++
			}
		}
	case *ssa.Call:
		b.lowerCall(in, result)
	case *ssa.Go:
		b.lowerCall(in, 0)
	case *ssa.RunDefers:
		for _, d := range slices.Backward(b.defers) {
			b.moveTo(d.Pos())
			b.lowerCall(d, 0)
		}
	case *ssa.Return:
		returned := b.all(in.Results)
		for i := 0; i < len(returned) && len(returned) > 1; i++ {
			returned[i] = b.compute(opStruct, field(i), returned[i])
		}
		b.emit(opReturn, 0, "", returned...)
	}
}

func globalName(pkg *types.Package, name string) string {
	return pkg.Path() + " package variable " + strings.TrimPrefix(pkg.Name()+"."+name, "main.")
}

func variableName(a *ssa.Alloc) string {
	if !token.IsIdentifier(a.Comment) || slices.Contains([]string{"new", "complit", "slicelit", "makeslice", "varargs"}, a.Comment) {
		return ""
	}
	return a.Comment
}

// storeKind takes a constant for a reset, after which the driver may still expect the tasks' changes.
func storeKind(s *ssa.Store) opcode {
	switch s.Addr.(type) {
	case *ssa.Alloc, *ssa.FreeVar, *ssa.Global:
		if _, constant := s.Val.(*ssa.Const); !constant {
			return opOverwrite
		}
	}
	return opStore
}
