package main

import (
	"slices"
	"strconv"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

type pair struct{ key, val int64 }

// shufflePairs generates the definitions' pairs(n, keys), partitioned by key.
func shufflePairs(n, keys int64) *exchange[pair] {
	x := new(exchange[pair])
	parallel(splits, func(w, split int) {
		for i, hi := span(n, split); i < hi; i++ {
			key := spec.Mix(i) % keys
			x[w].add(radix(hashInt(key)), pair{key, i})
		}
	})
	return x
}

func reduce(string) spec.Checksum {
	x := shufflePairs(spec.Scaled(40_000_000), spec.Scaled(4_000_000))
	var tables [workers]table[int64, int64]
	return spec.IntChecksum(parallelSum(fanout, func(w, part int) (sum int64) {
		t := &tables[w]
		t.reset()
		for _, chunk := range x.chunks(part) {
			for _, p := range chunk {
				*t.at(hashInt(p.key), p.key) += p.val
			}
		}
		for s := range t.all() {
			sum += spec.Digest(s.key, s.val)
		}
		return sum
	}))
}

// A grouper lays out each key's values contiguously, reusing its buffers between partitions.
type grouper struct {
	ids    table[int64, int32] // position in keys, plus one
	keys   []int64
	bounds []int32 // group i is vals[bounds[i]:bounds[i+1]]
	vals   []int64
	rowIDs []int32
}

func (g *grouper) id(key int64) int32 {
	id := g.ids.at(hashInt(key), key)
	if *id == 0 {
		g.keys, g.bounds = append(g.keys, key), append(g.bounds, 0)
		*id = int32(len(g.keys))
	}
	return *id - 1
}

// group groups the rows by counting sort. The keys in first lead, even if they have no rows.
func (g *grouper) group(chunks [][]pair, first []int64) {
	g.ids.reset()
	g.keys, g.bounds, g.rowIDs = g.keys[:0], append(g.bounds[:0], 0), g.rowIDs[:0]
	for _, key := range first {
		g.id(key)
	}
	for _, chunk := range chunks {
		for _, p := range chunk {
			id := g.id(p.key)
			g.bounds[id]++
			g.rowIDs = append(g.rowIDs, id)
		}
	}
	for i := range g.keys {
		g.bounds[i+1] += g.bounds[i]
	}
	g.vals = slices.Grow(g.vals[:0], len(g.rowIDs))[:len(g.rowIDs)]
	ids := g.rowIDs
	for _, chunk := range chunks {
		for i, p := range chunk {
			g.bounds[ids[i]]--
			g.vals[g.bounds[ids[i]]] = p.val
		}
		ids = ids[len(chunk):]
	}
}

func (g *grouper) values(i int) []int64 { return g.vals[g.bounds[i]:g.bounds[i+1]] }

func group(string) spec.Checksum {
	x := shufflePairs(spec.Scaled(20_000_000), spec.Scaled(1_000_000))
	var groupers [workers]grouper
	return spec.IntChecksum(parallelSum(fanout, func(w, part int) (sum int64) {
		g := &groupers[w]
		g.group(x.chunks(part), nil)
		for i, key := range g.keys {
			var mixed int64
			for _, v := range g.values(i) {
				mixed += spec.Mix(v)
			}
			sum += spec.Digest(key, mixed)
		}
		return sum
	}))
}

// join is a partitioned hash join that allows repeated and unmatched keys on both sides.
func join(string) spec.Checksum {
	type named struct {
		key  int64
		name string
	}
	type link struct {
		name string
		next int32 // the previous row with this key, or 0
	}
	n := spec.Scaled(2_000_000)
	left, right := shufflePairs(spec.Scaled(10_000_000), n), new(exchange[named])
	parallel(splits, func(w, split int) {
		buf := append(make([]byte, 0, 32), "name-"...)
		for i, hi := span(n, split); i < hi; i++ {
			right[w].add(radix(hashInt(i)), named{i, string(strconv.AppendInt(buf, i, 10))})
		}
	})
	var tables [workers]table[int64, int32]
	var buffers [workers][]link
	return spec.IntChecksum(parallelSum(fanout, func(w, part int) (sum int64) {
		heads, links := &tables[w], append(buffers[w][:0], link{})
		heads.reset()
		for _, chunk := range right.chunks(part) {
			for _, r := range chunk {
				head := heads.at(hashInt(r.key), r.key)
				links = append(links, link{r.name, *head})
				*head = int32(len(links) - 1)
			}
		}
		for _, chunk := range left.chunks(part) {
			for _, p := range chunk {
				for i := heads.get(hashInt(p.key), p.key); i != 0; i = links[i].next {
					sum += spec.Digest(p.key, p.val, spec.FNV(links[i].name))
				}
			}
		}
		buffers[w] = links
		return sum
	}))
}
