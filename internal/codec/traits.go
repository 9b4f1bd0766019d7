package codec

import (
	"encoding"
	"fmt"
	"math/big"
	"net"
	"reflect"
	"strings"
	"time"

	"google.golang.org/protobuf/runtime/protoimpl"
)

// traits is what can be said of a type from everything that it reaches.
type traits struct {
	pointers    bool         // holds any
	strings     bool         // reaches any
	mutable     bool         // reaches a pointer, slice, map or interface that a holder can write through
	hooks       bool         // reaches a type with an encoding of its own
	open        bool         // reaches itself or an interface, so a value may hold a cycle
	dynamic     bool         // reaches an interface
	decimal     reflect.Type // a part that is a decimal number of some library's
	unsupported *UnsupportedError
}

// UnsupportedError names the part of a type that cannot be encoded.
type UnsupportedError struct {
	Root reflect.Type
	Path string // from Root; empty when it is Root itself
	Part reflect.Type
}

func (e *UnsupportedError) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("type %v cannot be encoded", e.Root)
	}
	return fmt.Sprintf("type %v cannot be encoded: its field %s is a %v", e.Root, strings.TrimPrefix(e.Path, "."), e.Part)
}

func traitsOf(root reflect.Type) traits {
	s := survey{root: root, state: map[reflect.Type]bool{}}
	s.visit(root, "")
	return s.traits
}

// A survey gathers traits, visiting each type once.
type survey struct {
	traits
	root        reflect.Type
	state       map[reflect.Type]bool // true while a type is being visited
	noMarshaler bool                  // look inside types that can encode themselves
}

func (s *survey) visit(t reflect.Type, path string) {
	if active, seen := s.state[t]; seen || t.Size() == 0 {
		s.open = s.open || active
		return
	}
	s.state[t] = true
	defer func() { s.state[t] = false }()

	if isDecimal(t) {
		s.decimal = t
	}
	hook, hooked := fixedHookOf(t)
	switch {
	case hooked && hook == unsupportedStep:
		s.refuse(t, path)
	case hooked:
		s.pointers, s.hooks, s.mutable = true, true, s.mutable || hook == protoStep
	case !s.noMarshaler && usesMarshaler(t):
		inside := structureOf(t)
		s.pointers, s.hooks, s.mutable = true, true, s.mutable || inside.mutable
		s.open = s.open || inside.open
	default:
		s.visitParts(t, path)
	}
}

func (s *survey) visitParts(t reflect.Type, path string) {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Name != "_" {
				s.visit(field.Type, path+"."+field.Name)
			}
		}
	case reflect.Array:
		s.visit(t.Elem(), path+"[]")
	case reflect.String:
		s.pointers, s.strings = true, true
	case reflect.Map:
		s.visit(t.Key(), path+"[key]")
		fallthrough
	case reflect.Slice:
		path += "[]"
		fallthrough
	case reflect.Pointer:
		s.pointers, s.mutable = true, true
		s.visit(t.Elem(), path)
	case reflect.Interface:
		s.pointers, s.mutable, s.open, s.dynamic = true, true, true, true
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		s.refuse(t, path)
	default:
	}
}

func (s *survey) refuse(t reflect.Type, path string) {
	s.pointers = true
	if s.unsupported == nil {
		s.unsupported = &UnsupportedError{s.root, path, t}
	}
}

// structureOf is traitsOf as if no type could encode itself.
func structureOf(t reflect.Type) traits {
	s := survey{root: t, state: map[reflect.Type]bool{}, noMarshaler: true}
	s.visit(t, "")
	return s.traits
}

// hookOf returns the step for a type that is not encoded field by field.
func hookOf(t reflect.Type) (stepKind, bool) {
	if hook, ok := fixedHookOf(t); ok {
		return hook, true
	}
	return marshalerStep, usesMarshaler(t)
}

func fixedHookOf(t reflect.Type) (stepKind, bool) {
	switch {
	case t == reflect.TypeFor[*time.Location]():
		return locationStep, true
	case t.Kind() != reflect.Struct || t.NumField() == 0:
		return 0, false
	case isLike[time.Time](t):
		return timeStep, true
	case IsMessage(t):
		return protoStep, true
	}
	// These mean something only by their address or in their own process.
	switch t.PkgPath() + "." + t.Name() {
	case "os.File", "os.Process", "net.netFD", "reflect.rtype", "time.Location", "log/slog.Value":
		return unsupportedStep, true
	}
	return unsupportedStep, t.PkgPath() == "unique" || t.PkgPath() == "weak"
}

// isLike reports whether t is the struct type T, or is declared as one.
func isLike[T any](t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[T]())
}

func isFraction(t reflect.Type) bool { return isLike[big.Rat](t) || isLike[big.Float](t) }

// isDecimal recognises a number that is kept as a coefficient and a power of ten.
func isDecimal(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || isFraction(t) {
		return false
	}
	for field := range t.Fields() {
		if name := strings.ToLower(field.Name); name == "exp" || name == "exponent" || name == "scale" {
			return field.Type.Kind() <= reflect.Uint64 && comparesItself(t)
		}
	}
	return false
}

var ipType = reflect.TypeFor[net.IP]()

// IsMessage reports whether the struct type t is a generated protobuf message.
func IsMessage(t reflect.Type) bool {
	return t.NumField() > 0 && t.Field(0).Type == reflect.TypeFor[protoimpl.MessageState]() &&
		reflect.PointerTo(t).Implements(reflect.TypeFor[message]())
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// usesMarshaler reports whether t is encoded by its MarshalBinary method. Fields are exact and
// faster, so the method serves only where they might not do. A method that may be promoted from an
// embedded field is never used: it would drop the other fields.
func usesMarshaler(t reflect.Type) bool {
	marshals := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[marshaler]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[marshaler]())
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface || t.Name() == "" || !marshals(t) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous && marshals(field.Type) {
				return false
			}
		}
	}
	inside := structureOf(t)
	return inside.open || inside.unsupported != nil
}
