package main

import (
	"math"
	"slices"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

const iterations = 10

// pagerank maps node ids to array positions through hash tables once, then iterates on arrays.
func pagerank(string) spec.Checksum {
	edges, nodes := spec.Scaled(5_000_000), spec.Scaled(500_000)
	bySource, byTarget := new(exchange[pair]), new(exchange[pair])
	parallel(splits, func(w, split int) {
		for i, hi := span(edges, split); i < hi; i++ {
			source := spec.Mix(2*i) % nodes
			bySource[w].add(radix(hashInt(source)), pair{source, spec.Mix(2*i+1) % nodes})
		}
	})

	// A block holds one partition's nodes, those with outgoing links first.
	type block struct {
		nodes   []int64
		degrees []float64
		base    int     // position of nodes[0] in shares
		bounds  []int32 // node i's incoming links are from[bounds[i]:bounds[i+1]]
		from    []int32 // positions in shares
	}
	blocks := make([]block, fanout)
	var groupers [workers]grouper
	parallel(fanout, func(w, part int) {
		g, b := &groupers[w], &blocks[part]
		g.group(bySource.chunks(part), nil)
		b.nodes, b.degrees = slices.Clone(g.keys), make([]float64, len(g.keys))
		for i := range g.keys {
			b.degrees[i] = float64(len(g.values(i)))
			for _, target := range g.values(i) {
				byTarget[w].add(radix(hashInt(target)), pair{target, int64(i<<radixBits | part)})
			}
		}
	})
	var shares []float64 // rank / degree of each source; 0 once it has no rank
	for part := range blocks {
		blocks[part].base = len(shares)
		for _, degree := range blocks[part].degrees {
			shares = append(shares, 1/degree)
		}
	}
	parallel(fanout, func(w, part int) {
		g, b := &groupers[w], &blocks[part]
		g.group(byTarget.chunks(part), b.nodes)
		b.nodes, b.bounds = slices.Clone(g.keys), slices.Clone(g.bounds)
		b.from = make([]int32, len(g.vals))
		for i, source := range g.vals {
			b.from[i] = int32(blocks[source%fanout].base + int(source>>radixBits))
		}
	})

	next := make([]float64, len(shares))
	var total float64
	for round := 1; round <= iterations; round++ {
		total = parallelSum(fanout, func(_, part int) (sum float64) {
			b := &blocks[part]
			for i, node := range b.nodes {
				var rank float64
				for _, source := range b.from[b.bounds[i]:b.bounds[i+1]] {
					rank += shares[source]
				}
				if rank > 0 {
					rank = 0.15 + 0.85*rank
				}
				if round == iterations {
					sum += rank * spec.Weight(node)
				} else if i < len(b.degrees) {
					next[b.base+i] = rank / b.degrees[i]
				}
			}
			return sum
		})
		shares, next = next, shares
	}
	return spec.FloatChecksum(total)
}

const k, dims = 10, 10

type point [dims]float64

func sq(x float64) float64 { return x * x }

// nearest returns the index of the centre closest to p. It is unrolled by hand, and compares
// the distances' bits, which order as non-negative floats do, so as to compile without branches.
func nearest(p *point, centres *[k]point) (best int) {
	least := uint64(math.MaxUint64)
	for c := range centres {
		q := &centres[c]
		distance := sq(p[0]-q[0]) + sq(p[1]-q[1]) + sq(p[2]-q[2]) + sq(p[3]-q[3]) + sq(p[4]-q[4]) +
			sq(p[5]-q[5]) + sq(p[6]-q[6]) + sq(p[7]-q[7]) + sq(p[8]-q[8]) + sq(p[9]-q[9])
		if d := math.Float64bits(distance); d < least {
			best, least = c, d
		}
	}
	return best
}

func kmeans(string) spec.Checksum {
	type tally struct {
		sum   point
		count float64
	}
	pointAt := func(i int64) (p point) {
		for j := range p {
			p[j] = float64(spec.Mix(dims*i+int64(j)) % 1_000_000)
		}
		return p
	}
	n := spec.Scaled(2_000_000)
	points := make([]point, n)
	parallel(splits, func(_, split int) {
		for i, hi := span(n, split); i < hi; i++ {
			points[i] = pointAt(i)
		}
	})
	var centres [k]point
	for c := range centres {
		centres[c] = pointAt(int64(c))
	}

	for range iterations {
		var tallies [splits][k]tally
		parallel(splits, func(_, split int) {
			for i, hi := span(n, split); i < hi; i++ {
				p := &points[i]
				t := &tallies[split][nearest(p, &centres)]
				t.count++
				for j := range dims {
					t.sum[j] += p[j]
				}
			}
		})
		for c := range centres {
			var all tally
			for split := range tallies {
				all.count += tallies[split][c].count
				for j := range dims {
					all.sum[j] += tallies[split][c].sum[j]
				}
			}
			for j := 0; j < dims && all.count > 0; j++ {
				centres[c][j] = all.sum[j] / all.count
			}
		}
	}
	var total float64
	for c := range centres {
		for j, x := range centres[c] {
			total += x * spec.Weight(int64(dims*c+j))
		}
	}
	return spec.FloatChecksum(total)
}
