package vet

import "strings"

// An object is all the memory that one instruction of one frame allocates, or a package variable,
// or a stand-in for something else that a value can refer to.
type object struct {
	kind     objectKind
	name     string
	born     site // zero for a package variable
	contents value
	readers  orderedSet[*frame]
}

type objectKind int

const (
	memory      objectKind = iota // name is the local variable's, if it is one
	global                        // name is its package's path, a space, and what messages call it
	opaque                        // whatever a library returned, and all that it points to
	closure                       // name is the function's; contents are its captures
	dynamicType                   // of an interface
)

func (o *object) isMemory() bool { return o.kind != closure && o.kind != dynamicType }

// A pointer leads to a field of an object. Paths are made of [field] names.
type pointer struct {
	*object
	path string
	via  route
}

// A route is how a task came by a pointer to the driver's memory. It is zero in the driver.
type route struct {
	name     string // for messages
	captured bool   // so the task has a copy; otherwise it has what its own process set up
}

// A value is the pointers that it may hold, each in some field of it.
type value = orderedSet[part]

type part struct {
	field string
	pointer
}

// These end the paths that recursive types would make endless.
const (
	maxDepth       = 6
	maxOpaqueDepth = 2
)

func depth(path string) int { return strings.Count(path, ".") }

func (p pointer) toField(name string) pointer {
	if d := depth(p.path); d < maxDepth && (p.kind != opaque || d < maxOpaqueDepth) {
		p.path += name
	}
	return p
}

func (p pointer) overlaps(q pointer) bool {
	return p.object == q.object && (strings.HasPrefix(p.path, q.path) || strings.HasPrefix(q.path, p.path))
}

// load returns the value that p points to. What is reached by a route stays on it.
func (p pointer) load() (parts []part) {
	if p.kind == opaque {
		parts = append(parts, part{"", p})
	}
	for _, held := range p.contents.items {
		if rest, ok := strings.CutPrefix(held.field, p.path); ok {
			if held.field = rest; held.via == (route{}) {
				held.via = p.via
			}
			parts = append(parts, held)
		}
	}
	return parts
}

// fieldOf returns one field of a struct, tuple or interface.
func fieldOf(whole []part, name string) (parts []part) {
	for _, p := range whole {
		if rest, ok := strings.CutPrefix(p.field, name); ok {
			parts = append(parts, part{rest, p.pointer})
		} else if p.field == "" && p.kind == opaque {
			parts = append(parts, part{"", p.toField(name)})
		}
	}
	return parts
}

// pointers returns those of v that lead to memory.
func pointers(v *value) (all []pointer) {
	for _, p := range v.items {
		if p.isMemory() {
			all = append(all, p.pointer)
		}
	}
	return all
}

// reachable returns the pointers of v, and all that they lead to.
func reachable(v *value) []pointer {
	var all orderedSet[pointer]
	for _, p := range pointers(v) {
		all.add(p)
	}
	for i := 0; i < len(all.items) && len(all.items) < maxParts; i++ {
		for _, p := range pointers(&value{items: all.items[i].load()}) {
			all.add(p)
		}
	}
	return all.items
}
