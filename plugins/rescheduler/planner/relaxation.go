package planner

import (
	"cmp"
	"math"
	"slices"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

const (
	// relaxedDims is how many resources a relaxation considers. Omitting others only lowers its bound.
	relaxedDims = 4
	// maxRelaxationSteps is about the work of building the node's real problem.
	maxRelaxationSteps = 400
)

type amounts [relaxedDims]float64

// relaxation asks whether any set of a node's pods frees enough within a limit on disruption, with no
// rule, PDB or filter. Costs rarely tie, so proving a plan needs that answer for hundreds of nodes.
type relaxation struct {
	dimCount int
	dims     [relaxedDims]int
	shortage amounts
	// prices is the least cost of freeing one unit, beside overhead for each victim.
	prices   amounts
	overhead float64
	pods     []nodeindex.BoundedPod
	items    []relaxedItem

	limit          float64
	remainingSteps int
	ties           bool
}

type relaxedItem struct {
	cost, utility float64
	sizes         amounts
	// These are the extremes of this item and all later ones.
	minCost                float64
	maxSizes, minUnitCosts amounts
}

// compareToLimit returns 1 if every plan that evicts minCount or more of n.Pods[:end] costs more than limit, 0 if none costs less, and otherwise -1.
func (r *relaxation) compareToLimit(in *input, n *nodeindex.Node, end, minCount int, limit int64) int {
	scale := in.view.LoadCostScale(n, end)
	r.overhead = scale * policy.MinLiveCost
	r.dimCount, r.shortage = 0, amounts{}
	for i, request := range in.requests {
		if dim := n.FindDim(request.ID); dim >= 0 && request.Amount > n.Free[dim] && r.dimCount < relaxedDims {
			r.dims[r.dimCount], r.shortage[r.dimCount], r.prices[r.dimCount] = dim, float64(request.Amount-n.Free[dim]), scale*in.prices[i]
			r.dimCount++
		}
	}
	r.pods = in.view.AppendBoundedPods(r.pods[:0], n, end, limit)
	r.limit, r.remainingSteps, r.ties = float64(limit), maxRelaxationSteps, false
	switch {
	case !r.loadItems(n, minCount):
		return 1
	case r.mayImprove(0, 0, &r.shortage):
		return -1
	case r.ties:
		return 0
	}
	return 1
}

// loadItems omits the pods that exceed their least cost by more than the limit allows, and then those
// that are too small to be among its few victims. The built-in min and max are slow for floats.
func (r *relaxation) loadItems(n *nodeindex.Node, minCount int) (feasible bool) {
	budget := r.limit + 0.5
	for d := range r.dimCount {
		budget -= r.prices[d] * r.shortage[d]
	}
	maxExcess := budget - float64(minCount-1)*r.overhead
	var total, largest amounts
	minCost := math.Inf(1)
	r.items = r.items[:0]
	for _, pod := range r.pods {
		var sizes amounts
		excess := pod.Cost
		for d := range r.dimCount {
			sizes[d] = float64(n.Size(pod.Row, r.dims[d]))
			if sizes[d] > r.shortage[d] {
				sizes[d] = r.shortage[d]
			}
			excess -= r.prices[d] * sizes[d]
		}
		if excess > maxExcess {
			continue
		}
		r.items, minCost = append(r.items, relaxedItem{cost: pod.Cost, sizes: sizes}), min(minCost, pod.Cost)
		for d := range r.dimCount {
			total[d] += sizes[d]
			if sizes[d] > largest[d] {
				largest[d] = sizes[d]
			}
		}
	}
	otherCount := math.Floor(min(budget/r.overhead, (r.limit+0.5)/minCost)) - 1
	for d := range r.dimCount {
		if total[d] < r.shortage[d] || (otherCount+1)*largest[d] < r.shortage[d] {
			return false
		}
	}
	kept := r.items[:0]
items:
	for i := range r.items {
		item := &r.items[i]
		for d := range r.dimCount {
			if item.sizes[d]+otherCount*largest[d] < r.shortage[d] {
				continue items
			}
			item.utility += item.sizes[d] / r.shortage[d]
		}
		kept = append(kept, *item)
	}
	r.items = kept
	slices.SortFunc(r.items, func(a, b relaxedItem) int {
		return cmp.Or(cmp.Compare(b.utility, a.utility), cmp.Compare(a.cost, b.cost))
	})
	inf := math.Inf(1)
	later := &relaxedItem{minCost: inf, minUnitCosts: amounts{inf, inf, inf, inf}}
	for i := len(r.items) - 1; i >= 0; i-- {
		item := &r.items[i]
		item.minCost = min(later.minCost, item.cost)
		for d := range r.dimCount {
			item.maxSizes[d], item.minUnitCosts[d] = max(later.maxSizes[d], item.sizes[d]), min(later.minUnitCosts[d], item.cost/item.sizes[d])
		}
		later = item
	}
	return true
}

// mayImprove reports whether items[from:] meet shortage for less than the limit, or the steps ran out.
// Real costs are integers, so half a unit absorbs all rounding.
func (r *relaxation) mayImprove(from int, spent float64, shortage *amounts) bool {
	var tried *relaxedItem
	for i := from; i < len(r.items); i++ {
		item := &r.items[i]
		var count, price, bound float64
		var remaining amounts
		isMet, isDominated := true, tried != nil && tried.cost <= item.cost
		for d := range r.dimCount {
			if shortage[d] > 0 {
				count, price = max(count, math.Ceil(shortage[d]/item.maxSizes[d])), price+r.prices[d]*shortage[d]
				bound, remaining[d] = max(bound, item.minUnitCosts[d]*shortage[d]), shortage[d]-item.sizes[d]
				isMet, isDominated = isMet && remaining[d] <= 0, isDominated && tried.sizes[d] >= min(item.sizes[d], shortage[d])
			}
		}
		bound = spent + max(bound, count*item.minCost, count*r.overhead+price)
		if bound > r.limit+0.5 || r.ties && bound > r.limit-0.5 {
			return false
		}
		total := spent + item.cost
		if isDominated || total > r.limit+0.5 {
			continue
		}
		tried = item
		r.remainingSteps--
		r.ties = r.ties || isMet
		if r.remainingSteps < 0 || isMet && total < r.limit-0.5 || !isMet && r.mayImprove(i+1, total, &remaining) {
			return true
		}
	}
	return false
}
