package jsonl

import (
	"errors"
	"reflect"
	"strings"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/format"
)

// Format is JSON Lines, as a [format.Decoding] and a [format.Encoding].
type Format struct {
	Charset  format.Charset
	Spelling format.Spelling
}

type reader struct {
	Format
	task   *format.Task
	decode decoder
	scanner
	lines format.Lines
	rows  *format.Rows
}

// Lined implements [format.Lined].
func (Format) Lined() {}

// NewReader implements [format.Decoding].
func (f Format) NewReader(t *format.Task) (format.Reader, error) {
	decode, err := (&decoders{f.Spelling, map[reflect.Type]*decoder{}}).of(t.Records.Type().Reflect())
	return &reader{Format: f, task: t, decode: decode, rows: t.NewRows()}, err
}

func (r *reader) Read(s format.Split) error {
	return r.task.Text(s, r.Charset, s.Start, func(c *format.Chunks) error { return r.lines.Scan(c, r.readLines) })
}

func (r *reader) readLines(lines *format.Lines) error {
	for i, line := range lines.Text {
		r.text, r.depth = line, 0
		if r.moveTo(0); r.at == len(line) {
			continue
		}
		if err := r.readLine(r.rows.Next()); err == nil {
			r.rows.Keep()
		} else if err := r.rows.Reject(lines.Offsets[i], err); err != nil {
			return err
		}
	}
	r.rows.Flush()
	return nil
}

var errDocument = errors.New("the file is one JSON document, but JSON Lines has one whole value on each line: convert it with `jq -c '.[]'`, or `jq -c .` if it is no array")

func (r *reader) readLine(record unsafe.Pointer) error {
	f := r.decode(&r.scanner, record)
	if f == nil && r.at < len(r.text) {
		f = r.unexpected("the end of the line")
	}
	if f == nil {
		return nil
	}
	if line := strings.TrimSpace(r.text); f.path == "" && (strings.HasPrefix(line, "[{") || strings.HasSuffix(line, "},") || isFragment(line)) {
		return errDocument
	}
	return f
}

// isFragment reports whether a line looks like part of an indented document.
func isFragment(line string) bool {
	return line != "" && strings.Trim(line, "[]{},") == "" && line != "{}" && line != "[]" || strings.HasPrefix(line, `"`) && strings.Contains(line, `":`)
}
