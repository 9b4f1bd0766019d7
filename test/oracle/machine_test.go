// Package oracle_test compares Iskra with Apache Spark, and measures the cost of each operation.
//
// Both stand on a small stack language, described in cases.py, with a word for every operation.
// Oracle.scala runs its programs on Spark, and make oracle records the answers in testdata.
package oracle_test

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A word is one step of a program: Name(argument,...).
type word struct {
	name string
	args []string
}

func parse(program string) (words []word) {
	for text := range strings.FieldsSeq(program) {
		parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("(,)", r) })
		words = append(words, word{parts[0], parts[1:]})
	}
	return words
}

func (w word) has(flag string) bool { return slices.Contains(w.args, flag) }

// numbered returns the numbers of the arguments that are prefix and a number.
func (w word) numbered(prefix string) (numbers []int64) {
	for _, arg := range w.args {
		if rest, ok := strings.CutPrefix(arg, prefix); ok {
			if n, err := strconv.ParseInt(rest, 10, 64); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

func (w word) long(i int) int64 { return w.numbered("")[i] }
func (w word) int() int         { return int(w.long(0)) }

func (w word) floats() (floats []float64) {
	for _, arg := range w.args {
		if f, err := strconv.ParseFloat(arg, 64); err == nil {
			floats = append(floats, f)
		}
	}
	return floats
}

func (w word) partitioner() (p rdd.Partitioner) {
	for _, n := range w.numbered("hash") {
		p = rdd.HashPartitioner(int(n))
	}
	for offset, prefix := range []string{"mod", "outside"} {
		for _, n := range w.numbered(prefix) {
			p = rdd.CustomPartitioner(int(n), func(key int64) int { return int((key%n+n)%n) + offset })
		}
	}
	return p
}

// flags returns the word's options but for its partitioner.
func (w word) flags() (opts []rdd.Option) {
	for flag, option := range map[string]rdd.Option{"desc": rdd.Descending(), "keep": rdd.KeepPartitioner(), "replace": rdd.WithReplacement()} {
		if w.has(flag) {
			opts = append(opts, option)
		}
	}
	for _, n := range w.numbered("p") {
		opts = append(opts, rdd.Partitions(int(n)))
	}
	for _, n := range w.numbered("step") {
		opts = append(opts, rdd.Step(n))
	}
	for _, n := range w.numbered("depth") {
		opts = append(opts, rdd.Depth(int(n)))
	}
	return opts
}

func (w word) options() []rdd.Option {
	if p := w.partitioner(); p.NumPartitions() > 0 {
		return append(w.flags(), rdd.PartitionedBy(p))
	}
	return w.flags()
}

//go:embed testdata/inputs.txt
var inputs string

func input(name string) []int64 {
	for line := range strings.Lines(inputs) {
		if fields := strings.Fields(line); fields[0] == name {
			return word{args: fields[1:]}.numbered("")
		}
	}
	panic("there is no input " + name)
}

// A machine runs one program.
type machine struct {
	word // being run
	t    testing.TB
	ctx  context.Context
	app  *rdd.App

	stack    []any
	made     []any // by every word so far
	others   []any // the word's operands after its receiver
	shape    string
	computed *rdd.Accumulator[int64]
	// called lists the operations that have been run, by the names that TestEveryOperationIsCovered uses.
	called []string
}

func newMachine(t testing.TB, app *rdd.App) *machine {
	return &machine{t: t, ctx: t.Context(), app: app}
}

// operands is how many RDDs a word takes, where that is not one.
var operands = map[string]int{
	"Empty": 0, "Parallelize": 0, "Range": 0, "TextFile": 0, "TextLines": 0, "dup": 0,
	"Union": 2, "Cartesian": 2, "Zip": 2, "ZipPartitions": 2, "Intersection": 2, "Subtract": 2, "SubtractByKey": 2, "subset": 2,
	"Join": 2, "JoinWith": 2, "LeftOuterJoin": 2, "RightOuterJoin": 2, "FullOuterJoin": 2, "BroadcastJoin": 2, "BroadcastLeftOuterJoin": 2,
	"Cogroup": 2, "Cogroup3": 3, "Cogroup4": 4, "ZipPartitions3": 3, "ZipPartitions4": 4,
}

// A failure carries an action's error from must up to run.
type failure struct{ error }

func must[T any](v T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return v
}

// run returns what the program's last word gives.
func (m *machine) run(program string) (result any, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(fmt.Sprintf("%s: %v", program, r))
		}
	}()
	for _, m.word = range parse(program) {
		n, ok := operands[m.name]
		if !ok {
			n = 1
		}
		var receiver any
		if rest := len(m.stack) - n; n > 0 {
			receiver, m.others, m.stack = m.stack[rest], m.stack[rest+1:], m.stack[:rest]
		}
		result = m.apply(receiver)
		m.stack, m.made = append(m.stack, result), append(m.made, result)
	}
	return result, nil
}

func (m *machine) apply(receiver any) any {
	if r, ok := receiver.(numbers); ok && numberWords[m.name] != nil {
		m.called = append(m.called, "RDD."+m.name, m.name)
		return numberWords[m.name](m, r)
	}
	if p, ok := receiver.(pairs); ok && pairWords[m.name] != nil {
		m.called = append(m.called, "PairRDD."+m.name, m.name)
		return pairWords[m.name](m, p)
	}
	if otherWords[m.name] == nil {
		panic(fmt.Sprintf("there is no word %s for a %T", m.name, receiver))
	}
	m.called = append(m.called, m.name)
	return otherWords[m.name](m, receiver)
}

func (m *machine) unpersist() {
	for _, result := range m.made {
		if r, ok := result.(interface{ Unpersist() }); ok {
			r.Unpersist()
		}
	}
}

func (m *machine) numbers(i int) numbers { return m.others[i].(numbers) }
func (m *machine) pairs(i int) pairs     { return m.others[i].(pairs) }
