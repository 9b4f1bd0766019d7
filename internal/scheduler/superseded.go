package scheduler

// DropSuperseded loses the output of each shuffle that the held RDDs and the running jobs reach only through
// later shuffles that are complete, and returns their ids. Nothing but recovery could still read them, and that
// then has to go further back.
func (s *Scheduler) DropSuperseded(held []RDD) (dropped []int64, visited int) {
	queue, seen, needed := held, map[int64]bool{}, map[int64]bool{}
	for _, j := range s.jobs {
		queue = append(queue, j.RDD)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0].ID()] {
			continue
		}
		seen[queue[0].ID()] = true
		for _, d := range queue[0].Dependencies() { // even of a cached RDD, which may be evicted
			if d.Shuffle != nil {
				needed[d.Shuffle.ID()] = true
				if sh := s.shuffles[d.Shuffle.ID()]; sh != nil && sh.missing == 0 {
					continue
				}
			}
			queue = append(queue, d.Parent)
		}
	}
	for _, sh := range inOrder(s.shuffles) {
		if !needed[sh.id] && sh.missing == 0 && len(sh.readers) == 0 {
			s.loseOutputs(sh)
			dropped = append(dropped, sh.id)
		}
	}
	return dropped, len(seen) + len(s.shuffles)
}
