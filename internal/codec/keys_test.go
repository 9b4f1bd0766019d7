package codec

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"google.golang.org/protobuf/types/known/structpb"
)

// expectGroups checks that keys are equal exactly when they have the same letter in groups.
func expectGroups[T any](t *testing.T, groups string, values ...T) {
	t.Helper()
	keys := keysOf(t, values...)
	for i := range groups {
		for j := range i {
			if keys.same(i, j) != (groups[i] == groups[j]) {
				t.Errorf("keys %d and %d of %T: equal is %v", j, i, values, keys.same(i, j))
			}
		}
	}
}

// SPARK-597, SPARK-3847
func TestKeysAreEqualByContent(t *testing.T) {
	type holder struct {
		p *string
		s []int
	}
	expectGroups(t, "aabc", new(1), new(1), new(0), nil)
	expectGroups(t, "aabcc", holder{new("x"), []int{1}}, holder{new("x"), []int{1, 2}[:1]}, holder{new("x"), nil}, holder{}, holder{nil, []int{}})
	expectGroups[any](t, "aabbcde", new(1), new(1), []string{"x"}, []string{"x"}, 1, int64(1), nil)
	expectGroups(t, "ab", [2]string{"ab", ""}, [2]string{"a", "b"})
}

// SPARK-26021, golang/go#20660
func TestZerosAreOneKeyAndNaNsAnother(t *testing.T) {
	expectGroups(t, "aabb", 0, negativeZero, math.NaN(), otherNaN)
	expectGroups(t, "aabb", padded{}, padded{c: float32(negativeZero)}, padded{c: float32(math.NaN())}, padded{c: float32(otherNaN)})
	expectGroups[any](t, "aabb", 0.0, negativeZero, math.NaN(), otherNaN)
}

// BEAM-6652
func TestMapsAreEqualInAnyOrder(t *testing.T) {
	m := map[int]string{}
	for i := range 100 {
		m[i] = fmt.Sprint(i)
	}
	other := maps.Clone(m)
	other[50] = ""
	expectGroups(t, "aaab", m, m, maps.Clone(m), other)
}

func TestPaddingIsIgnored(t *testing.T) {
	var dirty padded
	copy(bytesAt(unsafe.Pointer(&dirty), unsafe.Sizeof(dirty)), strings.Repeat("\xff", 64))
	dirty.a, dirty.b, dirty.c, dirty.d = 0, 0, 0, false
	expectGroups(t, "aa", dirty, padded{})
	data, err := TypeFor[padded]().Encode(nil, BatchOf([]padded{dirty}))
	if err != nil || slices.Max(data) != 0 {
		t.Errorf("got %x and error %v", data, err)
	}
}

func TestTypesWithOneNameAreDifferentKeys(t *testing.T) {
	type id int
	outer := []any{id(1), []id{1}}
	{
		type id int
		expectGroups(t, "abcdc", outer[0], outer[1], any(id(1)), any([]id{1}), any(id(1)))
	}
}

func TestLibraryTypesAreEqualByWhatTheyMean(t *testing.T) {
	type price big.Rat
	expectGroups(t, "aabbc", new(big.Rat), big.NewRat(0, 5), big.NewRat(2, 4), big.NewRat(1, 2), big.NewRat(-1, 2))
	expectGroups(t, "aa", new(price), (*price)(big.NewRat(0, 1)))
	third := func(precision uint) *big.Float { return new(big.Float).SetPrec(precision).SetRat(big.NewRat(1, 3)) }
	expectGroups(t, "aabbc", new(big.Float), big.NewFloat(negativeZero), third(53), third(53).SetPrec(500), third(500))
	expectGroups(t, "aab", new(big.Int), new(big.Int).Sub(big.NewInt(9), big.NewInt(9)), big.NewInt(9))
	ip := net.ParseIP("192.0.2.1")
	expectGroups(t, "aabc", ip, ip.To4(), net.ParseIP("::1"), nil)
	now := time.Now()
	expectGroups(t, "aaab", now, now.Round(0), now.In(location("Asia/Tokyo")), now.Add(1))
}

type decimal struct{ value, exp int32 }

func (decimal) Cmp(decimal) int { panic("only its presence matters") }

func TestADecimalIsARecordButNoKey(t *testing.T) {
	must(t, errors.Join(TypeFor[decimal]().Check(), TypeFor[struct{ value, exp int32 }]().CheckKey(), TypeFor[big.Float]().CheckKey()))
	for _, err := range []error{
		TypeFor[struct{ price *decimal }]().CheckKey(),
		NewKeys(TypeFor[decimal](), TypeFor[decimal]()).Load(BatchOf([]decimal{{10, -1}})),
		NewKeys(TypeFor[any](), TypeFor[any]()).Load(BatchOf([]any{decimal{}})),
	} {
		if err == nil || !strings.Contains(err.Error(), "a codec.decimal has several forms") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAShortKeyIgnoresItsNeighbours(t *testing.T) {
	const pageSize = 4096
	text := strings.Repeat("abcde", 3*pageSize/5)
	for n := range 18 {
		var views []string
		for at := 0; at+n <= len(text); at += 5 { // some of these end a page
			views = append(views, text[at:at+n])
		}
		if keys := keysOf(t, views...); len(slices.Compact(keys.Prints)) != 1 {
			t.Errorf("keys of %d bytes have several prints", n)
		}
	}
}

func TestSmallIntegersMakeAKeyShort(t *testing.T) {
	type visit struct {
		user       string
		hour, kind int64
	}
	var visits []visit
	for bit := range 64 { // either side of every change of length
		for _, n := range []int64{1<<bit - 1, 1 << bit, -1 << bit, -1<<bit - 1} {
			visits = append(visits, visit{"", n, 0}, visit{"", 0, n}, visit{"user-12345", n, 1}, visit{"u", n, n})
		}
	}
	keys, seen := keysOf(t, visits...), map[string]visit{}
	for i, v := range visits {
		if other, ok := seen[keys.Bytes(i)]; ok && other != v || keys.Prints[i] != printOf(keys.Bytes(i)) {
			t.Fatalf("%v is spelled as %v, or its print is not that of its bytes", v, other)
		}
		seen[keys.Bytes(i)] = v
	}
	if keysOf(t, visit{"user-12345", 490_896, 1}).Prints[0].IsLong() || keysOf(t, struct{ from, to int }{1e12, -1e12}).Prints[0].IsLong() {
		t.Error("a key of small integers is long")
	}
}

// The top of each half of a hash chooses a bucket and a partition.
func TestRegularKeysHashEvenly(t *testing.T) {
	const n, cells = 1 << 15, 64
	check := func(name string, keys *Keys) {
		var buckets, partitions [cells]int
		for _, p := range keys.Prints {
			buckets[p.Hash>>58]++
			partitions[uint32(p.Hash)>>26]++
		}
		if most := max(slices.Max(buckets[:]), slices.Max(partitions[:])); most > n/cells*5/4 {
			t.Errorf("%s: a cell has %d keys, where %d is even", name, most, n/cells)
		}
	}
	steps := []int{3, 10, 24, 60, 1000, 3600, 86_400, 1e6, 1e9, 1<<32 + 1}
	for bit := range 49 {
		steps = append(steps, 1<<bit)
	}
	for _, step := range steps {
		numbers, floats, names := make([]int, n), make([]float64, n), make([]string, n)
		for i := range n {
			numbers[i], floats[i], names[i] = i*step, float64(i*step), fmt.Sprint("id", i*step)
		}
		check(fmt.Sprint("multiples of ", step), keysOf(t, numbers...))
		check(fmt.Sprint("floats by ", step), keysOf(t, floats...))
		check(fmt.Sprint("names by ", step), keysOf(t, names...))
	}
}

func TestAMapIsEncodedAlikeWhateverCameBefore(t *testing.T) {
	all := []map[string]int{{"a": 1, "b": 2}, {"b": 4, "a": 3}, {"a": 5, "c": 0}, nil, {}, {"c": 6}, {"a": 1, "b": 2}}
	var alone []byte
	typ := TypeFor[map[string]int]()
	for i := range all {
		var err error
		alone, err = typ.Encode(alone, BatchOf(all[i:i+1]))
		must(t, err)
	}
	if together, err := typ.Encode(nil, BatchOf(all)); err != nil || !slices.Equal(together, alone) {
		t.Errorf("got %x and error %v, want %x", together, err, alone)
	}
}

func hashOf[T any](t *testing.T, key T) uint64 { return keysOf(t, key).Prints[0].Hash }

// dask/dask#1850. A change here changes which partition a key is in, and the order of every keyed result.
func TestGoldenHashes(t *testing.T) {
	for name, c := range map[string]struct{ got, want uint64 }{
		"int":          {hashOf(t, 42), 0xf16f1674feca5047},
		"int32":        {hashOf(t, int32(-1)), 0x15584d85785e66b},
		"float":        {hashOf(t, 1.5), 0xa8f13cce64a40b5e},
		"empty string": {hashOf(t, ""), 0xd7b176ac8738d93f},
		"short string": {hashOf(t, "iskra"), 0xcf10f2ccda10e52c},
		"long string":  {hashOf(t, "a key of more than fifteen bytes"), 0xc5048538d311be76},
		"struct":       {hashOf(t, nested{Name: "a", count: new(3)}), 0xa16cfacd950f0519},
		"map":          {hashOf(t, map[string]int{"a": 1, "b": 2}), 0x2543516076680e48},
		"interface":    {hashOf[any](t, padded{a: 1}), 0x53cfe84c47f2744},
		"time":         {hashOf(t, time.Unix(1_700_000_000, 5)), 0xea0257ac5aef6c56},
		"address":      {hashOf(t, netip.MustParseAddr("192.0.2.1")), 0x6787d7e60f092a12},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %#x, want %#x", name, c.got, c.want)
		}
	}
}

func orderError[T any]() error {
	_, err := TypeFor[T]().Order()
	return err
}

func TestTypesWithoutANaturalOrder(t *testing.T) {
	type price big.Rat
	for want, err := range map[string]error{
		"it is a complex128":           orderError[complex128](),
		"its field v is a interface":   orderError[dynamic](),
		"its field children is recurs": orderError[tree](),
		"it is a big.Rat":              orderError[*big.Rat](),
		"it is a codec.price":          orderError[price](),
		"it is a structpb.Value":       orderError[*structpb.Value](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
