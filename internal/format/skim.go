package format

import (
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/storage"
)

const (
	// skimPeriod is about what a hard disk reads in the time of a seek, so no disk takes longer to skim than to read.
	skimPeriod = 1 << 20
	skimBytes  = skimPeriod / 64
)

// Lined is a [Decoding] that can start at any line, without reading what comes before.
type Lined interface{ Lined() }

// SkimPlaces returns how many places [Skim] picks in all the files, or zero if they must be read whole.
// A remote store takes longer to answer at each place than to send all that lies between.
func (c Cutting) SkimPlaces(d Decoding, files []storage.Entry) int {
	if _, lined := d.(Lined); !lined || c.Whole {
		return 0
	}
	var total int64
	for _, f := range files {
		if origin, _ := storage.SplitOrigin(f.Path); origin != "" || compressionOf(f.Path) != nil {
			return 0
		}
		total += f.Size
	}
	return int(total / skimPeriod)
}

// Skim returns short parts of a partition's splits, in which every byte is as likely to lie as any other.
func Skim(splits []Split, partition int) (parts []Split) {
	var before int64 // the bytes of earlier splits
	for _, s := range splits {
		size := s.End - s.Start
		for period := before / skimPeriod; period*skimPeriod < before+size; period++ {
			// The place varies, in case the data has a period of its own.
			at := period*skimPeriod + int64(codec.Mix(uint64(partition)<<32|uint64(period))%(skimPeriod/skimBytes))*skimBytes - before
			if lo, hi := max(at, 0), min(at+skimBytes, size); lo < hi {
				parts = append(parts, Split{s.File, s.Start + lo, s.Start + hi})
			}
		}
		before += size
	}
	return parts
}
