package memory_test

import (
	"encoding/binary"
	"math/bits"
	"testing"

	"github.com/iskra-engine/iskra/internal/codec"
)

// A reducer reads one of a few hundred buckets at a time, so with ordinary keys it would take
// gigabytes to make it spill. These tests choose their keys' hashes instead.

// unmix is the inverse of codec.Mix.
func unmix(x uint64) uint64 {
	const inverse = 0xcfee444d8b59a89b // of its multiplier
	x = (x ^ x>>32) * inverse
	x = (x^x>>32)*inverse ^ 0x2545f4914f6cdd1d
	return x ^ x>>32
}

// crowded returns the nth of the hashes that all fall in the first bucket of the first partition.
func crowded(n int64) uint64 {
	return (uint64(n) * 0x9e3779b97f4a7c15 & (1<<48 - 1) >> 24 << 32) | uint64(n)&(1<<28-1)
}

// stringWithHash returns a different key for each variant.
func stringWithHash(hash uint64, variant uint32) string {
	hi, lo := bits.Mul64((uint64(variant)|12<<56)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return string(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, unmix(hash)^hi^lo), variant))
}

func hashOf[K any](t *testing.T, key K) uint64 {
	keys := codec.NewKeys(codec.TypeFor[K](), codec.TypeFor[K]())
	if err := keys.Load(codec.BatchOf([]K{key})); err != nil {
		t.Fatal(err)
	}
	return keys.Prints[0].Hash
}

func TestChosenHashesAreTheEnginesOwn(t *testing.T) {
	for n := range int64(100) {
		want := crowded(n)
		if number, text := hashOf(t, unmix(want)), hashOf(t, stringWithHash(want, uint32(n))); number != want || text != want {
			t.Fatalf("keys made for the hash %#x have %#x and %#x", want, number, text)
		}
	}
}
