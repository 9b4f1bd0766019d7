package format

import (
	"io"
	"strings"

	"github.com/iskra-engine/iskra/internal/codec"
)

// Lines is consecutive lines of a file, without their endings. The strings stay valid; the slices are reused.
type Lines struct {
	Text    []string
	Offsets []int64 // of each line's first byte
}

// ScanLines passes all of r's lines to sink, whatever bytes they hold.
func ScanLines(r io.Reader, sink func(*Lines)) error {
	c := NewChunks(r, 0, unbounded, chunkSize)
	c.AnyBytes = true
	return new(Lines).Scan(c, func(l *Lines) error {
		sink(l)
		return nil
	})
}

// Scan passes the lines of a split to sink, some at a time. A line ends with LF, CRLF or CR.
func (l *Lines) Scan(c *Chunks, sink func(*Lines) error) error {
	skip := c.Offset > 0 // the first line belongs to the split before
	for !c.AtEOF && c.Offset <= c.End {
		if skip && c.Offset+int64(len(c.Text)) > c.End {
			return nil // the whole split lies inside one line
		}
		if err := c.More(); err != nil {
			return err
		}
		text, start := c.Text, c.Offset
		l.cut(c)
		lines := *l
		if len(l.Text) > 0 && skip {
			lines, skip = Lines{l.Text[1:], l.Offsets[1:]}, false
		} else if len(l.Text) > 0 && start == 0 {
			if l.Text[0] = strings.TrimPrefix(l.Text[0], ByteOrderMark); text == ByteOrderMark {
				return nil
			}
		}
		if len(lines.Text) == 0 {
			continue
		}
		if !c.Plain(text[lines.Offsets[0]-start : c.Offset-start]) {
			if err := lines.decode(c); err != nil {
				return err
			}
		}
		if err := sink(&lines); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lines) decode(c *Chunks) (err error) {
	for i := 0; i < len(l.Text) && err == nil; i++ {
		l.Text[i], err = c.Decode(l.Text[i], l.Offsets[i])
	}
	return err
}

// cut replaces l by the complete lines of the window, and drops them from it.
func (l *Lines) cut(c *Chunks) {
	clear(l.Text)
	text, offset, lines, offsets := c.Text, c.Offset, l.Text[:0], l.Offsets[:0]
	last := int(min(int64(len(text)-1), c.End-offset)) // at which a line may start
	nextCR, nextLF := strings.IndexByte(text, '\r'), -1
	at := 0
	for nextCR < 0 && at <= last { // most files have no CR
		n := strings.IndexByte(text[at:], '\n')
		if n < 0 {
			break
		}
		lines, offsets = append(lines, text[at:at+n]), append(offsets, offset+int64(at))
		at += n + 1
	}
	for at <= last {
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
		if next > len(text) && !c.AtEOF {
			break
		}
		lines, offsets = append(lines, text[at:stop]), append(offsets, offset+int64(at))
		at = min(next, len(text))
	}
	*l = Lines{lines, offsets}
	c.Drop(at)
}

// Line has the layout of rdd.Line.
type Line struct {
	Path   string
	Offset int64
	Text   string
}

// TextLines is the [Decoding] of lines, as strings or, with Origins, as [Line].
type TextLines struct {
	Charset Charset
	Origins bool
}

// Lined implements [Lined].
func (TextLines) Lined() {}

// NewReader implements [Decoding].
func (d TextLines) NewReader(t *Task) (Reader, error) { return &lineReader{TextLines: d, task: t}, nil }

type lineReader struct {
	TextLines
	task    *Task
	lines   Lines
	located []Line
}

func (r *lineReader) Read(s Split) error {
	return r.task.Text(s, r.Charset, s.Start, func(c *Chunks) error {
		return r.lines.Scan(c, func(lines *Lines) error {
			if !r.Origins {
				r.task.Sink(codec.BatchOf(lines.Text))
				return nil
			}
			r.located = r.located[:0]
			for i, text := range lines.Text {
				r.located = append(r.located, Line{s.File.Path, lines.Offsets[i], text})
			}
			r.task.Sink(codec.BatchOf(r.located))
			return nil
		})
	})
}
