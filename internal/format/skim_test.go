package format

import (
	"slices"
	"testing"

	"github.com/iskra-engine/iskra/internal/storage"
)

func TestASkimTakesTheSameShareOfLargeAndSmallFiles(t *testing.T) {
	for _, size := range []int64{3000, 700_000, 50 << 20} {
		var splits []Split
		for _, f := range filesOf("", slices.Repeat([]int64{size + 10}, int(300<<20/size))...) {
			splits = append(splits, Split{File: f, Start: 10, End: f.Size})
		}
		var bytes int64
		for _, part := range Skim(splits, 3) {
			if bytes += part.End - part.Start; part.Start < 10 || part.End > part.File.Size {
				t.Fatalf("%v lies outside its split", part)
			}
		}
		if share := float64(bytes) / float64(size*int64(len(splits))) * 64; share < 0.99 || share > 1.01 {
			t.Errorf("of files of %d bytes it takes %.2f 64ths", size, share)
		}
	}
}

func TestOnlyPlainLocalLinesAreSkimmed(t *testing.T) {
	places := func(c Cutting, d Decoding, path string) int {
		return c.SkimPlaces(d, []storage.Entry{{Path: "/a", Size: 5 << 20}, {Path: path, Size: 2 << 20}})
	}
	var c Cutting
	lines := TextLines{}
	got := []int{
		places(c, lines, "/b"), places(c, lines, "/b.gz"), places(c, lines, "s3://bucket/b"),
		places(Cutting{Whole: true}, lines, "/b"), places(c, WholeBytes{}, "/b"),
	}
	if want := []int{7, 0, 0, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
