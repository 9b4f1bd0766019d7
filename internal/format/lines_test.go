package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readAll(t *testing.T, path string, minSplits int, maxBytes int64) (lines []string, _ error) {
	splits, err := Splits(t.Context(), path, minSplits, maxBytes)
	for i := 0; i < len(splits) && err == nil; i++ {
		err = splits[i].ReadLines(t.Context(), func(l *Lines) { lines = append(lines, l.Text...) })
	}
	return lines, err
}

func expectLines(t *testing.T, path string, minSplits int, maxBytes int64, want []string) {
	t.Helper()
	if got, err := readAll(t, path, minSplits, maxBytes); err != nil || !slices.Equal(got, want) {
		t.Fatalf("splits of %d bytes: got %.40q and error %v, want %.40q", maxBytes, got, err, want)
	}
}

// BEAM-10812
func TestLongLines(t *testing.T) {
	want := []string{strings.Repeat("a", 65_535), strings.Repeat("b", 65_536), strings.Repeat("c", 10_000_000), "short"}
	path := write(t, "long", strings.Join(want, "\n"))
	expectLines(t, path, 1, 1<<30, want)
	expectLines(t, path, 1, 65_536, want)
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestASplitInsideALineStopsAtItsEnd(t *testing.T) {
	r := &endless{}
	s := lineScanner{r: r, offset: 10, end: 100_000, skip: true, chunk: chunkSize}
	if err := s.scan(func(*Lines) { t.Error("got a line") }); err != nil || r.read > 200_000 {
		t.Errorf("read %d bytes, with error %v", r.read, err)
	}
}

// apache/beam#29146
func TestEverySplitSizeGivesTheSameLines(t *testing.T) {
	text := byteOrderMark + "one\r\n\r\ntwo\n\n\nžir 日本\rthree\r\r\n\n\rlast"
	path := write(t, "mixed", text)
	for size := range int64(len(text)) {
		expectLines(t, path, 1, size+1, []string{"one", "", "two", "", "", "žir 日本", "three", "", "", "", "last"})
	}
}

func TestCarriageReturnLastInTheBuffer(t *testing.T) {
	first := strings.Repeat("x", chunkSize-1)
	for _, ending := range []string{"\r\n", "\r"} {
		path := write(t, "edge", first+ending+"second\r\n")
		for size := int64(chunkSize - 2); size <= chunkSize+2; size++ {
			splits := []Split{{End: size}, {Start: size, End: chunkSize + 20}}
			whole, err := Splits(t.Context(), path, 1, 1<<30)
			var got []string
			for _, s := range splits {
				s.File = whole[0].File
				err = errors.Join(err, s.ReadLines(t.Context(), func(l *Lines) { got = append(got, l.Text...) }))
			}
			if err != nil || !slices.Equal(got, []string{first, "second"}) {
				t.Errorf("cut at %d: got %.10q and error %v", size, got, err)
			}
		}
	}
}

type line struct {
	offset int64
	text   string
}

var linePattern = regexp.MustCompile(`([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)$`)

func modelLines(text string) (lines []line) {
	body := strings.TrimPrefix(text, byteOrderMark)
	for i, m := range linePattern.FindAllStringIndex(body, -1) {
		lines = append(lines, line{int64(m[0]), strings.TrimRight(body[m[0]:m[1]], "\r\n")})
		if i > 0 {
			lines[i].offset += int64(len(text) - len(body))
		}
	}
	return lines
}

func FuzzLineScanner(f *testing.F) {
	for _, text := range []string{"", "\r", "a\r\nb\rc\n\nd", byteOrderMark, byteOrderMark + "\n", byteOrderMark + "é\r\r\n\n", "\xff\n"} {
		for size := range uint8(5) {
			f.Add(text, size, 4-size)
		}
	}
	f.Fuzz(func(t *testing.T, text string, splitSize, chunk uint8) {
		var got []line
		for start, size := int64(0), int64(splitSize)+1; start < int64(len(text)); start += size {
			r := iotest.DataErrReader(iotest.HalfReader(strings.NewReader(text[start:])))
			s := lineScanner{r: r, offset: start, end: start + size, skip: start > 0, chunk: int(chunk)}
			err := s.scan(func(l *Lines) {
				for i := range l.Text {
					got = append(got, line{l.Offsets[i], l.Text[i]})
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if want := modelLines(text); !slices.Equal(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	})
}

func compress(t *testing.T, extension string, lines []string) string {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if extension == ".zst" {
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	}
	for _, line := range lines {
		fmt.Fprintln(w, line)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func numbered(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprint("line ", i))
	}
	return lines
}

// Yelp/mrjob#1409
func TestConcatenatedMembersAreAllRead(t *testing.T) {
	want := numbered(150)
	for _, extension := range []string{".gz", ".zst"} {
		data := compress(t, extension, want[:100]) + compress(t, extension, nil) + compress(t, extension, want[100:])
		expectLines(t, write(t, "joined"+extension, data), 8, 16, want)
	}
}

func TestTruncatedCompressedFilesFail(t *testing.T) {
	for _, extension := range []string{".gz", ".zst"} {
		member := compress(t, extension, numbered(10))
		for n := 1; n < 2*len(member); n++ {
			if n == len(member) {
				continue
			}
			path := write(t, "cut"+extension, (member + member)[:n])
			if _, err := readAll(t, path, 1, 1<<20); err == nil || !strings.Contains(err.Error(), path+": the file is cut short") {
				t.Errorf("%d of 2×%d bytes of %s: got error %v", n, len(member), extension, err)
			}
		}
	}
}

func TestFilesThatAreNotUTF8Fail(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"little", "\xff\xfea\x00\n\x00", "is UTF-16"},
		{"big", "\xfe\xff\x00a\x00\n", "is UTF-16"},
		{"latin1", "fine\ncaf\xe9\n", "byte 8 (0xe9) is not UTF-8"},
		{"far", strings.Repeat("žžžž\n", 10_000) + "\xff", "byte 90000 (0xff) is not UTF-8"},
		{"unnamed-gzip", compress(t, ".gz", numbered(3)), "is not UTF-8"},
		{"archive.zip", "PK", ".zip files cannot be read"},
		{"plain.gz", "this is not compressed\n", "invalid header"},
	} {
		path := write(t, c.name, c.text)
		if _, err := readAll(t, path, 1, 1<<20); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got error %v, want %s", c.name, err, c.want)
		}
	}
}

func TestAnyBytesPassWhenAskedFor(t *testing.T) {
	splits, err := Splits(t.Context(), write(t, "latin1", "caf\xe9\n"), 1, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	splits[0].AnyBytes = true
	if err := splits[0].ReadLines(t.Context(), func(l *Lines) { got = append(got, l.Text...) }); err != nil || !slices.Equal(got, []string{"caf\xe9"}) {
		t.Errorf("got %q and error %v", got, err)
	}
}

func TestSplitSizes(t *testing.T) {
	path, empty := write(t, "a", strings.Repeat("x", 105)), write(t, "b", "")
	for _, c := range []struct {
		minSplits int
		maxBytes  int64
		ends      []int64
	}{{1, 1000, []int64{105}}, {2, 1000, []int64{52, 105}}, {1, 100, []int64{105}}, {1, 40, []int64{40, 80, 105}}} {
		splits, err := Splits(t.Context(), empty+",file://"+path, c.minSplits, c.maxBytes)
		var ends []int64
		for _, s := range splits {
			ends = append(ends, s.End)
		}
		if err != nil || !slices.Equal(ends, c.ends) {
			t.Errorf("%v: got %v and error %v", c, ends, err)
		}
	}
	for paths, want := range map[string]string{path + ",": "a path is empty", "s3://bucket/key": "s3:// is not built yet"} {
		if _, err := Splits(t.Context(), paths, 1, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v", paths, err)
		}
	}
}
