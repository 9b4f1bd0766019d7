package main

import (
	"bufio"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

const sortParts = 16

// A lineRef stands for a line during the sort. Lines may differ in length.
type lineRef struct {
	prefix uint64 // the key's first 8 bytes, big-endian
	place  uint64 // offset<<24 | length
}

func (r lineRef) in(text string) string { return text[r.place>>24:][:r.place&(1<<24-1)] }

func keyPrefix(line string) uint64 { return bits.ReverseBytes64(load64(line)) }

// sortLines range-partitions on sampled bounds, radix-sorts each range and writes it to a file.
func sortLines(dir string) spec.Checksum {
	text, release := mapFile(filepath.Join(dir, "sort.txt"))
	defer release()
	out := spec.Must(os.MkdirTemp(dir, "sorted-"))

	const samplesPerPart = 256
	sample := make([]uint64, sortParts*samplesPerPart)
	for i := range sample {
		if pos := lineStart(text, i*len(text)/len(sample)); pos < len(text) {
			sample[i] = keyPrefix(text[pos:])
		}
	}
	slices.Sort(sample)
	var bounds [sortParts]uint64
	for part := range bounds {
		bounds[part] = sample[part*samplesPerPart]
	}

	x := new(exchange[lineRef])
	parallel(splits, func(w, split int) {
		for pos, hi := lineSpan(text, split); pos < hi; {
			line, _ := cut(text[pos:hi], '\n')
			prefix, part := keyPrefix(line), uint64(0)
			for step := uint64(sortParts / 2); step > 0; step /= 2 { // branch-free binary search
				_, below := bits.Sub64(prefix, bounds[part+step], 0)
				part += step * (1 - below)
			}
			x[w].add(int(part), lineRef{prefix, uint64(pos)<<24 | uint64(len(line)+1)})
			pos += len(line) + 1
		}
	})
	parallel(sortParts, func(_, part int) {
		refs := slices.Concat(x.chunks(part)...)
		radixSort(text, refs, make([]lineRef, len(refs)), 56)
		f := spec.Must(os.Create(filepath.Join(out, fmt.Sprintf("part-%05d", part))))
		w := bufio.NewWriterSize(f, 1<<18)
		for _, r := range refs {
			w.WriteString(r.in(text))
		}
		spec.Check(w.Flush())
		spec.Check(f.Close())
	})
	return spec.SortedChecksum(out)
}

// radixSort orders refs by the prefix byte at shift and then by those below it.
// Small buckets and equal prefixes are finished by comparing keys.
func radixSort(text string, refs, spare []lineRef, shift int) {
	if len(refs) < 32 || shift < 0 {
		slices.SortFunc(refs, func(a, b lineRef) int {
			switch {
			case a.prefix < b.prefix:
				return -1
			case a.prefix > b.prefix:
				return 1
			}
			return strings.Compare(a.in(text)[:spec.KeyBytes], b.in(text)[:spec.KeyBytes])
		})
		return
	}
	var next [256]int
	for _, r := range refs {
		next[byte(r.prefix>>shift)]++
	}
	start := 0
	for b, count := range next {
		next[b], start = start, start+count
	}
	for _, r := range refs {
		b := byte(r.prefix >> shift)
		spare[next[b]] = r
		next[b]++
	}
	copy(refs, spare)
	start = 0
	for _, end := range next {
		if end-start > 1 {
			radixSort(text, refs[start:end], spare[start:end], shift-8)
		}
		start = end
	}
}
