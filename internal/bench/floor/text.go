package main

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

var stringSeed = maphash.MakeSeed()

// A shortWord holds up to 15 bytes and, in its last byte, their count, so that
// most lookups follow no pointer.
type shortWord struct{ lo, hi uint64 }

func (w shortWord) String() string {
	b := binary.LittleEndian.AppendUint64(make([]byte, 0, 16), w.lo)
	return string(binary.LittleEndian.AppendUint64(b, w.hi)[:w.hi>>56])
}

type wordCounts struct {
	short table[shortWord, int64]
	long  table[string, int64]
}

func load64(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

// wordLength returns how many of v's 8 bytes come before its first space or newline.
func wordLength(v uint64) int {
	const ones = 0x0101010101010101
	a, b := v^ones*' ', v^ones*'\n'
	return bits.TrailingZeros64(((a-ones)&^a|(b-ones)&^b)&(ones<<7)) / 8
}

// add counts the words of text, which ends with a newline.
func (c *wordCounts) add(text string) {
	for len(text) > 0 {
		head := text
		if len(head) < 16 {
			head += strings.Repeat("\n", 16)
		}
		lo, hi := load64(head), load64(head[8:])
		a := wordLength(lo)
		b := wordLength(hi) * (a / 8)
		n := a + b
		if n < 16 {
			w := shortWord{lo & (1<<uint(8*a) - 1), hi&(1<<uint(8*b)-1) | uint64(n)<<56}
			*c.short.at(hashInt(int64(w.lo+bits.RotateLeft64(w.hi*spec.Prime, 32))), w)++
		} else {
			n = strings.IndexAny(text, " \n")
			*c.long.at(maphash.String(stringSeed, text[:n]), text[:n])++
		}
		text = text[n+1:]
	}
}

func wordcount(dir string) spec.Checksum {
	text, release := mapFile(filepath.Join(dir, "words.txt"))
	defer release()
	var counts [workers]wordCounts
	parallel(splits, func(w, split int) {
		lo, hi := lineSpan(text, split)
		counts[w].add(text[lo:hi])
	})
	all := &counts[0]
	for w := 1; w < workers; w++ {
		for s := range counts[w].short.all() {
			*all.short.at(s.hash, s.key) += s.val
		}
		for s := range counts[w].long.all() {
			*all.long.at(s.hash, s.key) += s.val
		}
	}
	var sum int64
	for s := range all.short.all() {
		sum += spec.Digest(spec.FNV(s.key.String()), s.val)
	}
	for s := range all.long.all() {
		sum += spec.Digest(spec.FNV(s.key), s.val)
	}
	return spec.IntChecksum(sum)
}

type event struct {
	time      int64
	user, url string
	status    int
	bytes     int64
}

func parseEvent(line string) event {
	time, line := cut(line, ',')
	user, line := cut(line, ',')
	url, line := cut(line, ',')
	status, bytes := cut(line, ',')
	return event{int64(spec.Must(strconv.Atoi(time))), user, url,
		spec.Must(strconv.Atoi(status)), int64(spec.Must(strconv.Atoi(bytes)))}
}

type userHour struct {
	user string
	hour int64
}

type traffic struct{ hits, bytes, maxBytes int64 }

type usage struct {
	userHour
	traffic
}

// keepTop inserts u into top, the 100 heaviest so far in order.
func keepTop(top []usage, u usage) []usage {
	const limit = 100
	if len(top) == limit && u.bytes < top[limit-1].bytes {
		return top
	}
	i, _ := slices.BinarySearchFunc(top, u, func(a, b usage) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.user, b.user), cmp.Compare(a.hour, b.hour))
	})
	top = slices.Insert(top, i, u)
	return top[:min(limit, len(top))]
}

func logs(dir string) spec.Checksum {
	type hit struct {
		hash  uint64
		key   userHour
		bytes int64
	}
	text, release := mapFile(filepath.Join(dir, "logs.csv"))
	defer release()
	x := new(exchange[hit])
	parallel(splits, func(w, split int) {
		lo, hi := lineSpan(text, split)
		for line, rest := "", text[lo:hi]; rest != ""; {
			line, rest = cut(rest, '\n')
			if e := parseEvent(line); e.status < 400 {
				key := userHour{e.user, e.time / 3600}
				hash := maphash.String(stringSeed, key.user) ^ hashInt(key.hour)
				x[w].add(radix(hash), hit{hash, key, e.bytes})
			}
		}
	})
	var tables [workers]table[userHour, traffic]
	var tops [workers][]usage
	parallel(fanout, func(w, part int) {
		t, top := &tables[w], tops[w]
		t.reset()
		for _, chunk := range x.chunks(part) {
			for _, h := range chunk {
				v := t.at(h.hash, h.key)
				*v = traffic{v.hits + 1, v.bytes + h.bytes, max(v.maxBytes, h.bytes)}
			}
		}
		for s := range t.all() {
			top = keepTop(top, usage{s.key, s.val})
		}
		tops[w] = top
	})
	var top []usage
	for _, u := range slices.Concat(tops[:]...) {
		top = keepTop(top, u)
	}
	var sum int64
	for _, u := range top {
		sum += spec.Digest(spec.FNV(u.user), u.hour, u.hits, u.bytes, u.maxBytes)
	}
	return spec.IntChecksum(sum)
}
