package model_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A form holds the model's numbers, from 0 to 2^32, as keys or values of one Go type, in the same order.
// Each task has its own copy. A form with slices is as careless with them as a user's function may be.
type form[T any] interface {
	// fresh returns a value that shares no memory.
	fresh(n int64) T
	// reused returns a value in the same buffer each time.
	reused(n int64) T
	// overwrite returns a value in the memory of old.
	overwrite(old T, n int64) T
	// read returns damaged if v is not what the form made.
	read(v T) int64
	// consume is read that ruins v.
	consume(v T) int64
	clone() form[T]
}

const damaged = -1

// flat is for integers. The least are negative.
type flat[T int32 | int64] struct{}

const flatOffset = 50

func (flat[T]) fresh(n int64) T            { return T(n - flatOffset) }
func (f flat[T]) reused(n int64) T         { return f.fresh(n) }
func (f flat[T]) overwrite(_ T, n int64) T { return f.fresh(n) }
func (flat[T]) read(v T) int64             { return int64(v) + flatOffset }
func (f flat[T]) consume(v T) int64        { return f.read(v) }
func (f flat[T]) clone() form[T]           { return f }

// text is for strings of many lengths, with a common prefix longer than a machine word.
type text struct{}

func (text) fresh(n int64) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf("%012d", n) + strings.Repeat("\x00é", int(n%7))
}
func (t text) reused(n int64) string              { return t.fresh(n) }
func (t text) overwrite(_ string, n int64) string { return t.fresh(n) }
func (t text) consume(v string) int64             { return t.read(v) }
func (t text) clone() form[string]                { return t }

func (t text) read(v string) int64 {
	if n, _ := strconv.ParseInt(v[:min(len(v), 12)], 10, 64); v == t.fresh(n) {
		return n
	}
	return damaged
}

// list is for slices of several lengths.
type list struct{ buffer []int32 }

func (*list) overwrite(old []int32, n int64) []int32 {
	v := append(old[:0], int32(n>>16), int32(n&0xffff))
	for i := range n % 4 {
		v = append(v, int32(n+i))
	}
	return v
}

func (l *list) fresh(n int64) []int32 { return l.overwrite(nil, n) }
func (*list) clone() form[[]int32]    { return new(list) }

func (l *list) reused(n int64) []int32 {
	l.buffer = l.overwrite(l.buffer, n)
	return l.buffer
}

func (l *list) read(v []int32) int64 {
	if len(v) >= 2 {
		var room [8]int32
		if n := int64(v[0])<<16 | int64(v[1]); slices.Equal(v, l.overwrite(room[:], n)) {
			return n
		}
	}
	return damaged
}

func (l *list) consume(v []int32) int64 {
	n := l.read(v)
	for i := range v[:cap(v)] { // as append would reach
		v[:cap(v)][i] = -7
	}
	return n
}

// Values are the maps x -> ax+b modulo a prime, with a and b in 16 bits each. Composing them is
// associative but not commutative, so a fold shows the order of its records as well as which they were.
const (
	prime    = 65521
	identity = 1 << 16
)

func compose(f, g int64) int64 {
	a, b, c, d := f>>16, f&0xffff, g>>16, g&0xffff
	return a*c%prime<<16 | (b*c+d)%prime
}

func composeAll(values []int64) int64 {
	total := int64(identity)
	for _, v := range values {
		total = compose(total, v)
	}
	return total
}

// mix makes a value that depends on both numbers.
func mix(x, y int64) int64 {
	h := (uint64(x)*0x9e3779b97f4a7c15 + uint64(y) + 1) * 0xbf58476d1ce4e5b9
	return int64((1+h>>40%(prime-1))<<16 | h>>20&0xfffff%prime)
}

// absent stands for the missing side of an outer join.
const absent = -2
