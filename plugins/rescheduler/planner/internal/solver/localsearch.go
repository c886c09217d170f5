package solver

import (
	"cmp"
	"slices"
)

// ImproveBySwaps swaps the items of a solution, one for one and at the same cost, to deplete
// fewer pools, and then for a lower Penalty, a later StartTime or a lower index. Solve does not optimize these preferences.
func (s *Solver) ImproveBySwaps(p *Problem, items []int) {
	selected := &s.selection
	selected.reset(p)
	for _, i := range items {
		selected.add(i)
	}
	cost := selected.cost
	for at := range items {
		for j := range p.Items {
			i := items[at]
			a, b := &p.Items[i], &p.Items[j]
			if a.Forced || a.Priority != b.Priority || a.Cost != b.Cost && a.Gang+b.Gang == 0 {
				continue
			}
			preference, depleted := cmp.Or(p.comparePreference(j, i), j-i), selected.depletedCount
			if preference >= 0 && depleted == 0 || slices.Contains(items, j) {
				continue
			}
			selected.remove(i)
			selected.add(j)
			if selected.isFeasible() && selected.hardExcess == 0 && selected.cost == cost && cmp.Or(selected.depletedCount-depleted, preference) < 0 {
				items[at] = j
			} else {
				selected.remove(j)
				selected.add(i)
			}
		}
	}
}
