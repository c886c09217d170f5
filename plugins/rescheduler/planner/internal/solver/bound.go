package solver

import "math"

// computeBound returns a lower bound on the solutions that complete the selection
// with candidates[from:]. It reports false when there is none.
func (s *Solver) computeBound(from int) (Cost, bool) {
	bound := s.selection.cost
	bound.Priority = s.level

	itemCount, violations := 0, 0
	for d, demand := range s.selection.demand {
		if demand <= 0 {
			continue
		}
		n, possible := s.countMinItems(from, d, false)
		if !possible {
			return bound, false
		}
		if len(s.problem.Quotas) > 0 {
			within, beyond, possible := s.countMinItemsWithinQuotas(from, d)
			if !possible {
				return bound, false
			}
			violations = max(violations, beyond)
			// Taking more items to keep the quotas pays only where no violation can be afforded.
			if beyond == 0 && s.best.Cost.Violations <= bound.Violations {
				n = within
			}
		}
		itemCount = max(itemCount, n)
	}
	bound.Violations += violations
	bound.Disruption += s.boundDisruption(from, itemCount)
	bound.Weight += int64(itemCount) * Weight(int32(s.levels[0]))
	return bound, true
}

// countMinItems counts the largest items that meet the demand of one dimension. With
// onlyPaid, the items of broken gangs count towards the demand and not towards the number.
func (s *Solver) countMinItems(from, d int, onlyPaid bool) (int, bool) {
	demand, n := s.selection.demand[d], 0
	if onlyPaid {
		demand -= s.sumFreeSizes(from, d)
	}
	for _, index := range s.getOrder(d, bySize) {
		if demand <= 0 {
			break
		}
		if i := s.candidates[index]; index >= from && (!onlyPaid || !s.selection.isFree(i)) {
			demand -= s.problem.sizes(i)[d]
			n++
		}
	}
	return n, demand <= 0
}

func (s *Solver) sumFreeSizes(from, d int) (sum int64) {
	if s.selection.brokenCount > 0 {
		for _, i := range s.candidates[from:] {
			if s.selection.isFree(i) {
				sum += s.problem.sizes(i)[d]
			}
		}
	}
	return sum
}

// countMinItemsWithinQuotas is countMinItems for items that keep their first quota, which
// makes taking the largest exact. If those do not suffice, beyond counts the
// further items that must exceed a soft quota.
func (s *Solver) countMinItemsWithinQuotas(from, d int) (within, beyond int, possible bool) {
	p, demand := s.problem, s.selection.demand[d]
	for _, exceeding := range [...]bool{false, true} {
		s.used = resizeAndClear(s.used, len(p.Quotas))
		for _, index := range s.getOrder(d, bySize) {
			if index < from {
				continue
			}
			i := s.candidates[index]
			exceeds, soft := false, false
			if quotas := p.Items[i].Quotas; len(quotas) > 0 {
				q := quotas[0]
				s.used[q]++
				exceeds, soft = s.used[q] > s.selection.capacity[q], p.Quotas[q].Soft
			}
			switch {
			case exceeds != exceeding, exceeds && !soft:
				continue
			case exceeds:
				beyond++
			default:
				within++
			}
			demand -= p.sizes(i)[d]
			if demand <= 0 {
				return within, beyond, true
			}
		}
	}
	return 0, 0, false
}

// boundDisruption bounds the disruption that at least itemCount more items add. Unless its
// gang is broken, each adds at least its own Cost, since a gang costs no less than its items.
func (s *Solver) boundDisruption(from, itemCount int) (bound int64) {
	p := s.problem
	if s.selection.brokenCount > 0 {
		itemCount = 0
		for d := range s.selection.demand {
			n, _ := s.countMinItems(from, d, true)
			itemCount = max(itemCount, n)
		}
	}
	if itemCount == 0 {
		return 0
	}
	remaining := itemCount
	for _, index := range s.byCost {
		if i := s.candidates[index]; remaining > 0 && index >= from && !s.selection.isFree(i) {
			bound += p.Items[i].Cost
			remaining--
		}
	}
	for d, demand := range s.selection.demand {
		if demand > 0 {
			demand -= s.sumFreeSizes(from, d)
			bound = max(bound, s.fillFractionally(from, d, demand, byUnitCost, 0),
				int64(itemCount)*p.MinItemCost+s.fillFractionally(from, d, demand, byUnitSurcharge, p.MinItemCost))
		}
	}
	if len(p.Gangs) == 0 {
		return bound
	}
	cheapest := int64(math.MaxInt64)
	for _, i := range s.candidates[from:] {
		if !s.selection.isFree(i) {
			cheapest = min(cheapest, s.selection.computeAddedCost(i))
		}
	}
	return max(bound, cheapest)
}

// fillFractionally returns the least sum of Cost less discount that meets demand, if part of an item may be taken.
func (s *Solver) fillFractionally(from, d int, demand int64, o order, discount int64) (sum int64) {
	for _, index := range s.getOrder(d, o) {
		i := s.candidates[index]
		if index < from || s.selection.isFree(i) {
			continue
		}
		size, cost := s.problem.sizes(i)[d], s.problem.Items[i].Cost-discount
		if size >= demand {
			// The margin covers the rounding of the order's keys.
			return sum + int64(float64(cost)*float64(max(demand, 0))/float64(max(size, 1))*(1-1e-9))
		}
		sum, demand = sum+cost, demand-size
	}
	return sum
}
