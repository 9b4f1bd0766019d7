// Package format reads and writes users' files as records.
package format

import (
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/stores"
)

// Split is the part of a file that one partition reads: the records that start after Start and at
// or before End, and in a file's first split also the one at its very start.
type Split struct {
	File       storage.Entry
	Start, End int64
	AnyBytes   bool // pass on text that is not UTF-8
}

// Splits lists the files that a comma-separated list of paths names, and cuts them into about
// minSplits pieces or more, of about maxBytes at most. A compressed file is not cut.
func Splits(ctx context.Context, paths string, minSplits int, maxBytes int64) ([]Split, error) {
	var files []storage.Entry
	var total int64
	for _, p := range storage.SplitList(paths) {
		store, absolute, err := stores.For(p)
		if err != nil {
			return nil, err
		}
		found, err := storage.Files(ctx, store, absolute)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	for _, f := range files {
		total += f.Size
	}
	size := max(1, min(total/int64(minSplits), maxBytes))
	var splits []Split
	for _, f := range files {
		start := int64(0)
		for ; decompressorOf(f.Path) == nil && f.Size-start > size+size/10; start += size { // the last may be a tenth larger
			splits = append(splits, Split{File: f, Start: start, End: start + size})
		}
		if f.Size > 0 {
			splits = append(splits, Split{File: f, Start: start, End: f.Size})
		}
	}
	return splits, nil
}

type decompressor func(io.Reader) (io.ReadCloser, error)

func decompressorOf(name string) decompressor {
	switch extension := strings.ToLower(path.Ext(name)); extension {
	case ".gz":
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case ".bz2":
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	case ".zst":
		return func(r io.Reader) (io.ReadCloser, error) {
			d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return nil, err
			}
			return d.IOReadCloser(), nil
		}
	case ".lz4", ".snappy", ".deflate", ".xz", ".zip":
		return func(io.Reader) (io.ReadCloser, error) {
			return nil, fmt.Errorf("%s files cannot be read yet, only .gz, .bz2 and .zst", extension)
		}
	}
	return nil
}

// read calls use with the split's file from Start on, decompressed, and the offset at which the split ends.
func (s Split) read(ctx context.Context, use func(r io.Reader, end int64) error) (err error) {
	store, _, err := stores.For(s.File.Path)
	if err != nil {
		return err
	}
	file, err := store.Open(ctx, s.File, s.Start)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var r io.Reader = file
	end := s.End
	if decompress := decompressorOf(s.File.Path); decompress != nil {
		plain, err := decompress(file)
		if err != nil {
			return s.readError(err)
		}
		defer plain.Close()
		r, end = plain, unbounded
	}
	if err := use(r, end); err != nil {
		return s.readError(err)
	}
	return nil
}

func (s Split) readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("read %s: the file is cut short (%w)", s.File.Path, err)
	}
	return fmt.Errorf("read %s: %w", s.File.Path, err)
}
