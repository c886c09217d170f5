package solver

import "slices"

// selection is a set of items with its running totals. It does not maintain
// cost.Priority, since remove cannot undo a maximum.
type selection struct {
	problem       *Problem
	items         []int
	demand        []int64
	capacity      []int // remaining in each quota
	gangs         []gangShare
	brokenCount   int   // of gangs
	poolCounts    []int // taken from each pool
	depletedCount int   // of pools
	hardExcess    int   // units beyond hard quotas
	cost          Cost
	penalty       int64
}

// gangShare is what a selection has taken from one gang.
type gangShare struct {
	count int
	cost  int64
}

func (s *selection) reset(p *Problem) {
	*s = selection{
		problem:    p,
		items:      s.items[:0],
		demand:     append(s.demand[:0], p.Demand...),
		capacity:   s.capacity[:0],
		gangs:      resizeAndClear(s.gangs, len(p.Gangs)),
		poolCounts: resizeAndClear(s.poolCounts, len(p.Pools)),
		cost:       ZeroCost,
	}
	for _, q := range p.Quotas {
		s.capacity = append(s.capacity, q.Capacity)
	}
}

func (s *selection) add(i int) {
	s.items = append(s.items, i)
	s.updateTotals(i, 1)
}

func (s *selection) remove(i int) {
	at := slices.Index(s.items, i)
	s.items = slices.Delete(s.items, at, at+1)
	s.updateTotals(i, -1)
}

func (s *selection) updateTotals(i, sign int) {
	item := &s.problem.Items[i]
	for d, size := range s.problem.sizes(i) {
		s.demand[d] -= int64(sign) * size
	}
	for _, q := range item.Quotas {
		before := max(0, -s.capacity[q])
		s.capacity[q] -= sign
		excess := max(0, -s.capacity[q]) - before
		if s.problem.Quotas[q].Soft {
			s.cost.Violations += excess
		} else {
			s.hardExcess += excess
		}
	}
	if g := item.Gang - 1; g < 0 {
		s.cost.Disruption += int64(sign) * item.Cost
	} else {
		s.countGang(g, -1)
		s.gangs[g].count += sign
		s.gangs[g].cost += int64(sign) * item.Cost
		s.countGang(g, 1)
	}
	if pool := item.Pool - 1; pool >= 0 {
		before := s.poolCounts[pool]
		s.poolCounts[pool] += sign
		if max(before, before+sign) == s.problem.Pools[pool] {
			s.depletedCount += sign
		}
	}
	s.cost.Weight += int64(sign) * item.weight()
	s.penalty += int64(sign) * item.Penalty
}

// countGang adds a gang's part to the totals, or subtracts it.
func (s *selection) countGang(g, sign int) {
	cost := s.gangs[g].cost
	if gang := s.problem.Gangs[g]; s.gangs[g].count > gang.SpareCount {
		cost = gang.Cost
		s.brokenCount += sign
	}
	s.cost.Disruption += int64(sign) * cost
}

// isFree reports whether an item's gang is broken already.
func (s *selection) isFree(i int) bool {
	if s.brokenCount == 0 {
		return false
	}
	g := s.problem.Items[i].Gang - 1
	return g >= 0 && s.gangs[g].count > s.problem.Gangs[g].SpareCount
}

// computeAddedCost returns the disruption that adding an item would add.
func (s *selection) computeAddedCost(i int) int64 {
	item := &s.problem.Items[i]
	switch g := item.Gang - 1; {
	case g < 0 || s.gangs[g].count < s.problem.Gangs[g].SpareCount:
		return item.Cost
	case s.isFree(i):
		return 0
	default:
		return s.problem.Gangs[g].Cost - s.gangs[g].cost
	}
}

func (s *selection) isFeasible() bool {
	for _, demand := range s.demand {
		if demand > 0 {
			return false
		}
	}
	return true
}

// reducesDemand reports whether the item frees anything that is still needed.
func (s *selection) reducesDemand(i int) bool {
	for d, size := range s.problem.sizes(i) {
		if size > 0 && s.demand[d] > 0 {
			return true
		}
	}
	return false
}

// computeCost returns the cost including Priority.
func (s *selection) computeCost() Cost {
	cost := s.cost
	for _, i := range s.items {
		cost.Priority = max(cost.Priority, int64(s.problem.Items[i].Priority))
	}
	return cost
}

func resizeAndClear[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
