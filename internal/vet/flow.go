package vet

import "maps"

// A flow is where pointers and functions may go in a whole job. It ignores the order of
// instructions, but tells fields apart, and calls by who runs them and by their last few callers.
type flow struct {
	functions map[string]*function
	methods   map[string]string
	objects   map[objectKey]*object
	byKey     map[frameKey]*frame
	frames    []*frame
	entries   []*frame
	queue     []*frame
	stepsLeft int
}

type objectKey struct {
	kind objectKind
	name string
	born site
}

const (
	callersKept = 3
	// maxFrames is where calls stop being told apart by their callers, so that a large job stays quick.
	maxFrames = 10_000
	// A value that may point to more places than this is followed to the first ones only.
	maxPointers = 32
	// maxParts is the same for what an object holds, and for functions, of which tables hold many.
	maxParts = 512
	// maxWork is how many steps the flow takes before it gives up, having found only a part.
	maxWork = 20_000_000
)

type frameKey struct {
	*function
	task    site // the operation whose tasks run it; zero in the driver
	once    bool // it runs under a sync.Once
	callers [callersKept]*instruction
}

// A frame is a function in one setting.
type frame struct {
	frameKey
	registers []value
	result    value
	calledBy  orderedSet[site]
	callees   map[int][]*frame // by instruction
	library   map[int]bool     // the calls that may go to code that is not at hand
	queued    bool
}

// A site is one instruction of a frame.
type site struct {
	*frame
	index int
}

func (s site) instruction() *instruction { return &s.Code[s.index] }

func (s site) arg(i int) *value { return &s.registers[s.instruction().Args[i]] }

// place is the site's, or its caller's if the compiler supplied the code.
func (s site) place() place {
	for s.instruction().At.Line == 0 && len(s.calledBy.items) > 0 {
		s = s.calledBy.items[0]
	}
	return s.instruction().At
}

func (f *frame) inTask() bool { return f.task.frame != nil }

// follow runs own's init and main, and then whatever else of own drives a job and was not reached:
// a library's functions, or those that a framework calls.
func follow(own *program, programs []*program, steps int) *flow {
	fl := &flow{
		functions: map[string]*function{bound.Name: bound}, methods: map[string]string{},
		objects: map[objectKey]*object{}, byKey: map[frameKey]*frame{}, stepsLeft: steps,
	}
	for _, p := range programs {
		for _, fn := range p.Functions {
			fl.functions[fn.Name] = fn
		}
		maps.Copy(fl.methods, p.Methods)
	}
	reached := map[*function]bool{}
	enter := func(fn *function) {
		known := len(fl.frames)
		f := fl.frame(frameKey{function: fn})
		fl.entries = append(fl.entries, f)
		for r := range fn.Parameters + len(fn.Captures) {
			fl.add(f, register(r+1), fl.part(opaque, field(r), site{f, 0}))
		}
		fl.settle()
		for _, f := range fl.frames[known:] {
			reached[f.function] = true
		}
	}
	for _, name := range own.Starts {
		enter(fl.functions[name])
	}
	for _, wanted := range []func(*function) bool{func(fn *function) bool { return fn.Opens }, func(fn *function) bool { return fn.Drives }} {
		for _, fn := range own.Functions {
			if wanted(fn) && !reached[fl.functions[fn.Name]] {
				enter(fl.functions[fn.Name])
			}
		}
	}
	return fl
}

func (fl *flow) frame(key frameKey) *frame {
	if fl.byKey[key] == nil && len(fl.frames) >= maxFrames {
		clear(key.callers[:])
	}
	f := fl.byKey[key]
	if f == nil {
		f = &frame{frameKey: key, registers: make([]value, key.Registers), callees: map[int][]*frame{}, library: map[int]bool{}}
		fl.byKey[key], fl.frames = f, append(fl.frames, f)
		fl.wake(f)
	}
	return f
}

// part returns a pointer to an object, as a value.
func (fl *flow) part(kind objectKind, name string, born site) part {
	key := objectKey{kind, name, born}
	if fl.objects[key] == nil {
		fl.objects[key] = &object{kind: kind, name: name, born: born}
	}
	return part{pointer: pointer{object: fl.objects[key]}}
}

func (fl *flow) wake(f *frame) {
	if !f.queued {
		f.queued, fl.queue = true, append(fl.queue, f)
	}
}

func (fl *flow) settle() {
	for len(fl.queue) > 0 && fl.stepsLeft > 0 {
		f := fl.queue[0]
		f.queued, fl.queue = false, fl.queue[1:]
		fl.stepsLeft -= len(f.Code)
		for i := range f.Code {
			fl.step(site{f, i})
		}
	}
}

func (fl *flow) add(f *frame, r register, parts ...part) {
	fl.stepsLeft -= len(parts)
	for _, p := range parts {
		if held := len(f.registers[r].items); r == 0 || held >= maxParts || held >= maxPointers && p.isMemory() {
			continue
		}
		if !f.inTask() {
			p.via = route{}
		}
		if depth(p.field) <= maxDepth && f.registers[r].add(p) {
			fl.wake(f)
		}
	}
}

func (fl *flow) load(f *frame, p pointer) []part {
	p.readers.add(f)
	fl.stepsLeft -= len(p.contents.items) / 16 // most are passed over quickly
	return p.load()
}

func (fl *flow) store(to pointer, v *value) {
	for i := 0; i < len(v.items) && len(to.contents.items) < maxParts; i++ {
		fl.stepsLeft--
		p := v.items[i]
		if p.field = to.path + p.field; depth(p.field) <= maxDepth && to.contents.add(p) {
			for _, reader := range to.readers.items {
				fl.wake(reader)
			}
		}
	}
}

func (fl *flow) step(s site) {
	in := s.instruction()
	give := func(parts ...part) { fl.add(s.frame, in.Result, parts...) }
	switch in.Op {
	case opAllocate:
		give(fl.part(memory, in.Name, s))
	case opType:
		give(fl.part(dynamicType, in.Name, site{}))
	case opGlobal:
		p := fl.part(global, in.Name, site{})
		if s.inTask() {
			p.via.name = p.describe()
		}
		give(p)
	case opClosure:
		p := fl.part(closure, in.Name, s)
		for i := range in.Args {
			fl.store(p.toField(field(i)), s.arg(i))
		}
		give(p)
	case opCopy:
		for i := range in.Args {
			give(s.arg(i).items...)
		}
	case opField:
		give(fieldOf(s.arg(0).items, in.Name)...)
	case opStruct:
		for _, p := range s.arg(0).items {
			give(part{in.Name + p.field, p.pointer})
		}
	case opAddress:
		for _, p := range pointers(s.arg(0)) {
			give(part{"", p.toField(in.Name)})
		}
	case opLoad:
		for _, p := range pointers(s.arg(0)) {
			give(fl.load(s.frame, p)...)
		}
	case opStore, opOverwrite, opLink:
		for _, p := range pointers(s.arg(0)) {
			fl.store(p, s.arg(1))
		}
	case opCall, opApply, opInvoke:
		fl.dispatch(s)
	case opReturn:
		for i := range in.Args {
			for _, p := range s.arg(i).items {
				if s.result.add(p) {
					for _, caller := range s.calledBy.items {
						fl.wake(caller.frame)
					}
				}
			}
		}
	}
}
