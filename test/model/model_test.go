package model_test

import (
	"cmp"
	"maps"
	"slices"
)

// A row is a pair in the model, and a table the partitions of an RDD.
type (
	row   struct{ key, value int64 }
	table [][]row
)

func (t table) rows() []row { return slices.Concat(t...) }

func byKey(a, b row) int         { return cmp.Compare(a.key, b.key) }
func byKeyAndValue(a, b row) int { return cmp.Or(byKey(a, b), cmp.Compare(a.value, b.value)) }

func sorted[T any](items []T, compare func(a, b T) int) []T {
	return slices.SortedStableFunc(slices.Values(items), compare)
}

func (t table) flatMap(f func(r row) []row) table {
	return t.mapPartitions(func(_ int, in []row) (out []row) {
		for _, r := range in {
			out = append(out, f(r)...)
		}
		return out
	})
}

func (t table) mapRows(f func(r row) row) table {
	return t.flatMap(func(r row) []row { return []row{f(r)} })
}

func (t table) filter(keep func(r row) bool) table {
	return t.mapPartitions(func(_ int, in []row) []row {
		return slices.DeleteFunc(slices.Clone(in), func(r row) bool { return !keep(r) })
	})
}

func (t table) mapPartitions(f func(partition int, in []row) []row) (out table) {
	for i, in := range t {
		out = append(out, f(i, in))
	}
	return out
}

func (t table) groups() map[int64][]int64 {
	groups := map[int64][]int64{}
	for _, r := range t.rows() {
		groups[r.key] = append(groups[r.key], r.value)
	}
	return groups
}

func (t table) mapGroups(f func(values []int64) int64) table {
	var out []row
	for key, values := range t.groups() {
		out = append(out, row{key, f(values)})
	}
	return table{out}
}

func (t table) set() map[row]bool {
	set := map[row]bool{}
	for _, r := range t.rows() {
		set[r] = true
	}
	return set
}

func (t table) distinct() table { return table{slices.Collect(maps.Keys(t.set()))} }

func (t table) place(n int) table {
	out := make(table, n)
	for _, r := range t.rows() {
		out[r.key%int64(n)] = append(out[r.key%int64(n)], r)
	}
	return out
}

// join keeps the partitions and order of t, and adds a partition for what only other has.
func (t table) join(other table, keepLeft, keepRight bool) table {
	left, right := t.groups(), other.groups()
	out := t.flatMap(func(r row) (out []row) {
		for _, w := range right[r.key] {
			out = append(out, row{r.key, mix(r.value, w)})
		}
		if out == nil && keepLeft {
			out = []row{{r.key, mix(r.value, absent)}}
		}
		return out
	})
	if !keepRight {
		return out
	}
	unmatched := other.filter(func(r row) bool { return left[r.key] == nil })
	return append(out, unmatched.mapRows(func(r row) row { return row{r.key, mix(absent, r.value)} }).rows())
}

// joinSize is the number of rows of an inner join.
func (t table) joinSize(other table) (n int) {
	right := other.groups()
	for _, r := range t.rows() {
		n += len(right[r.key])
	}
	return n
}

// A promise reduces a table to what an operation promises about it.
type promise func(table) table

func exactly(t table) table    { return t }
func inOrder(t table) table    { return table{t.rows()} }
func inKeyOrder(t table) table { return table{sorted(t.rows(), byKey)} } // each key's values stay in order
func inAnyOrder(t table) table { return table{sorted(t.rows(), byKeyAndValue)} }
