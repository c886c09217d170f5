package solver

import (
	"cmp"
	"slices"
)

// tieSteps bounds the search for solutions of the same cost that win the tie.
const tieSteps = 8

// Solver is a branch and bound search. Its zero value is ready, and it reuses
// its memory from one problem to the next.
type Solver struct {
	problem   *Problem
	selection selection

	// The search is repeated for each level: the highest priority it may take.
	level  int64
	levels []int64
	// candidates holds the items of this level, the most useful first. The search
	// refers to them by their index in it.
	candidates []int
	// byCost and orders hold indexes into candidates, and keys is memory for sorting them.
	byCost, orders []int
	keys           []float64
	used           []int

	best              Solution
	bestPenalty       int64
	bestDepletedCount int
	steps             int
	tieSteps          int
}

// Solve finds the cheapest solution that costs no more than limit. When its
// steps run out it returns one no worse than that of a greedy reprieve.
func (s *Solver) Solve(p *Problem, limit Cost, steps int) Solution {
	s.problem, s.steps = p, steps
	s.best = Solution{Cost: limit, Optimal: true}
	s.selection.reset(p)
	for i := range p.Items {
		if p.Items[i].Forced {
			s.selection.add(i)
		}
	}
	switch {
	case s.selection.hardExcess > 0:
	case s.selection.isFeasible():
		s.updateIncumbent()
	default:
		s.searchLevels()
	}
	s.best.Steps = steps - s.steps
	return s.best
}

func (s *Solver) searchLevels() {
	forced := s.selection.computeCost()
	s.levels = s.levels[:0]
	for i := range s.problem.Items {
		level := int64(s.problem.Items[i].Priority)
		if at, known := slices.BinarySearch(s.levels, level); !known {
			s.levels = slices.Insert(s.levels, at, level)
		}
	}
	first, _ := slices.BinarySearch(s.levels, forced.Priority)
	for _, level := range s.levels[first:] {
		forced.Priority = level
		if forced.Compare(s.best.Cost) > 0 {
			return
		}
		s.level = level
		s.collectCandidates()
		if !s.canMeetDemand() {
			continue
		}
		s.sortCandidates()
		s.tieSteps = tieSteps
		if !s.branch(0) {
			s.best.Optimal = false
			s.reprieveLevels()
			return
		}
	}
}

// collectCandidates collects the items of this level.
func (s *Solver) collectCandidates() {
	s.candidates = s.candidates[:0]
	for i := range s.problem.Items {
		if item := &s.problem.Items[i]; !item.Forced && int64(item.Priority) <= s.level && s.selection.reducesDemand(i) {
			s.candidates = append(s.candidates, i)
		}
	}
}

func (s *Solver) canMeetDemand() bool {
	for d, demand := range s.selection.demand {
		for _, i := range s.candidates {
			demand -= s.problem.sizes(i)[d]
		}
		if demand > 0 {
			return false
		}
	}
	return true
}

// comparePreference orders items by which is the better victim.
func (p *Problem) comparePreference(i, j int) int {
	a, b := &p.Items[i], &p.Items[j]
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Penalty, b.Penalty), cmp.Compare(b.StartTime, a.StartTime))
}

// branch tries the ways to complete the selection with
// candidates[from:]. It reports false when it ran out of steps.
func (s *Solver) branch(from int) bool {
	tried := -1
	for index := from; index < len(s.candidates); index++ {
		i := s.candidates[index]
		if !s.selection.reducesDemand(i) || tried >= 0 && s.dominates(tried, i) {
			continue
		}
		bound, possible := s.computeBound(index)
		if !possible || bound.Compare(s.best.Cost) > 0 {
			return true
		}
		if s.best.Found && bound == s.best.Cost {
			s.tieSteps--
			if s.tieSteps < 0 || !s.winsTie() {
				return true
			}
		}
		if s.steps <= 0 {
			return false
		}
		s.steps--
		tried = i

		finished := true
		s.selection.add(i)
		switch {
		case s.selection.hardExcess > 0:
		case s.selection.isFeasible():
			s.updateIncumbent()
		default:
			finished = s.branch(index + 1)
		}
		s.selection.remove(i)
		if !finished {
			return false
		}
	}
	return true
}

// dominates reports whether item a does all that item b does, at no more cost.
// Once the solutions with a are exhausted, those with b need no search.
func (s *Solver) dominates(a, b int) bool {
	p := s.problem
	x, y := &p.Items[a], &p.Items[b]
	if x.Gang != y.Gang || x.Cost > y.Cost {
		return false
	}
	// Within a gang, a lower Cost may save nothing.
	if (x.Cost == y.Cost || x.Gang > 0) && (x.Pods != y.Pods || x.Priority > y.Priority || x.Priority == y.Priority && x.Penalty > y.Penalty) {
		return false
	}
	if len(x.Quotas) > 0 && !slices.Equal(x.Quotas, y.Quotas) {
		return false
	}
	for d, demand := range s.selection.demand {
		if p.sizes(a)[d] < min(p.sizes(b)[d], demand) {
			return false
		}
	}
	return true
}

// updateIncumbent stores the selection if it is the best solution so far.
func (s *Solver) updateIncumbent() {
	cost := s.selection.computeCost()
	order := cost.Compare(s.best.Cost)
	if order > 0 || order == 0 && s.best.Found && !s.winsTie() {
		return
	}
	s.best.Found, s.best.Cost = true, cost
	s.best.Items = append(s.best.Items[:0], s.selection.items...)
	s.bestDepletedCount, s.bestPenalty = s.selection.depletedCount, s.selection.penalty
}

// winsTie reports whether the selection depletes fewer pools than the best solution, or else has a lower penalty.
func (s *Solver) winsTie() bool {
	return cmp.Or(s.selection.depletedCount-s.bestDepletedCount, cmp.Compare(s.selection.penalty, s.bestPenalty)) < 0
}
