package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	pb "github.com/iskra-engine/iskra/proto"
)

func publishFiles(blobs *block.Origin, paths []string) (files []*pb.File, _ error) {
	named := map[string]string{}
	for _, path := range paths {
		path, name, renamed := strings.Cut(path, "#")
		if !renamed {
			name = filepath.Base(path)
		}
		if other, taken := named[name]; taken || name != filepath.Base(name) || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s: %q is not a plain file name, or is also that of %q", conf.Files.Name, name, other)
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", conf.Files.Name, err)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", conf.Files.Name, err)
		}
		blob := blobs.Add(data)
		named[name], files = path, append(files, &pb.File{Name: name, Blob: blob.ID, Size: int64(blob.Size), Mode: uint32(info.Mode()&0o100 | 0o400)})
	}
	return files, nil
}
