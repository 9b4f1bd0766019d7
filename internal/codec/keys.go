package codec

import (
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Print identifies a key by value. Hash depends on no address, process or build.
//
// For a key of up to 15 canonical bytes and no interface the print is one to one, so most lookups compare nothing
// else. Other keys with equal prints are told apart by [Keys.Bytes].
type Print struct {
	Hash uint64
	Tail uint64
}

const longKey = 0xff << 56

// IsLong reports whether other keys may have the same print.
func (p Print) IsLong() bool { return p.Tail >= longKey }

// Keys computes the prints of the keys in a batch. A record's key is at its start.
type Keys struct {
	Prints []Print

	key, record *Type
	form        keyForm
	packs       bool
	batch       Batch
	canonical   []byte   // generalKeys: the bytes of the keys that have been spelled
	spelled     []string // fixedKeys and generalKeys: views of the keys' bytes, or empty for those not yet spelled
	packed      []packedKey
	named       []byte // scratch for hashByName
}

type keyForm int

const (
	generalKeys keyForm = iota
	wordKeys
	stringKeys // also byte slices, which start with the same two words
	fixedKeys  // their own bytes
	refusedKeys
)

// NewKeys returns a Keys for one goroutine.
func NewKeys(key, record *Type) *Keys {
	k := &Keys{key: key, record: record}
	switch kind := key.rtype.Kind(); {
	case key.decimal != nil:
		k.form = refusedKeys
	case key.rawKey && key.size == 8:
		k.form = wordKeys
	case key.rawKey && (key.size < shortKey || len(key.keySteps) == 1): // otherwise its integers may pack into a short key
		k.form = fixedKeys
	case !key.hooks && key.rtype != ipType && (kind == reflect.String || kind == reflect.Slice && key.rtype.Elem().Kind() == reflect.Uint8):
		k.form = stringKeys
	default:
		k.packs = packs(key.plainKey)
	}
	return k
}

// Load sets Prints from b, which must not change while Bytes is in use.
func (k *Keys) Load(b Batch) (err error) {
	k.batch, k.Prints = b, slices.Grow(k.Prints[:0], b.Len)[:b.Len]
	prints, stride := k.Prints, k.record.size
	switch k.form {
	case refusedKeys:
		return k.key.CheckKey()
	case wordKeys:
		printWords(prints, b.Data, stride)
	case stringKeys:
		printStrings(prints, b.Data, stride)
	case generalKeys, fixedKeys:
		defer k.key.catch("encode key", &err)
		k.printGeneral()
	}
	return nil
}

func (k *Keys) printGeneral() {
	k.canonical, k.spelled = k.canonical[:0], slices.Grow(k.spelled[:0], len(k.Prints))[:len(k.Prints)]
	clear(k.spelled)
	switch {
	case k.packs:
		k.printPacked()
	case k.key.dynamic:
		k.hashByName()
	default:
		k.printSpelled()
	}
}

func (k *Keys) printSpelled() {
	for i := range k.Prints {
		k.spelled[i] = k.Bytes(i)
	}
	printStrings(k.Prints, BatchOf(k.spelled).Data, unsafe.Sizeof(""))
}

// hashByName sets the prints of keys that hold interfaces. Names keep the hash free of the build,
// and the prints are long because two types can have one name.
func (k *Keys) hashByName() {
	for i := range k.Prints {
		k.Bytes(i) // now, while a failure can be reported
		k.named = encoder{form: hashedForm}.appendValue(k.named[:0], k.key, k.record.At(k.batch, i))
		k.Prints[i] = Print{xxh3.Hash(k.named), longKey}
	}
}

// Bytes returns the canonical form of key i, valid until the next Load.
func (k *Keys) Bytes(i int) string {
	switch k.form {
	case stringKeys:
		return *(*string)(k.record.At(k.batch, i))
	case generalKeys:
		if start := len(k.canonical); k.spelled[i] == "" {
			k.canonical = encoder{form: canonicalForm}.appendValue(k.canonical, k.key, k.record.At(k.batch, i))
			k.spelled[i] = unsafe.String(unsafe.SliceData(k.canonical[start:]), len(k.canonical)-start)
		}
		return k.spelled[i]
	default:
		return unsafe.String((*byte)(k.record.At(k.batch, i)), k.key.size)
	}
}

// Mix scrambles all 64 bits of x, one to one.
func Mix(x uint64) uint64 {
	x = (x ^ x>>32 ^ 0x2545f4914f6cdd1d) * 0xd6e8feb86659fd93
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

//go:noinline
func printWords(prints []Print, data unsafe.Pointer, stride uintptr) {
	at := uintptr(0)
	for i := range prints {
		prints[i] = Print{Hash: Mix(*(*uint64)(unsafe.Add(data, at)))}
		at += stride
	}
}

const shortKey = 16 // keys have fewer bytes than this

// printStrings sets the prints of the strings that lie stride bytes apart from data on.
// It reads a short one as two masked words. Reading past its end, though never past its page,
// saves a branch on the length that real text would mispredict half the time.
//
//go:norace
//go:nocheckptr
func printStrings(prints []Print, data unsafe.Pointer, stride uintptr) {
	for i := range prints {
		key := *(*string)(unsafe.Add(data, uintptr(i)*stride))
		n, p := uint(len(key)), unsafe.Pointer(unsafe.StringData(key))
		if n-1 >= shortKey-1 || uintptr(p)%pageSize > pageSize-shortKey {
			prints[i] = printOf(key)
			continue
		}
		prints[i] = shortPrint(masked(p, uintptr(n)))
	}
}

// masked returns the first n of the shortKey bytes at p, with n in the last.
//
//go:norace
//go:nocheckptr
func masked(p unsafe.Pointer, n uintptr) (head, tail uint64) {
	words, mask := (*[2]uint64)(p), &shortMasks[n%shortKey]
	return words[0] & mask[0], words[1]&mask[1] | uint64(n)<<56
}

func printOf(key string) Print {
	if len(key) >= shortKey {
		return Print{xxh3.HashString(key), longKey}
	}
	var padded [2]uint64
	copy(bytesAt(unsafe.Pointer(&padded), shortKey), key)
	return shortPrint(padded[0], padded[1]|uint64(len(key))<<56)
}

func shortPrint(head, tail uint64) Print {
	hi, lo := bits.Mul64(tail^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return Print{Mix(head ^ hi ^ lo), tail}
}

// shortMasks[n] selects the first n bytes of two little-endian words.
var shortMasks = func() (masks [16][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()
