package vet

import (
	"slices"
	"strings"
)

// dispatch follows a call to each function that it may reach.
func (fl *flow) dispatch(s site) {
	in := s.instruction()
	if in.Op == opCall {
		fl.call(s, in.Name, pointer{}, s.values(in.Args))
		return
	}
	for _, p := range s.arg(0).items {
		switch {
		case p.field != "":
		case p.kind == opaque:
			fl.callLibrary(s)
		case p.kind == closure && in.Op == opApply:
			fl.call(s, p.name, p.pointer, s.values(in.Args[1:]))
		case p.kind == dynamicType && in.Op == opInvoke:
			if method, ok := fl.methods[p.name+" "+in.Name]; ok {
				args := s.values(in.Args)
				args[0] = fieldOf(args[0], p.name)
				fl.call(s, method, pointer{}, args)
			}
		}
	}
}

func (f *frame) values(registers []register) (values [][]part) {
	for _, r := range registers {
		values = append(values, f.registers[r].items)
	}
	return values
}

func (fl *flow) call(s site, name string, captures pointer, args [][]part) {
	fn := fl.functions[name]
	if fn == nil {
		fl.callLibrary(s)
		return
	}
	callee := fl.enter(s, s.calleeKey(fn), captures)
	for i, arg := range args[:min(len(args), fn.Parameters)] {
		fl.add(callee, register(i+1), arg...)
	}
	fl.add(s.frame, s.instruction().Result, callee.result.items...)
}

func (s site) calleeKey(fn *function) frameKey {
	key := frameKey{function: fn, task: s.task, once: s.once}
	key.callers[0] = s.instruction()
	copy(key.callers[1:], s.callers[:])
	return key
}

// enter connects a call to its callee, and gives that the captures of the closure that is called.
func (fl *flow) enter(s site, key frameKey, captures pointer) *frame {
	callee := fl.frame(key)
	if callee.calledBy.add(s) && callee.task == s.task {
		s.callees[s.index] = append(s.callees[s.index], callee)
	}
	for i, name := range key.Captures {
		if captures.object == nil {
			break
		}
		variable := captures.toField(field(i))
		if variable.via.captured && name != "" && !captures.born.inTask() {
			variable.via.name = name
		}
		fl.add(callee, register(1+key.Parameters+i), fl.load(s.frame, variable)...)
	}
	return callee
}

// callLibrary takes it that a library returns something new, and calls the functions that it is given.
func (fl *flow) callLibrary(s site) {
	in := s.instruction()
	s.library[s.index] = true
	fl.add(s.frame, in.Result, fl.part(opaque, "", s))
	for i := range in.Args {
		if i > 0 || in.Op != opApply {
			fl.callBack(s, s.arg(i).items, true)
		}
	}
}

// callBack calls the functions among parts with unknown arguments. An operation's tasks also call
// what its function returns, as FlatMapSeq does.
func (fl *flow) callBack(s site, parts []part, andResults bool) {
	in := s.instruction()
	ships := in.Effect.Ships && !s.inTask()
	for _, p := range parts {
		fn := fl.functions[p.name]
		if p.field != "" || p.kind != closure || fn == nil {
			continue
		}
		key := s.calleeKey(fn)
		key.once = key.once || slices.ContainsFunc([]string{"(*sync.Once).", "sync.Once"}, func(prefix string) bool { return strings.HasPrefix(in.Name, prefix) })
		if ships {
			key = frameKey{function: fn, task: s}
			if p.via == (route{}) {
				p.via = route{"a captured value", true}
			}
		}
		callee := fl.enter(s, key, p.pointer)
		for r := range fn.Parameters {
			fl.add(callee, register(r+1), fl.part(opaque, field(r), site{callee, 0}))
		}
		if ships && andResults {
			fl.callBack(s, callee.result.items, false)
		}
	}
}
