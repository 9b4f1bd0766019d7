package keyed

import (
	"slices"
	"sort"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/spool"
)

// mergeWindow is the most records that one run gives to a round of a merge.
const mergeWindow = 2048

// A mergeHead is what is left of a sorted run.
type mergeHead struct {
	batch codec.Batch
	next  feed
}

// merge passes on the records of sorted runs in order; of equal keys, an earlier run's come first.
//
// It works in rounds, so that records are moved in slices and ordered by the radix sort, in cache,
// where a heap would compare each several times. A round's limit is the least of the keys that end
// the runs' windows, and no record that is still unread can come before it.
func (s *Sorter) merge(runs []*spool.Run, out *Gatherer) {
	t := s.records.Type()
	heads := make([]mergeHead, len(runs))
	for i, run := range runs {
		heads[i].next = newRunReader(s.call, s.records, run).bucket(0)
	}
	limit, probe := s.sorter.rank(t), s.sorter.rank(t)
	for {
		for i := range heads {
			if h := &heads[i]; h.batch.Len == 0 {
				h.batch = h.next()
			}
		}
		if heads = slices.DeleteFunc(heads, func(h mergeHead) bool { return h.batch.Len == 0 }); len(heads) == 0 {
			return
		}
		least := 0
		for i, h := range heads {
			end := min(h.batch.Len, mergeWindow)
			if probe.load(t.Slice(h.batch, end-1, end)); i == 0 || compare(probe, 0, limit, 0) < 0 {
				least, limit, probe = i, probe, limit
			}
		}
		for i := range heads {
			h := &heads[i]
			n := min(h.batch.Len, mergeWindow)
			if i != least {
				n = sort.Search(n, func(row int) bool {
					probe.load(t.Slice(h.batch, row, row+1))
					c := compare(probe, 0, limit, 0)
					return c > 0 || c == 0 && i > least
				})
			}
			s.loaded.Append(t.Slice(h.batch, 0, n))
			h.batch = t.Slice(h.batch, n, h.batch.Len)
		}
		s.emitLoaded(out)
	}
}
