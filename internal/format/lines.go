package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/conf"
)

const (
	// MaxLineBytes is the longest line that is read.
	MaxLineBytes = 256 << 20

	// chunkSize is how much text is read at a time, and so how much a short line can keep alive.
	chunkSize = 32 << 10

	unbounded     = 1 << 62
	byteOrderMark = "\xef\xbb\xbf"
)

// Lines is consecutive lines of a file, without their endings. The strings stay valid; the slices are reused.
type Lines struct {
	Text    []string
	Offsets []int64 // of each line's first byte
}

// ReadLines passes a split's lines to sink. A line ends with LF, CRLF or CR.
func (s Split) ReadLines(ctx context.Context, sink func(*Lines)) error {
	return s.read(ctx, func(r io.Reader, end int64) error {
		scanner := lineScanner{r: r, offset: s.Start, end: end, skip: s.Start > 0, chunk: chunkSize, utf8Only: !s.AnyBytes}
		return scanner.scan(sink)
	})
}

// ScanLines passes all of r's lines to sink.
func ScanLines(r io.Reader, sink func(*Lines)) error {
	return (&lineScanner{r: r, end: unbounded, chunk: chunkSize}).scan(sink)
}

type lineScanner struct {
	r        io.Reader
	offset   int64 // of the first byte that is not yet part of a line
	end      int64 // the last offset at which a line may start
	skip     bool  // the first line belongs to the split before
	chunk    int
	utf8Only bool
	lines    Lines
}

func (s *lineScanner) scan(sink func(*Lines)) error {
	for rest, atEOF := "", false; !atEOF && s.offset <= s.end; {
		if s.skip && s.offset+int64(len(rest)) > s.end {
			return nil // the whole split lies inside one line
		}
		if len(rest) > MaxLineBytes+1 { // it may end with a CR that awaits its LF
			return fmt.Errorf("the line at byte %d is longer than the limit of %d MiB", s.offset, MaxLineBytes>>20)
		}
		// Each chunk is a new buffer, so its lines need no copy. Doubling keeps a long line linear.
		buffer := make([]byte, min(max(s.chunk, 2*len(rest), len(byteOrderMark)), MaxLineBytes+2))
		n := copy(buffer, rest)
		for n < len(buffer) && !atEOF { // not io.ReadFull, which hides a truncated compressed stream
			more, err := s.r.Read(buffer[n:])
			if n, atEOF = n+more, err == io.EOF; err != nil && !atEOF {
				return err
			}
		}
		text := unsafe.String(&buffer[0], n)
		start := s.offset
		if rest = s.cut(text, atEOF); len(s.lines.Text) == 0 {
			continue
		}
		if first := s.lines.Offsets[0]; s.utf8Only && !utf8.ValidString(text[first-start:s.offset-start]) {
			return encodingError(text[first-start:], first)
		}
		sink(&s.lines)
	}
	return nil
}

// encodingError describes the first bad byte of the text at offset.
func encodingError(text string, offset int64) error {
	const advice = "save it as UTF-8"
	if offset == 0 && (strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")) {
		return errors.New("the file is UTF-16: " + advice)
	}
	at := 0
	for r, size := utf8.DecodeRuneInString(text); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRuneInString(text[at:]) {
		at += size
	}
	return fmt.Errorf("byte %d (%#x) is not UTF-8: %s, or set %s=true to read its bytes as they are",
		offset+int64(at), text[at], advice, conf.AllowInvalidUTF8.Name)
}

// cut replaces s.lines by the complete lines of text, and returns what follows them.
func (s *lineScanner) cut(text string, atEOF bool) (rest string) {
	clear(s.lines.Text)
	lines, offsets, offset := s.lines.Text[:0], s.lines.Offsets[:0], s.offset
	nextCR, nextLF := strings.IndexByte(text, '\r'), -1
	at := 0
	for at < len(text) && offset+int64(at) <= s.end {
		if nextLF < at {
			if nextLF = at + strings.IndexByte(text[at:], '\n'); nextLF < at {
				nextLF = len(text)
			}
		}
		if nextCR >= 0 && nextCR < at {
			if nextCR = strings.IndexByte(text[at:], '\r'); nextCR >= 0 {
				nextCR += at
			}
		}
		stop, next := nextLF, nextLF+1
		if nextCR >= 0 && nextCR < nextLF {
			if stop = nextCR; nextCR+1 < nextLF {
				next = nextCR + 1
			}
		}
		if next > len(text) && !atEOF {
			break
		}
		lines, offsets = append(lines, text[at:stop]), append(offsets, offset+int64(at))
		at = min(next, len(text))
	}
	if len(lines) > 0 && s.skip {
		lines, offsets, s.skip = lines[1:], offsets[1:], false
	} else if len(lines) > 0 && offsets[0] == 0 {
		if lines[0] = strings.TrimPrefix(lines[0], byteOrderMark); text == byteOrderMark {
			lines, offsets = lines[:0], offsets[:0]
		}
	}
	s.lines, s.offset = Lines{lines, offsets}, offset+int64(at)
	return text[at:]
}
