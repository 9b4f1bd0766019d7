// Package codec turns records into bytes and back, and gives keys their equality, hash and order.
//
// A [Type] is compiled once into flat lists of steps over a value's memory, so nothing reflects per
// record except for maps and interfaces. Records move in a [Batch], which erases their type; callers
// must pair each batch with the Type that it was made from.
package codec

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// Type is the compiled form of one Go type. It is immutable.
type Type struct {
	rtype reflect.Type
	size  uintptr
	traits

	steps    []step // encode, decode and weigh
	keySteps []step // canonical form: steps with the floats and integers apart
	refSteps []step // detach and own: every reference that can be followed
	padding  []span // of a flat type
	rawKey   bool   // values are equal as keys just when their bytes are

	plain, plainKey []plainField // steps and keySteps again, where they are simple enough
}

// A step handles one part of a value.
type step struct {
	kind stepKind
	span
	elem, key *Type        // what it points to; key is a map's
	rtype     reflect.Type // of the part
	count     int          // of an array
	common    commonMap    // of a map, if it is one
}

type span struct{ offset, size uintptr }

type stepKind uint8

const (
	rawStep     stepKind = iota // bytes that mean what they are
	integerStep                 // in keys only: eight bytes, of which most keys need few
	floatStep
	stringStep
	sliceStep
	arrayStep
	pointerStep
	mapStep
	interfaceStep
	timeStep
	locationStep
	protoStep
	marshalerStep
	normalStep // in keys only: a type whose fields spell one value in several ways
	unsupportedStep
)

// types caches compiled types. The lock is for compiling; readers go through published.
var types struct {
	published sync.Map // reflect.Type to *Type
	sync.Mutex
}

// TypeOf returns the compiled form of t. [Type.Check] says whether it can be encoded.
func TypeOf(t reflect.Type) *Type {
	if compiled, ok := types.published.Load(t); ok {
		return compiled.(*Type)
	}
	types.Lock()
	defer types.Unlock()
	c := compiler{}
	compiled := c.compile(t)
	for rtype, done := range c {
		types.published.Store(rtype, done)
	}
	return compiled
}

// TypeFor returns the compiled form of T.
func TypeFor[T any]() *Type { return TypeOf(reflect.TypeFor[T]()) }

// Reflect returns the Go type.
func (t *Type) Reflect() reflect.Type { return t.rtype }

// Size is the size of one value in a batch.
func (t *Type) Size() uintptr { return t.size }

// Flat reports whether values hold no pointers, and so are encoded as their own bytes.
func (t *Type) Flat() bool { return !t.pointers }

// HasStrings reports whether decoded values may point into a copy of their encoding.
func (t *Type) HasStrings() bool { return t.strings }

// Mutable reports whether a copy of a value shares memory that can be written.
func (t *Type) Mutable() bool { return t.mutable }

// Simple reports whether values hold only numbers, booleans and strings.
func (t *Type) Simple() bool { return !t.mutable && !t.hooks && t.unsupported == nil }

// Check returns an error that names the field which keeps values from being encoded, if there is one.
func (t *Type) Check() error {
	if t.unsupported == nil {
		return nil
	}
	return t.unsupported
}

// CheckKey is Check for a type whose values are compared as keys.
func (t *Type) CheckKey() error {
	if t.decimal != nil {
		return fmt.Errorf("type %v cannot be a key: a %v has several forms of one number, such as 1.0 and 1.00, so key by a string or an integer", t.rtype, t.decimal)
	}
	return t.Check()
}

// A compiler holds the types under way, so that recursive ones refer to themselves.
type compiler map[reflect.Type]*Type

func (c compiler) compile(rtype reflect.Type) *Type {
	if t, ok := types.published.Load(rtype); ok {
		return t.(*Type)
	}
	if t, ok := c[rtype]; ok {
		return t
	}
	t := &Type{rtype: rtype, size: rtype.Size(), traits: traitsOf(rtype)}
	c[rtype] = t

	t.keySteps = mergeRaw(c.flatten(nil, rtype, 0, forKeys))
	t.rawKey = isRaw(t.keySteps, t.size)
	for _, s := range c.flatten(nil, rtype, 0, forValues) {
		if s.kind == floatStep || s.kind == arrayStep && s.elem.Flat() && s.elem.padding == nil {
			s.kind = rawStep
		}
		t.steps = append(t.steps, s)
	}
	t.steps = mergeRaw(t.steps)
	t.plainKey = plainFields(t.keySteps, canonicalForm)
	if t.Flat() {
		t.padding = paddingOf(t)
		return t
	}
	t.plain = plainFields(t.steps, exactForm)
	for _, s := range c.flatten(nil, rtype, 0, forReferences) {
		if s.kind != rawStep && s.kind != floatStep && (s.kind != arrayStep || !s.elem.Flat()) {
			t.refSteps = append(t.refSteps, s)
		}
	}
	return t
}

// A purpose is what a list of steps is for.
type purpose int

const (
	forValues purpose = iota
	forKeys
	forReferences // goes into the types that encode themselves
)

// flatten appends the steps for an rtype at offset, going into struct fields.
func (c compiler) flatten(steps []step, rtype reflect.Type, offset uintptr, use purpose) []step {
	s := step{span: span{offset, rtype.Size()}, rtype: rtype}
	if s.size == 0 {
		return steps
	}
	if hook, ok := hookOf(rtype); ok && (use != forReferences || hook != marshalerStep) {
		s.kind = hook
		return append(steps, s)
	}
	if use == forKeys && (isFraction(rtype) || rtype == ipType) {
		s.kind = normalStep
		return append(steps, s)
	}
	switch rtype.Kind() {
	case reflect.Struct:
		for field := range rtype.Fields() {
			if field.Name != "_" {
				steps = c.flatten(steps, field.Type, offset+field.Offset, use)
			}
		}
		return steps
	case reflect.Complex64, reflect.Complex128:
		half := s.size / 2
		return append(steps, step{kind: floatStep, span: span{offset, half}}, step{kind: floatStep, span: span{offset + half, half}})
	case reflect.Float32, reflect.Float64:
		s.kind = floatStep
	case reflect.Int, reflect.Int64, reflect.Uint, reflect.Uint64:
		if use == forKeys {
			s.kind = integerStep
		}
	case reflect.String:
		s.kind = stringStep
	case reflect.Array:
		if s.elem, s.count = c.compile(rtype.Elem()), rtype.Len(); !s.elem.rawKey {
			s.kind = arrayStep
		}
	case reflect.Slice:
		s.kind, s.elem = sliceStep, c.compile(rtype.Elem())
	case reflect.Pointer:
		s.kind, s.elem = pointerStep, c.compile(rtype.Elem())
	case reflect.Map:
		s.kind, s.key, s.elem = mapStep, c.compile(rtype.Key()), c.compile(rtype.Elem())
		s.common = commonMapOf(rtype)
	case reflect.Interface:
		s.kind = interfaceStep
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		s.kind = unsupportedStep
	default:
	}
	return append(steps, s)
}

// isRaw reports whether steps take every byte of a value of the given size as it is.
func isRaw(steps []step, size uintptr) bool {
	for _, s := range steps {
		if s.kind != rawStep && s.kind != integerStep {
			return false
		}
		size -= s.size
	}
	return size == 0 && len(steps) > 0
}

func mergeRaw(steps []step) (merged []step) {
	for _, s := range steps {
		if n := len(merged); n > 0 && s.kind == rawStep && merged[n-1].kind == rawStep && merged[n-1].offset+merged[n-1].size == s.offset {
			merged[n-1].size += s.size
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// paddingOf lists the bytes of a flat type that belong to no field.
func paddingOf(t *Type) (gaps []span) {
	end := uintptr(0)
	for _, s := range t.steps {
		if s.offset > end {
			gaps = append(gaps, span{end, s.offset - end})
		}
		if end = s.offset + s.size; s.kind == arrayStep {
			for i := range uintptr(s.count) {
				for _, gap := range s.elem.padding {
					gaps = append(gaps, span{s.offset + i*s.elem.size + gap.offset, gap.size})
				}
			}
		}
	}
	if end < t.size {
		gaps = append(gaps, span{end, t.size - end})
	}
	return gaps
}

// ClearPadding zeroes the padding in the encoded values of a flat type, so that equal values give equal bytes.
func (t *Type) ClearPadding(encoded []byte) {
	for _, gap := range t.padding {
		for at := gap.offset; at < uintptr(len(encoded)); at += t.size {
			for i := range gap.size {
				encoded[at+i] = 0
			}
		}
	}
}

// sliceHeader is how the runtime lays out a slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func bytesAt(p unsafe.Pointer, n uintptr) []byte { return unsafe.Slice((*byte)(p), n) }

// at returns the value of type t at p, settable even where it came from an unexported field.
func at(t reflect.Type, p unsafe.Pointer) reflect.Value { return reflect.NewAt(t, p).Elem() }
