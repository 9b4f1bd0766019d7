package closure

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/iskra-engine/iskra/internal/image"
)

func TestDamagedPayloadsAreRefused(t *testing.T) {
	payload := mustMarshal(t, forms["closures in a map"]())
	im, err := image.Load()
	must(err)
	for i := range payload {
		flipped := slices.Clone(payload)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{payload[:i], flipped} {
			if _, _, err := Unmarshal(damaged); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("damage at byte %d: got %v", i, err)
			}
		}
	}
	for i := range len(payload) - 4 { // behind the checksum, the decoder has bounds of its own
		d := decoder{im: im, size: len(payload), rest: payload[:i]}
		if _, _, err := d.decode(); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("cut at byte %d: got %v", i, err)
		}
	}
}

func newPoint(x int) *point { return &point{x: x} }

var (
	packageSetting = 1
	packageLiteral = &point{x: 1}
	packageSlice   = []int{1}
	packageMap     = map[string]int{"x": 1}
	packageInlined = newPoint(1)
	packageOnHeap  = hide(newPoint)(1)
	errReassigned  = errors.New("1")
	errRecoded     = &codedError{1}
)

// The driver changes every package variable from 1 to 2; the cases say what the executor sees.
func TestPackageState(t *testing.T) {
	literal, slice, onHeap, m, inlined := packageLiteral, packageSlice, packageOnHeap, packageMap, packageInlined
	packageSetting, literal.x, slice[0], onHeap.x, m["x"], inlined.x = 2, 2, 2, 2, 2, 2
	errReassigned, errRecoded.code = errors.New("2"), 2
	reassigned, recoded := errReassigned, hide[error](errRecoded)
	held := &counter{}
	held.mu.Lock()

	cases := []struct {
		name  string
		value any
		want  string
	}{
		{"variable named in the body is the executor's", func() int { return packageSetting }, "1;1;1;"},
		{"static literal is copied", func() int { return literal.x }, "2;2;2;"},
		{"static slice is copied", func() int { return slice[0] }, "2;2;2;"},
		{"object from an inlined constructor is copied", func() int { return inlined.x }, "2;2;2;"},
		{"heap object is copied", func() int { return onHeap.x }, "2;2;2;"},
		{"map is copied", func() int { return m["x"] }, "2;2;2;"},
		{"reassigned error variable is copied", func() error { return reassigned }, "2;2;2;"},
		{"changed static error is copied", func() error { return recoded }, "2;2;2;"},
		{"copy loses its identity", func() bool { return onHeap == packageOnHeap || literal == packageLiteral }, "false;false;false;"},
		{"held lock arrives free", func() int { return held.Add(1) }, "1;2;3;"},
	}
	var payloads [][]byte
	for _, c := range cases {
		payloads = append(payloads, mustMarshal(t, c.value))
	}
	for i, reply := range runOnExecutor(t, payloads...) {
		if reply.Result != cases[i].want {
			t.Errorf("%s: got %s, want %s", cases[i].name, reply.Result, cases[i].want)
		}
	}
}

func TestHandlesTravelWithoutWhatIsBound(t *testing.T) {
	h := &Handle{Descriptor: user{name: "total"}, Bound: make(chan int)}
	again := hide(h)
	payload, sent, err := Marshal(func() (any, any) { return h.Bound, again.Bound })
	if err != nil || !slices.Equal(sent, []*Handle{h}) {
		t.Fatalf("got handles %v and error %v", sent, err)
	}
	f, arrived, err := Unmarshal(payload)
	if err != nil || len(arrived) != 1 || arrived[0].Bound != nil || arrived[0].Descriptor.(user).name != "total" {
		t.Fatalf("got handles %v and error %v", arrived, err)
	}
	arrived[0].Bound = 7
	if a, b := f.(func() (any, any))(); a != 7 || b != 7 {
		t.Errorf("the function sees %v and %v, want the new binding", a, b)
	}
}

func TestFingerprintNoticesResultsAndNothingElse(t *testing.T) {
	sum, text, m, list, u, boxed := 0, "", manyKeys(strconv.Itoa), make([]int, 0, 4), &user{}, any(1)
	h, random, lock := &Handle{Bound: 1}, rand.New(rand.NewPCG(1, 2)), &counter{}
	pattern, replacer := regexp.MustCompile("a+b"), strings.NewReplacer("a", "bc", "de", "f")
	lazy := sync.OnceValue(func() []int { return make([]int, 3) })
	f := func() []any { return []any{sum, text, m, list, u, boxed, h, random, lock, pattern, replacer, lazy} }
	for _, c := range []struct {
		name    string
		change  func()
		noticed bool
	}{
		{"nothing", func() {}, false},
		{"binding a handle", func() { h.Bound = 2 }, false},
		{"drawing a number", func() { random.Int() }, false},
		{"locking", func() { lock.mu.Lock() }, false},
		{"matching and replacing", func() { pattern.MatchString(replacer.Replace("aab")) }, false},
		{"initialising once", func() { lazy() }, false},
		{"adding", func() { sum++ }, true},
		{"setting a string", func() { text = "x" }, true},
		{"setting a map entry", func() { m["7"]++ }, true},
		{"appending a zero", func() { list = append(list, 0) }, true},
		{"setting a field", func() { u.tags = []string{} }, true},
		{"setting an interface", func() { boxed = 2 }, true},
	} {
		before, err := Fingerprint(f)
		must(err)
		c.change()
		after, err := Fingerprint(f)
		must(err)
		if noticed := before != after; noticed != c.noticed {
			t.Errorf("%s: noticed is %v", c.name, noticed)
		}
	}
}

func TestIsStatic(t *testing.T) {
	if !IsStatic(double) || !IsStatic(func() int { return packageSetting }) {
		t.Error("a function without captures is not static")
	}
	if IsStatic(adder(hide(1))) || IsStatic(hide(point{}).Scale) || IsStatic(packageClosure) {
		t.Error("a function with captures is static")
	}
}

func TestEachCopyIsItsOwn(t *testing.T) {
	payload := mustMarshal(t, forms["by reference"]())
	for range 2 {
		f, _, err := Unmarshal(payload)
		must(err)
		if got := f.(func(int) int)(1); got != 11 {
			t.Errorf("got %d, want 11", got)
		}
	}
}
