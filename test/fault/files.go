package fault

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Files returns the files under dir that are not empty, in order. They may come and go meanwhile.
func Files(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// Damage harms a file at a place between 0, its first byte, and 1, its end.
type Damage func(path string, place float64) error

// Flip inverts one bit.
func Flip(path string, place float64) error {
	return edit(path, place, func(f *os.File, offset int64) error {
		var b [1]byte
		if _, err := f.ReadAt(b[:], offset); err != nil {
			return err
		}
		b[0] ^= 1 << (offset % 8)
		_, err := f.WriteAt(b[:], offset)
		return err
	})
}

// Truncate cuts the file short.
func Truncate(path string, place float64) error { return edit(path, place, (*os.File).Truncate) }

// Zero blanks the rest of the file, as a file system may after a crash.
func Zero(path string, place float64) error {
	return edit(path, place, func(f *os.File, offset int64) error {
		info, err := f.Stat()
		if err != nil {
			return err
		}
		return errors.Join(f.Truncate(offset), f.Truncate(info.Size()))
	})
}

// Delete removes the file.
func Delete(path string, _ float64) error { return os.Remove(path) }

func edit(path string, place float64, change func(f *os.File, offset int64) error) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		err = change(f, int64(place*float64(info.Size()-1)))
	}
	return errors.Join(err, f.Close())
}
