package format

import (
	"fmt"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/image"
)

// Printer writes records as fmt.Print does, one to a line, except that a []byte is its bytes.
// A pair is its key, a tab and its value.
type Printer struct {
	record *codec.Type
	fields []printedField
}

type printedField struct {
	offset uintptr
	print  func(dst []byte, p unsafe.Pointer) []byte
}

// NewPrinter returns a Printer for records of type t.
func NewPrinter(t *codec.Type, pairs bool) *Printer {
	if !pairs {
		return &Printer{t, []printedField{{0, printerOf(t.Reflect())}}}
	}
	p := &Printer{record: t}
	for field := range t.Reflect().Fields() {
		p.fields = append(p.fields, printedField{field.Offset, printerOf(field.Type)})
	}
	return p
}

// printerOf spares the commonest types fmt's allocation and reflection.
func printerOf(t reflect.Type) func([]byte, unsafe.Pointer) []byte {
	switch t {
	case reflect.TypeFor[string]():
		return func(dst []byte, p unsafe.Pointer) []byte { return append(dst, *(*string)(p)...) }
	case reflect.TypeFor[[]byte]():
		return func(dst []byte, p unsafe.Pointer) []byte { return append(dst, *(*[]byte)(p)...) }
	case reflect.TypeFor[int](), reflect.TypeFor[int64]():
		return func(dst []byte, p unsafe.Pointer) []byte { return strconv.AppendInt(dst, *(*int64)(p), 10) }
	}
	return func(dst []byte, p unsafe.Pointer) []byte {
		if t.Kind() == reflect.Interface {
			return fmt.Append(dst, reflect.NewAt(t, p).Elem().Interface())
		}
		var boxed any // the record in place, where reflect would copy it to the heap
		words := image.Words(unsafe.Pointer(&boxed))
		if words[0], words[1] = image.Words(unsafe.Pointer(&t))[1], p; image.StoredInInterface(t) {
			words[1] = *(*unsafe.Pointer)(p)
		}
		return fmt.Append(dst, boxed)
	}
}

// AppendLines appends a line for each record of b.
func (p *Printer) AppendLines(dst []byte, b codec.Batch) []byte {
	for i := range b.Len {
		for _, field := range p.fields {
			dst = append(field.print(dst, unsafe.Add(p.record.At(b, i), field.offset)), '\t')
		}
		dst[len(dst)-1] = '\n'
	}
	return dst
}
