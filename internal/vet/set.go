package vet

import "slices"

// An orderedSet keeps the order of adding, so that findings do not vary from run to run.
type orderedSet[T comparable] struct {
	items []T
	index map[T]bool // only for the few sets that are large
}

func (s *orderedSet[T]) has(item T) bool {
	if s.index == nil {
		return slices.Contains(s.items, item)
	}
	return s.index[item]
}

func (s *orderedSet[T]) add(item T) (isNew bool) {
	if s.has(item) {
		return false
	}
	if s.items = append(s.items, item); len(s.items) > 2*maxPointers {
		if s.index == nil {
			s.index = map[T]bool{}
		}
		for _, item := range s.items[len(s.index):] {
			s.index[item] = true
		}
	}
	return true
}
