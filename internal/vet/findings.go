package vet

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A finding is reported at the first of its places that it can be.
type finding struct {
	message string
	places  []place
}

// An access is a read or write of the driver's memory, or of a task's copy of it.
type access struct {
	site
	pointer
}

// uses is all the accesses to one object.
type uses struct{ taskReads, taskWrites, driverReads, driverWrites []access }

// A judge compares what the tasks and the driver do.
type judge struct {
	objects  orderedSet[*object]
	uses     map[*object]*uses
	late     map[site]bool
	flags    []pointer // the values of the standard flags that every process defines
	reported orderedSet[place]
	findings []finding
}

func findings(fl *flow) []finding {
	j := &judge{uses: map[*object]*uses{}, late: fl.afterMain()}
	for _, inTask := range []bool{true, false} { // the driver's accesses matter only to what tasks touch
		for _, f := range fl.frames {
			for i := 0; f.inTask() == inTask && (inTask || j.objects.items != nil) && i < len(f.Code); i++ {
				j.observe(site{f, i})
			}
		}
	}
	for _, o := range j.objects.items {
		j.lostWrites(j.uses[o])
		j.lateWrites(j.uses[o])
	}
	return j.findings
}

func (j *judge) observe(s site) {
	switch in := s.instruction(); {
	case in.Op == opLoad:
		j.record(s, false, pointers(s.arg(0)))
	case in.Op == opStore, in.Op == opOverwrite:
		j.record(s, true, pointers(s.arg(0)))
	case s.library[s.index]:
		for i, arg := range in.Args {
			if slices.Contains(in.Effect.Writes, arg) {
				j.record(s, true, pointers(s.arg(i)))
			}
			if !slices.Contains(in.Effect.Ignores, arg) {
				j.record(s, false, reachable(s.arg(i)))
			}
		}
		if !s.inTask() && !j.late[s] {
			j.flags = append(j.flags, reachable(&s.registers[in.Effect.Flag])...)
		}
	}
}

func (j *judge) record(s site, write bool, targets []pointer) {
	for _, p := range targets {
		if p.born.frame != nil && p.born.inTask() || !s.inTask() && !j.objects.has(p.object) {
			continue
		}
		if j.objects.add(p.object) {
			j.uses[p.object] = new(uses)
		}
		list := &j.uses[p.object].driverReads
		switch u := j.uses[p.object]; {
		case s.inTask() && write:
			list = &u.taskWrites
		case s.inTask():
			list = &u.taskReads
		case write:
			list = &u.driverWrites
		}
		*list = append(*list, access{s, p})
	}
}

// runs reports whether a's instruction is that of one of the accesses.
func runs(accesses []access, a access) bool {
	return slices.ContainsFunc(accesses, func(b access) bool { return b.instruction() == a.instruction() })
}

// lostWrites reports what tasks change and the driver then reads, or ships to other tasks that read it.
func (j *judge) lostWrites(u *uses) {
	const remedy = "use an accumulator (App.Counter, App.Accumulator), or return the values with an action such as Reduce or Collect"
	for _, write := range u.taskWrites {
		if write.once || j.reported.has(write.place()) {
			continue
		}
		later := sync.OnceValue(func() map[site]bool {
			return after([]site{write.task}, func(s site) bool { return s == write.born || overwrites(s, write.object) })
		})
		whose := "each executor has its own"
		if write.via.captured {
			whose = "each task has its own copy"
		}
		for _, read := range slices.Concat(u.driverReads, u.taskReads) {
			if !read.overlaps(write.pointer) || !u.expects(read, write) {
				continue
			}
			when, reader := read.site, "the driver's read"
			if read.inTask() {
				when, reader = read.task, "the read by tasks of "+read.operation()
			}
			if later()[when] && j.report(fmt.Sprintf("tasks of %s change %s at %s, but %s, so %s at %s misses the change: %s",
				write.operation(), write.subject(), write.place(), whose, reader, read.place(), remedy), write.site, write.task, read.site) {
				break
			}
		}
	}
}

// expects reports whether a read, if it came after a task's write, would be meant to see it.
func (u *uses) expects(read, write access) bool {
	if !read.inTask() { // code that both fills and reads it on either side keeps a cache for each process
		return !runs(u.driverWrites, write) || !runs(u.taskReads, read)
	}
	// Operations that both change it share scratch space.
	return read.via.captured && !slices.ContainsFunc(u.taskWrites, func(w access) bool { return w.task == read.task && w.overlaps(read.pointer) })
}

func overwrites(s site, variable *object) bool {
	if s.instruction().Op != opOverwrite {
		return false
	}
	targets := pointers(s.arg(0))
	return len(targets) == 1 && targets[0].object == variable
}

// lateWrites reports what the driver sets after rdd.Main began and tasks read through a package variable.
func (j *judge) lateWrites(u *uses) {
	for _, write := range u.driverWrites {
		isFlag := func(f pointer) bool { return f.object == write.object && strings.HasPrefix(write.path, f.path) }
		switch {
		case !j.late[write.site], slices.ContainsFunc(j.flags, isFlag):
			continue
		case j.late[write.born]: // the finding is the write that makes a package variable lead to it
			continue
		case runs(u.taskWrites, write): // tasks set it up for themselves
			continue
		}
		for _, read := range u.taskReads {
			if !read.via.captured && read.overlaps(write.pointer) && j.report(fmt.Sprintf(
				"the driver sets %s at %s, after rdd.Main or rdd.Init began, so tasks of %s miss the change when they read it at %s: "+
					"capture the value in a local variable, broadcast it, or set it before rdd.Main",
				read.subject(), write.place(), read.operation(), read.place()), write.site, read.task, read.site) {
				break
			}
		}
	}
}

// report adds a finding unless a directive accepts it, or its first site already has one.
func (j *judge) report(message string, sites ...site) bool {
	f := finding{message: message}
	for _, s := range sites {
		if s.place().Accepted {
			return false
		}
		f.places = append(f.places, s.place())
	}
	if j.reported.add(f.places[0]) {
		j.findings = append(j.findings, f)
	}
	return true
}

// operation names the operation whose task makes the access.
func (a access) operation() string {
	return fmt.Sprintf("%s (%s)", a.task.instruction().Effect.Operation, a.task.place())
}

// subject names what a task accesses.
func (a access) subject() string {
	if a.via.captured && a.kind == memory && a.name != "" {
		return a.describe()
	}
	return a.via.name
}

func (o *object) describe() string {
	if o.kind == global {
		_, name, _ := strings.Cut(o.name, " ")
		return name
	}
	return "captured variable " + o.name
}
