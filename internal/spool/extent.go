package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Extent is a range of whole blocks in a run's file.
type Extent struct {
	File         File
	Offset, Size int64
}

// Read returns the extent's blocks from the scratch directory dir, in buffer if they fit.
func (e Extent) Read(dir string, buffer *[]byte) (Blocks, error) {
	data, path := Sized(buffer, int(e.Size)), e.File.Path(dir)
	if err := readAt(path, data, e.Offset); err != nil {
		return Blocks{}, &DiskError{&fs.PathError{Op: "read", Path: path, Err: err}}
	}
	return Blocks{Data: data}, nil
}

var errCutShort = fmt.Errorf("the file is cut short: %w", ErrCorrupt)

// readAt does without an os.File, whose setting up would cost more than reading a small extent.
func readAt(path string, data []byte, offset int64) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EINTR) {
		return readAt(path, data, offset)
	} else if err != nil {
		return err
	}
	defer unix.Close(fd) //nolint:errcheck // it is only read
	for len(data) > 0 {
		switch n, err := unix.Pread(fd, data, offset); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case n == 0:
			return errCutShort
		default:
			data, offset = data[n:], offset+int64(n)
		}
	}
	return nil
}

// writeParts writes parts one after another, without gathering them in a buffer first.
func writeParts(f *os.File, parts [][]byte) error {
	const mostParts = 1024 // IOV_MAX
	for fd := int(f.Fd()); len(parts) > 0; {
		count := 1
		for size := len(parts[0]); count < min(len(parts), mostParts) && size < 8*readSize; count++ {
			size += len(parts[count])
		}
		n, err := unix.Writev(fd, parts[:count])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: "write", Path: f.Name(), Err: err}
		}
		for ; len(parts) > 0 && n >= len(parts[0]); parts = parts[1:] {
			n -= len(parts[0])
		}
		if n > 0 {
			parts[0] = parts[0][n:]
		}
	}
	return nil
}

// Sized returns n bytes of *buffer, replacing it if it is too small.
func Sized(buffer *[]byte, n int) []byte {
	if cap(*buffer) < n {
		*buffer = make([]byte, n, max(n, min(2*n, readSize)))
	}
	return (*buffer)[:n]
}
