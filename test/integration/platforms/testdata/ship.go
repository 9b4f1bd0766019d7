// This is the fixed part of the program that the generator writes.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/closure"
)

var makers []func() func() string

func main() {
	var payloads [][]byte
	if os.Args[1] == "send" {
		for _, maker := range makers {
			f := maker()
			payload, _, err := closure.Marshal(f)
			must(err)
			payloads = append(payloads, payload)
			fmt.Println(f(), f())
		}
		data, err := json.Marshal(payloads)
		must(err)
		must(os.WriteFile(os.Args[2], data, 0o600))
		return
	}
	data, err := os.ReadFile(os.Args[2])
	must(err)
	must(json.Unmarshal(data, &payloads))
	var copies []func() string
	for _, payload := range payloads {
		f, _, err := closure.Unmarshal(payload)
		must(err)
		copies = append(copies, f.(func() string))
	}
	runtime.GC() // with clobberfree, this overwrites whatever the collector cannot see from the copies
	for _, f := range copies {
		fmt.Println(f(), f())
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

//go:noinline
func hide[T any](v T) T { return v }

//go:noinline
func generic[T any](v T) func() string { return func() string { return show(v) } }

func join(fs ...func() string) func() string {
	return func() (s string) {
		for _, f := range fs {
			s += f()
		}
		return s
	}
}

// show prints all that the values reach, without addresses.
func show(values ...any) string { return describe(reflect.ValueOf(values)) }

func describe(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			parts = append(parts, v.Elem().Type().String(), describe(v.Elem()))
		}
	case reflect.Func:
		if !v.IsNil() {
			parts = append(parts, v.Interface().(func() string)())
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i)))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key)+":"+describe(value))
		}
		slices.Sort(parts)
	case reflect.Struct:
		own := reflect.New(v.Type())
		own.Elem().Set(v)
		for field := range v.Type().Fields() {
			parts = append(parts, describe(reflect.NewAt(field.Type, unsafe.Add(own.UnsafePointer(), field.Offset)).Elem()))
		}
	default:
		return fmt.Sprint(v)
	}
	return fmt.Sprint(v.IsZero(), parts)
}
