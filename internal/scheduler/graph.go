package scheduler

// RDD is what the scheduler needs to know of a node in the lineage.
type RDD interface {
	ID() int64
	NumPartitions() int
	Dependencies() []Dependency
	// Cached reports whether tasks keep and reuse its partitions.
	Cached() bool
	// Hosts returns where each partition's input lies, or nil if that is nowhere in particular.
	Hosts() func(partition int) []string
}

// Dependency is an edge from an RDD to a parent: a shuffle, or else narrow.
type Dependency struct {
	Parent  RDD
	Shuffle Shuffle
	// Narrow lists the parent's partitions that one of the child's reads. Nil means the same one.
	Narrow func(partition int) []int
}

// Shuffle identifies the output of a map stage, which jobs share.
type Shuffle interface{ ID() int64 }

// A survey is what lies inside one stage: the RDDs that its last one reaches without a shuffle.
type survey struct {
	inputs  []Dependency // every shuffle that a task might read
	needed  []Dependency // those that are not behind a fully cached RDD
	cached  []int64
	located bool // some partition may prefer a place
}

func (s *Scheduler) surveyStage(last RDD) (sv survey) {
	seen, seenShuffles := map[int64]bool{last.ID(): true}, map[int64]bool{}
	// The first pass stops at fully cached RDDs; the second goes on behind them.
	frontier, behind := []RDD{last}, []RDD(nil)
	for _, needed := range []bool{true, false} {
		for i := 0; i < len(frontier); i++ {
			r := frontier[i]
			if c := s.cached[r.ID()]; needed && r.Cached() && c != nil && len(c.holders) == r.NumPartitions() {
				behind = append(behind, r)
				continue
			}
			if r.Cached() {
				sv.cached = append(sv.cached, r.ID())
			}
			sv.located = sv.located || r.Cached() || r.Hosts() != nil
			for _, d := range r.Dependencies() {
				switch {
				case d.Shuffle != nil && !seenShuffles[d.Shuffle.ID()]:
					seenShuffles[d.Shuffle.ID()], sv.inputs = true, append(sv.inputs, d)
				case d.Shuffle == nil && !seen[d.Parent.ID()]:
					seen[d.Parent.ID()], frontier = true, append(frontier, d.Parent)
				}
			}
		}
		if needed {
			sv.needed = sv.inputs
		}
		frontier = behind
	}
	return sv
}

// Block is a cached partition on an executor.
type Block struct {
	RDD       int64
	Partition int
	Executor  string
}

// A site is a cached partition, or the hosts of an uncached one, that a task would read.
type site struct {
	rdd       int64
	partition int
	holders   []*executor
	hosts     []string
}

// sitesOf lists where one task's input lies, nearest to the end of the stage first.
func (s *Scheduler) sitesOf(last RDD, partition int) (sites []site) {
	type part struct {
		rdd RDD
		n   int
	}
	type key struct {
		rdd int64
		n   int
	}
	queue, seen := []part{{last, partition}}, map[key]bool{}
	for i := 0; i < len(queue); i++ {
		r, n := queue[i].rdd, queue[i].n
		if seen[key{r.ID(), n}] {
			continue
		}
		seen[key{r.ID(), n}] = true
		if c := s.cached[r.ID()]; r.Cached() && c != nil && len(c.holders[n]) > 0 {
			sites = append(sites, site{rdd: r.ID(), partition: n, holders: c.holders[n]})
			continue
		}
		if hosts := r.Hosts(); hosts != nil {
			sites = append(sites, site{hosts: hosts(n)})
		}
		for _, d := range r.Dependencies() {
			if d.Shuffle == nil && d.Narrow == nil {
				queue = append(queue, part{d.Parent, n})
			} else if d.Shuffle == nil {
				for _, m := range d.Narrow(n) {
					queue = append(queue, part{d.Parent, m})
				}
			}
		}
	}
	return sites
}
