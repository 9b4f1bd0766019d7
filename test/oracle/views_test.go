package oracle_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/iskra-engine/iskra/rdd"
)

// text is a result that is already written as Oracle.scala writes it.
type text string

// unordered is a result whose order Spark does not define.
type unordered struct{ result any }

// show writes v as Oracle.scala does. If sorted, every list in it is put in one order.
func show(v any, sorted bool) text {
	if u, ok := v.(unordered); ok {
		v, sorted = u.result, true
	}
	return text(showValue(reflect.ValueOf(v), sorted))
}

func showValue(v reflect.Value, sorted bool) string {
	var parts []string
	switch v.Kind() {
	case reflect.Interface:
		return showValue(v.Elem(), sorted)
	case reflect.Float64:
		return fmt.Sprintf("%.6f", v.Float())
	case reflect.String:
		if v.Type() == reflect.TypeFor[text]() {
			return v.String()
		}
		return strconv.Quote(v.String())
	case reflect.Struct:
		if ok := v.FieldByName("OK"); ok.IsValid() { // a Maybe
			if !ok.Bool() {
				return "-"
			}
			return showValue(v.Field(0), sorted)
		}
		for i := range v.NumField() {
			parts = append(parts, showValue(v.Field(i), sorted))
		}
		return "(" + strings.Join(parts, " ") + ")"
	case reflect.Slice, reflect.Map:
		for key, element := range v.Seq2() {
			part := showValue(element, sorted)
			if v.Kind() == reflect.Map {
				part = fmt.Sprintf("(%s %s)", showValue(key, sorted), part)
			}
			parts = append(parts, part)
		}
		if sorted {
			slices.Sort(parts)
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return fmt.Sprint(v)
}

func tuple(fields ...any) text {
	list := show(fields, false)
	return "(" + list[1:len(list)-1] + ")"
}

// anyRDD is an RDD of any record type.
type anyRDD interface {
	Properties(context.Context) (rdd.Properties, error)
	Count(context.Context) (int64, error)
}

// call runs an action that returns records.
func (m *machine) call(action reflect.Value, args ...reflect.Value) any {
	results := action.Call(append([]reflect.Value{reflect.ValueOf(m.ctx)}, args...))
	err, _ := results[1].Interface().(error)
	return must(results[0].Interface(), err)
}

// describe notes the shape of r, and returns its number of partitions.
func (m *machine) describe(r any) int {
	p := must(r.(anyRDD).Properties(m.ctx))
	kind, _, _ := strings.Cut(p.Partitioner.String(), "(")
	m.shape = fmt.Sprintf("partitions=%d partitioner=%s shuffles=%d", p.NumPartitions, kind, shuffles(p, map[int64]bool{}))
	return p.NumPartitions
}

func shuffles(p rdd.Properties, seen map[int64]bool) (n int) {
	if seen[p.ID] {
		return 0
	}
	seen[p.ID] = true
	for _, edge := range p.Dependencies() {
		if n += shuffles(edge.Parent, seen); edge.Shuffle {
			n++
		}
	}
	return n
}

func (m *machine) records(r any) any {
	m.describe(r)
	return m.call(reflect.ValueOf(r).MethodByName("Collect"))
}

func (m *machine) eachPartition(r any, view func(records any) text) text {
	views := make([]string, m.describe(r))
	for i := range views {
		views[i] = string(view(m.call(reflect.ValueOf(r).MethodByName("CollectPartition"), reflect.ValueOf(i))))
	}
	return text(strings.Join(views, " "))
}

func inOrder(records any) text    { return show(records, false) }
func inAnyOrder(records any) text { return show(records, true) }

func inKeyOrder(records any) text {
	var keys []int64
	for _, p := range records.([]pair) {
		keys = append(keys, p.Key)
	}
	return inOrder(keys) + inAnyOrder(records)
}

// isSubset is for slices of comparable records.
func isSubset(part, whole any, repeats bool) bool {
	left := map[any]int{}
	for _, record := range reflect.ValueOf(whole).Seq2() {
		left[record.Interface()]++
	}
	for _, record := range reflect.ValueOf(part).Seq2() {
		if left[record.Interface()] == 0 {
			return false
		}
		if !repeats {
			left[record.Interface()]--
		}
	}
	return true
}
