package format

import (
	"fmt"
	"io"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/internal/codec"
)

func printsAsFmt[T any](t *testing.T, records ...T) {
	t.Helper()
	want := ""
	for _, r := range records {
		want += fmt.Sprintln(r)
	}
	if got := NewPrinter(codec.TypeFor[T](), false).AppendLines(nil, codec.BatchOf(records)); string(got) != want {
		t.Errorf("%T: got %q, want %q", records, got, want)
	}
}

type city struct {
	Name  string
	at    struct{ x, y int8 }
	Since time.Duration
}

func TestPrinterAgreesWithFmt(t *testing.T) {
	printsAsFmt(t, "a", "")
	printsAsFmt(t, -1, 1<<62)
	printsAsFmt(t, 1.5, 1e21)
	printsAsFmt(t, time.Second)
	printsAsFmt(t, city{Name: "a"}, city{})
	printsAsFmt(t, &city{Name: "a"}, nil)
	printsAsFmt(t, big.NewInt(7))
	printsAsFmt(t, map[string]int{"b": 1, "a": 2}, nil)
	printsAsFmt(t, struct{ m map[int]int }{map[int]int{1: 2}})
	printsAsFmt(t, []string{"a"}, nil)
	printsAsFmt(t, struct{}{}, struct{}{})
	printsAsFmt[any](t, nil, 1, city{})
	printsAsFmt(t, io.EOF, nil)
}

func TestPrinterPutsATabInAPair(t *testing.T) {
	type pair struct {
		Key   []byte
		Value []int
	}
	got := NewPrinter(codec.TypeFor[pair](), true).AppendLines([]byte("x\n"), codec.BatchOf([]pair{{[]byte("a"), []int{1, 2}}, {}}))
	if want := "x\na\t[1 2]\n\t[]\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWriteTable(t *testing.T) {
	for _, c := range []struct {
		rows any
		want string
	}{
		{[]int{}, "value\n-----\n"},
		{[]city{{"東京", struct{ x, y int8 }{}, time.Hour}, {Name: "a\n\x1b"}}, `
Name     at.x  at.y   Since
-------  ----  ----  ------
東京        0     0  1h0m0s
a\n\x1b     0     0      0s
`[1:]},
		{[]*int{new(7), nil}, "value\n-----\n7\n<nil>\n"},
		{[]*struct{ A, B int }{{1, 2}, nil}, "    A      B\n-----  -----\n    1      2\n<nil>  <nil>\n"},
		{[]*big.Int{big.NewInt(3)}, "value\n-----\n3\n"},
		{[]big.Int{*big.NewInt(-12)}, "value\n-----\n-12\n"},
		{
			[]struct{ A, B string }{{strings.Repeat("a", 61), strings.Repeat("b", 201)}},
			fmt.Sprintf("%-61s  B\n%s  %s\n%s…  %s…\n", "A", strings.Repeat("-", 61), strings.Repeat("-", 201), strings.Repeat("a", 60), strings.Repeat("b", 200)),
		},
	} {
		var got strings.Builder
		if err := WriteTable(&got, reflect.ValueOf(c.rows)); err != nil || got.String() != c.want {
			t.Errorf("got error %v and\n%swant\n%s", err, &got, c.want)
		}
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	tail, all := &Tail{Limit: 5}, ""
	for i := range 30 {
		fmt.Fprint(tail, i)
		if all += fmt.Sprint(i); string(tail.Bytes()) != all[max(0, len(all)-5):] {
			t.Fatalf("got %q of %q", tail.Bytes(), all)
		}
	}
}
