package format

import (
	"errors"
	"fmt"
	"io"
	"unsafe"
)

const (
	// MaxLineBytes is the longest line or CSV row that is read.
	MaxLineBytes = 256 << 20

	// chunkSize is how much text is read at a time, and so how much a short line can keep alive.
	chunkSize = 32 << 10
	// lastLine is how far past a short split's end its first read goes.
	lastLine = 1 << 10
	// minChunk is enough to tell a file's encoding by.
	minChunk = 8

	unbounded = 1 << 62
)

// Chunks is a window that moves over a file's text. Each chunk is a new buffer, so records can point into it for ever.
type Chunks struct {
	Text   string // read, but not yet dropped
	Offset int64  // of Text
	End    int64  // the last offset at which a record may start
	AtEOF  bool   // nothing follows Text
	textDecoder

	r     io.Reader
	chunk int
	size  int64 // of the file, if its bytes are the text
}

// NewChunks returns a window, still empty, over the UTF-8 text that r has from an offset on.
func NewChunks(r io.Reader, offset, end int64, chunk int) *Chunks {
	return &Chunks{Offset: offset, End: end, r: r, chunk: chunk, size: unbounded}
}

// Drop moves the start of the window on.
func (c *Chunks) Drop(n int) { c.Text, c.Offset = c.Text[n:], c.Offset+int64(n) }

// More makes Text longer, or sets AtEOF.
func (c *Chunks) More() error {
	if len(c.Text) > MaxLineBytes+1 { // it may end with a CR that awaits its LF
		return &PlacedError{c.Offset, fmt.Errorf("the line at byte %d is longer than the limit of %d MiB", c.Offset, MaxLineBytes>>20)}
	}
	// Doubling keeps a long line linear. A small file gets a small buffer, with a byte to spare for finding its end.
	size := min(int64(max(c.chunk, 2*len(c.Text))), c.size-c.Offset+1, MaxLineBytes+2)
	buffer := make([]byte, max(int(size), len(c.Text)+1, minChunk))
	kept := copy(buffer, c.Text)
	n, atEOF, err := fill(c.r, buffer[kept:])
	if c.Text, c.AtEOF = unsafe.String(&buffer[0], kept+n), atEOF; err == nil && c.Offset == 0 {
		return c.checkStart(c.Text)
	}
	return err
}

// fill is io.ReadFull, except that it tells the end of the data from a truncated compressed stream.
func fill(r io.Reader, p []byte) (n int, atEOF bool, _ error) {
	for n < len(p) && !atEOF {
		more, err := r.Read(p[n:])
		if n, atEOF = n+more, err == io.EOF; err != nil && !atEOF {
			return n, false, err
		}
	}
	return n, atEOF, nil
}

// Text calls use with the text of a split's file from an offset on, and names the line of a [PlacedError].
func (t *Task) Text(s Split, charset Charset, from int64, use func(*Chunks) error) error {
	err := t.text(s, charset, from, use)
	placed, ok := errors.AsType[*PlacedError](err)
	if !ok {
		return err
	}
	// Only now is it worth reading all that comes before the split.
	line := 1
	failed := t.text(Split{File: s.File, End: placed.Offset}, charset, 0, func(c *Chunks) error {
		for afterCR := false; c.Offset < placed.Offset && !c.AtEOF; c.Drop(len(c.Text)) {
			if err := c.More(); err != nil {
				return err
			}
			for _, b := range []byte(c.Text[:min(int64(len(c.Text)), placed.Offset-c.Offset)]) {
				if b == '\r' || b == '\n' && !afterCR {
					line++
				}
				afterCR = b == '\r'
			}
		}
		return nil
	})
	if failed != nil {
		return failed // such as a wrong encoding, which only the file's start shows
	}
	if _, stored := errors.AsType[StoreError](err); stored {
		return err // the file has changed
	}
	return fmt.Errorf("line %d: %w", line, placed.Err)
}

func (t *Task) text(s Split, charset Charset, from int64, use func(*Chunks) error) error {
	return t.inflated(s, from, func(r io.Reader) error {
		decoder := charset.decoder()
		c := NewChunks(decoder.wrap(r), from, unbounded, chunkSize)
		if c.textDecoder = decoder; decoder.stream == nil && compressionOf(s.File.Path) == nil {
			c.End, c.size, c.chunk = s.End, s.File.Size, int(min(chunkSize, max(s.End-from, 0)+lastLine))
		}
		return use(c)
	})
}
