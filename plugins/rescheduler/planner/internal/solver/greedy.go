package solver

import (
	"cmp"
	"slices"
)

// reprieveLevels is the fallback at the step limit. It selects every candidate and
// removes those that are not needed: for this level, and for all items, as
// DefaultPreemption does.
func (s *Solver) reprieveLevels() {
	s.reprieve()
	if top := s.levels[len(s.levels)-1]; s.level < top {
		s.level = top
		s.collectCandidates()
		s.reprieve()
	}
}

func (s *Solver) reprieve() {
	var kept []int
	for _, i := range s.selection.addAll(s.candidates) {
		s.selection.remove(i)
		if !s.selection.isFeasible() {
			s.selection.add(i)
			kept = append(kept, i)
		}
	}
	if s.selection.hardExcess == 0 {
		s.updateIncumbent()
	}
	for _, i := range kept {
		s.selection.remove(i)
	}
}

// addAll sorts and adds items, and returns them in DefaultPreemption's order of
// reprieve: those that exceed a quota first, and otherwise the most important first.
func (s *selection) addAll(items []int) []int {
	slices.SortFunc(items, func(i, j int) int {
		a, b := &s.problem.Items[i], &s.problem.Items[j]
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.StartTime, b.StartTime), i-j)
	})
	var beyond, within []int
	for _, i := range items {
		before := s.hardExcess + s.cost.Violations
		s.add(i)
		if s.hardExcess+s.cost.Violations > before {
			beyond = append(beyond, i)
		} else {
			within = append(within, i)
		}
	}
	return append(beyond, within...)
}

// ListReprieveOrders returns the orders in which to try a greedy reprieve of all
// items: those with the most quotas first, and then, if it differs, DefaultPreemption's.
func (p *Problem) ListReprieveOrders() [][]int {
	items := make([]int, len(p.Items))
	for i := range items {
		items[i] = i
	}
	var s selection
	s.reset(p)
	defaultOrder := s.addAll(items)
	slices.SortStableFunc(items, func(i, j int) int { return len(p.Items[j].Quotas) - len(p.Items[i].Quotas) })
	return slices.CompactFunc([][]int{items, defaultOrder}, slices.Equal)
}
