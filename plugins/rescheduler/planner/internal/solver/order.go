package solver

import (
	"cmp"
	"math"
	"slices"
)

// order is a way to sort the candidates for one dimension.
type order int

const (
	bySize order = iota
	// byUnitCost and byUnitSurcharge ascend by Cost for each unit of size, the latter after subtracting MinItemCost.
	byUnitCost
	byUnitSurcharge
	orderCount
)

// getOrder returns indexes into candidates.
func (s *Solver) getOrder(d int, o order) []int {
	start := (d*int(orderCount) + int(o)) * len(s.candidates)
	return s.orders[start : start+len(s.candidates)]
}

// sortCandidates puts those first that meet the most demand for their cost, and builds the orders of the bounds.
func (s *Solver) sortCandidates() {
	p := s.problem
	s.keys = resizeAndClear(s.keys, len(p.Items))
	for _, i := range s.candidates {
		for d, demand := range s.selection.demand {
			if demand > 0 {
				s.keys[i] += float64(min(p.sizes(i)[d], demand)) / float64(demand)
			}
		}
		s.keys[i] /= float64(1 + s.selection.computeAddedCost(i))
	}
	slices.SortFunc(s.candidates, func(i, j int) int {
		if s.keys[i] != s.keys[j] {
			return cmp.Compare(s.keys[j], s.keys[i])
		}
		return cmp.Or(p.comparePreference(i, j), i-j)
	})

	s.byCost = resizeAndClear(s.byCost, len(s.candidates))
	s.sortIndexes(s.byCost, func(i int) float64 { return float64(p.Items[i].Cost) })
	s.orders = resizeAndClear(s.orders, len(p.Demand)*int(orderCount)*len(s.candidates))
	for d, demand := range s.selection.demand {
		if demand <= 0 {
			continue
		}
		sortByUnit := func(o order, discount int64) {
			s.sortIndexes(s.getOrder(d, o), func(i int) float64 {
				if size := p.sizes(i)[d]; size > 0 {
					return float64(p.Items[i].Cost-discount) / float64(size)
				}
				return math.MaxFloat64
			})
		}
		s.sortIndexes(s.getOrder(d, bySize), func(i int) float64 { return -float64(p.sizes(i)[d]) })
		sortByUnit(byUnitCost, 0)
		sortByUnit(byUnitSurcharge, p.MinItemCost)
	}
}

// sortIndexes fills indexes with those of the candidates, by ascending key of their items.
func (s *Solver) sortIndexes(indexes []int, computeKey func(item int) float64) {
	for index, i := range s.candidates {
		indexes[index], s.keys[index] = index, computeKey(i)
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(s.keys[a], s.keys[b]) })
}
