package planner

import (
	"math"
	"slices"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// Lower bounds consider resources only, and no plan on a node costs less than its bound.

// columnRequest is a request with the column of its resource.
type columnRequest struct {
	column        *nodeindex.Column
	amount, price float64
	required      bool
}

// coarseBound is a lower bound on a plan. If victimCount is zero, the node may need no victim.
type coarseBound struct {
	priority    int32
	victimCount int
	disruption  int64
}

// computeCoarseBound reads only row i of the table.
func computeCoarseBound(in *input, row *nodeindex.Row, i int, requests []columnRequest) (_ coarseBound, feasible bool) {
	if row.AssumedEpoch == in.view.Epoch {
		return coarseBound{priority: math.MinInt32}, true
	}
	level := -1
	for j := range requests {
		r := &requests[j]
		switch shortage := r.amount - float64(r.column.Free[i]); {
		case shortage > 0:
			for level = max(level, 0); ; level++ {
				if level == nodeindex.LevelCount || row.Priorities[level] >= in.priority {
					return coarseBound{}, false
				}
				if float64(r.column.Levels[level][i].Total) >= shortage {
					break
				}
			}
		case r.required && math.IsNaN(shortage):
			return coarseBound{}, false
		}
	}
	if level < 0 {
		return coarseBound{priority: math.MinInt32}, true
	}
	// The built-in min and max are slow for floats, because they handle NaN.
	victimCount, price, scale, disruption := int64(1), 0.0, float32(1), int64(0)
	for j := range requests {
		r := &requests[j]
		shortage := r.amount - float64(r.column.Free[i])
		if !(shortage > 0) { //nolint:staticcheck // It may be NaN.
			continue
		}
		pods, count := &r.column.Levels[level][i], int64(1)
		if rest := shortage - float64(pods.Largest); rest > 0 {
			count += int64(math.Ceil(rest / float64(max(pods.SecondLargest, 1))))
		}
		byUnit := shortage * float64(pods.BestUnitCost)
		if rest := shortage - float64(pods.BestSize); rest > 0 {
			byUnit += rest * float64(pods.NextUnitCost-pods.BestUnitCost)
		}
		if byUnit > maxKeyDisruption {
			byUnit = maxKeyDisruption
		}
		if pods.CostScale > scale {
			scale = pods.CostScale
		}
		count = min(count, maxKeyVictimCount)
		victimCount, price, disruption = max(victimCount, count), price+shortage*r.price, max(disruption, count*int64(pods.MinCost), int64(byUnit))
	}
	price = (price + float64(victimCount*policy.MinLiveCost)) * float64(scale)
	if price > maxKeyDisruption {
		price = maxKeyDisruption
	}
	return coarseBound{row.Priorities[level], int(victimCount), max(disruption, int64(price))}, true
}

// toCost returns the cost of one victim of the bound's priority and the others of the lowest.
func (b coarseBound) toCost(lowestPriority int32) Cost {
	if b.victimCount == 0 {
		return solver.ZeroCost
	}
	return Cost{Priority: int64(b.priority), Disruption: b.disruption, Weight: solver.Weight(b.priority) + int64(b.victimCount-1)*solver.Weight(lowestPriority)}
}

// computeBound improves on known from the node's summary. Its disruption is tight only as far as the comparison with limit needs.
func computeBound(in *input, n *nodeindex.Node, known coarseBound, limit Cost) (_ coarseBound, feasible bool) {
	bound := coarseBound{priority: math.MinInt32}
	if in.view.HasAssumedVictims(n) {
		return bound, true
	}
	// Most nodes end here, so this precedes the loops that read all their pods.
	order := -1
	if known.victimCount > 0 && limit.Violations == 0 && limit.Priority == int64(known.priority) {
		end, relaxed := n.CountUpTo(known.priority), &in.buffers.relaxation
		order = relaxed.compareToLimit(in, n, end, known.victimCount, limit.Disruption)
		if order <= 0 && in.view.RefreshCostBounds(n, end) {
			order = relaxed.compareToLimit(in, n, end, known.victimCount, limit.Disruption)
		}
		if order > 0 {
			return coarseBound{known.priority, known.victimCount, limit.Disruption + 1}, true
		}
	}
	end := 0
	for _, r := range in.requests {
		if dim := n.FindDim(r.ID); dim >= 0 && r.Amount > n.Free[dim] {
			row := n.TerminatingCount
			for shortage := r.Amount - n.Free[dim]; shortage > 0; row++ {
				if row == len(n.Pods) {
					return bound, false
				}
				shortage -= n.Size(row, dim)
			}
			end = max(end, row)
		}
	}
	if end == 0 {
		return bound, true
	}
	bound.priority, bound.victimCount = n.Pods[end-1].Priority, 1
	if bound.priority >= in.priority {
		return bound, false
	}
	end = n.CountUpTo(bound.priority)
	if order == 0 && bound.priority == known.priority {
		bound.disruption = limit.Disruption
	}
	for _, r := range in.requests {
		if dim := n.FindDim(r.ID); dim >= 0 && r.Amount > n.Free[dim] {
			bound.victimCount = max(bound.victimCount, countMinVictims(n, end, dim, r.Amount-n.Free[dim]))
		}
	}
	bound.disruption = max(bound.disruption, int64(bound.victimCount)*policy.MinLiveCost)
	return bound, true
}

// countMinVictims returns how many live pods of n.Pods[:end] are needed to free shortage.
func countMinVictims(n *nodeindex.Node, end, dim int, shortage int64) (count int) {
	sizes := make([]int64, 0, nodeindex.TypicalMaxPods)
	for row := n.TerminatingCount; row < end; row++ {
		sizes = append(sizes, n.Size(row, dim))
	}
	if slices.Max(sizes) >= shortage {
		return 1
	}
	slices.Sort(sizes)
	for ; shortage > 0; count++ {
		shortage -= sizes[len(sizes)-1-count]
	}
	return count
}

// isBlockedByPDBs reports whether exhausted PDBs alone leave too little to evict in n.Pods[:end].
func isBlockedByPDBs(in *input, n *nodeindex.Node, end int) bool {
	usages := in.view.ListPDBUsages(n)
	for _, r := range in.requests {
		dim := n.FindDim(r.ID)
		if dim < 0 || r.Amount <= n.Free[dim] {
			continue
		}
		surplus := n.Free[dim] - r.Amount
		for row := n.TerminatingCount; row < end; row++ {
			surplus += n.Size(row, dim)
		}
		if surplus < 0 {
			return false
		}
		lastRow := int32(-1)
		for _, u := range usages {
			if int(u.Row) < end && u.Row != lastRow && u.IsBlocking() {
				surplus, lastRow = surplus-n.Size(int(u.Row), dim), u.Row
			}
		}
		if surplus < 0 {
			return true
		}
	}
	return false
}
