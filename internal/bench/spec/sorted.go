package spec

import (
	"bufio"
	"log"
	"os"
	"path/filepath"
)

// KeyBytes is the length of the key at the start of each line of the sort's input.
const KeyBytes = 10

// SortedChecksum verifies the order of the part files in dir, and removes it.
func SortedChecksum(dir string) Checksum {
	return func() string {
		var sum, position int64
		previous := ""
		for _, path := range Must(filepath.Glob(filepath.Join(dir, "part-*"))) {
			file := Must(os.Open(path))
			lines := bufio.NewScanner(file)
			for ; lines.Scan(); position++ {
				line := lines.Text()
				if line[:KeyBytes] < previous {
					log.Fatalf("sort: line %d is out of order", position)
				}
				previous = line[:KeyBytes]
				sum += Digest(position, FNV(previous)) + FNV(line)
			}
			Check(lines.Err())
			Check(file.Close())
		}
		Check(os.RemoveAll(dir))
		return IntChecksum(sum)()
	}
}
