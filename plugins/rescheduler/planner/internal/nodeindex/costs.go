package nodeindex

import (
	"cmp"
	"math"
	"slices"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// costMargin keeps a bound valid when it is rounded to a float32.
const costMargin = 1 - 1e-6

// costBounds holds lower bounds on the costs of a prefix of a node's pods. Costs only grow
// with time, so old bounds stay valid. They are loaded only for nodes that a search reaches.
type costBounds struct {
	byRow []int64
	// groups is parallel to byRow, or nil if no pod was in a group that can break.
	groups []*workload.Group
	time   int64
	grows  bool
	// scale is the least ratio of a live pod's bound to policy.PodCost.Floor.
	scale float64
}

// GetCost returns the cost of evicting p alone.
func (v *View) GetCost(p *Pod) int64 { return v.LoadAttributes(p).Cost.Evaluate(v.now) }

// Now returns the Unix time of the decision.
func (v *View) Now() int64 { return v.now }

// Model returns the model that prices pods.
func (v *View) Model() *policy.CostModel { return v.index.model }

// RefreshCostBounds brings the bounds of n.Pods[:end] up to date, and reports whether any may have risen.
func (v *View) RefreshCostBounds(n *Node, end int) (changed bool) {
	for _, group := range n.costs.groups {
		if g := v.loadGang(group); g != nil && g.boundTime != v.now {
			old := g.bound
			g.updateBound(v.now)
			changed = changed || g.bound != old
		}
	}
	if n.costs.grows && n.costs.time != v.now {
		v.loadCostBounds(n, max(end, len(n.costs.byRow)))
		return true
	}
	return changed
}

func (v *View) loadCostBounds(n *Node, end int) {
	x := v.index
	n.costs = costBounds{byRow: slices.Grow(n.costs.byRow[:0], end), time: v.now, scale: math.MaxFloat32}
	for row := range end {
		cost := x.model.Price(n.Pods[row].Object, n.Pods[row].Info.CalculateResource().Resource)
		n.costs.byRow, n.costs.grows = append(n.costs.byRow, cost.Bound(v.now)), n.costs.grows || cost.Grows()
		if row >= n.TerminatingCount {
			n.costs.scale = min(n.costs.scale, float64(n.costs.byRow[row])/float64(cost.Floor()))
		}
	}
	if x.workloads.HasBreakableGroups() {
		for row := n.TerminatingCount; row < end; row++ {
			pod := n.Pods[row].Object
			keys := x.workloads.GetGroupKeys(pod)
			key := cmp.Or(keys.Named, keys.Job)
			if key == (workload.GroupKey{}) || key.IsNative() && !v.groups.IsDisruptionModeAll(pod) {
				continue
			}
			if n.costs.groups == nil {
				n.costs.groups = make([]*workload.Group, end)
			}
			n.costs.groups[row] = x.workloads.FindGroup(key)
		}
	}
	if v.table != nil {
		v.table.setRow(n.rowIndex, n)
	}
}

// BoundedPod is a live pod's row, and a lower bound on its share of the cost of any plan that evicts it.
type BoundedPod struct {
	Row  int
	Cost float64
}

// LoadCostScale returns a factor by which every live pod of n.Pods[:end] costs more than its policy.PodCost.Floor.
func (v *View) LoadCostScale(n *Node, end int) float64 {
	if len(n.costs.byRow) < end {
		v.loadCostBounds(n, end)
	}
	return n.costs.scale * costMargin
}

// AppendBoundedPods appends the live pods of n.Pods[:end] that a plan of at most limit can evict. It follows LoadCostScale.
func (v *View) AppendBoundedPods(pods []BoundedPod, n *Node, end int, limit int64) []BoundedPod {
	costs, groups := n.costs.byRow[:end], n.costs.groups
	for row := n.TerminatingCount; row < end; row++ {
		if costs[row] > limit {
			continue
		}
		share := float64(costs[row])
		if groups != nil {
			if g := v.loadGang(groups[row]); g != nil && g.SpareCount == 0 {
				if g.bound > limit {
					continue
				}
				// The gang's cost is divided among its members on this node.
				var local int64
				for other, cost := range costs {
					if groups[other] == groups[row] {
						local += cost
					}
				}
				share *= max(1, float64(g.bound)/float64(local))
			}
		}
		pods = append(pods, BoundedPod{row, share})
	}
	return pods
}
