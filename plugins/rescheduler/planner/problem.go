package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// nodeProblem is the selection of victims for one node, and its translation to a solver.Problem.
type nodeProblem struct {
	node        *nodeindex.Node
	limit       Cost
	roles       map[*nodeindex.Pod]role
	numeric     solver.Problem
	groups      [][]*nodeindex.Pod // the pods of each item
	pdbs        []*pdb.Budget      // of the first quotas
	gangs       []*nodeindex.Gang
	controllers []types.UID // of the pools
	// gangSums holds the cost of each gang's items.
	gangSums       []int64
	dims           []int // the node's dimension for each of the first demands
	terminating    []*nodeindex.Pod
	excluded       []exclusion
	nominatedCount int
	hasRetentions  bool
}

// role is victimFilter's result for a pod, and its item if that is reason.None.
type role struct {
	reason reason.Reason
	item   int
}

// exclusion is a pod of lower priority that may not be a victim.
type exclusion struct {
	pod    *nodeindex.Pod
	reason reason.Reason
}

func (p *nodeProblem) reset(n *nodeindex.Node, limit Cost) {
	p.node, p.limit = n, limit
	// Clearing a map takes time in proportion to its capacity, so a large one is dropped.
	if p.roles == nil || len(p.roles) > 512 {
		p.roles = map[*nodeindex.Pod]role{}
	}
	clear(p.roles)
	p.numeric.Reset()
	p.numeric.MinItemCost, p.controllers, p.gangSums = policy.TerminatingCost, p.controllers[:0], p.gangSums[:0]
	p.groups, p.pdbs, p.gangs, p.dims = p.groups[:0], p.pdbs[:0], p.gangs[:0], p.dims[:0]
	p.terminating, p.excluded = p.terminating[:0], p.excluded[:0]
}

// findItem returns the index of the item that contains pod, or -1.
func (p *nodeProblem) findItem(pod *nodeindex.Pod) int {
	if role, added := p.roles[pod]; added && role.reason == reason.None {
		return role.item
	}
	return -1
}

// markPod records a result of victimFilter. A potential victim belongs to the next item.
func (p *nodeProblem) markPod(pod *nodeindex.Pod, result reason.Reason) {
	p.roles[pod] = role{result, len(p.groups)}
	if result == constraint.Terminating {
		p.terminating = append(p.terminating, pod)
	} else if result != reason.None {
		p.excluded = append(p.excluded, exclusion{pod, result})
	}
}

// addItem adds pods that are evicted together.
func (p *nodeProblem) addItem(view *nodeindex.View, group []*nodeindex.Pod, canViolatePDBs bool) {
	numeric := &p.numeric
	item := solver.Item{Priority: group[0].Priority, Pods: len(group), StartTime: view.LoadAttributes(group[0]).StartTime}
	if next := len(numeric.Items); next < cap(numeric.Items) {
		item.Quotas = numeric.Items[:next+1][next].Quotas[:0]
	}
	for _, pod := range group {
		p.markPod(pod, reason.None)
		item.Priority = max(item.Priority, pod.Priority)
		item.Cost += view.GetCost(pod)
		item.Penalty += computePenalty(view, pod)
		for _, budget := range view.MatchingPDBs(pod) {
			if !budget.ConsumesDisruption(view.LoadAttributes(pod).Health) {
				continue
			}
			quota := slices.Index(p.pdbs, budget)
			if quota < 0 {
				quota, p.pdbs = len(p.pdbs), append(p.pdbs, budget)
				numeric.Quotas = append(numeric.Quotas, solver.Quota{Capacity: budget.DisruptionsAllowed(), Soft: canViolatePDBs})
			}
			item.Quotas = append(item.Quotas, quota)
		}
	}
	item.Gang, item.Pool = p.joinGang(view, group[0], item.Cost), p.joinPool(view, group[0])
	numeric.Items, p.groups = append(numeric.Items, item), append(p.groups, group)
}

// joinGang returns the solver.Item's Gang.
func (p *nodeProblem) joinGang(view *nodeindex.View, pod *nodeindex.Pod, cost int64) int {
	gang := view.FindGang(pod)
	if gang == nil {
		return 0
	}
	g := slices.Index(p.gangs, gang)
	if g < 0 {
		g, p.gangs, p.gangSums = len(p.gangs), append(p.gangs, gang), append(p.gangSums, 0)
		p.numeric.Gangs = append(p.numeric.Gangs, solver.Gang{Cost: view.GetGangCost(gang), SpareCount: gang.SpareCount})
	}
	// The gang follows the informer, which may lack a member that the snapshot has.
	p.gangSums[g] += cost
	p.numeric.Gangs[g].Cost = max(p.numeric.Gangs[g].Cost, p.gangSums[g])
	return g + 1
}

// joinPool returns the solver.Item's Pool, which is its controller's Ready replicas if one node can have them all.
func (p *nodeProblem) joinPool(view *nodeindex.View, pod *nodeindex.Pod) int {
	readyCount := view.CountReadyReplicas(pod)
	if readyCount == 0 || readyCount > len(pod.Node.Pods) {
		return 0
	}
	controller := view.LoadAttributes(pod).ReadyController
	pool := slices.Index(p.controllers, controller)
	if pool < 0 {
		pool, p.controllers, p.numeric.Pools = len(p.controllers), append(p.controllers, controller), append(p.numeric.Pools, readyCount)
	}
	return pool + 1
}

// sumSizes returns what removing pods frees on the problem's node.
func (p *nodeProblem) sumSizes(pods []*nodeindex.Pod, dim int) (sum int64) {
	for _, pod := range pods {
		if pod.Node == p.node {
			sum += pod.Size(dim)
		}
	}
	return sum
}

// setSizes fills in the sizes of all items, with one further dimension for each cover.
func (p *nodeProblem) setSizes(covers []constraint.Cover) {
	numeric := &p.numeric
	for _, group := range p.groups {
		for _, dim := range p.dims {
			numeric.Sizes = append(numeric.Sizes, p.sumSizes(group, dim))
		}
		for range covers {
			numeric.Sizes = append(numeric.Sizes, 0)
		}
	}
	dimCount := len(p.dims) + len(covers)
	for _, cover := range covers {
		for _, pod := range cover.Pods {
			if item := p.findItem(pod); item >= 0 {
				numeric.Sizes[item*dimCount+len(numeric.Demand)]++
			}
		}
		numeric.Demand = append(numeric.Demand, int64(cover.Count))
	}
}

// addRetentionQuotas forbids evicting all pods of a retention set.
func (p *nodeProblem) addRetentionQuotas(retentions [][]*nodeindex.Pod) {
	numeric := &p.numeric
	p.hasRetentions = len(retentions) > 0
	for _, pods := range retentions {
		for _, pod := range pods {
			if item := p.findItem(pod); item >= 0 {
				numeric.Items[item].Quotas = append(numeric.Items[item].Quotas, len(numeric.Quotas))
			}
		}
		numeric.Quotas = append(numeric.Quotas, solver.Quota{Capacity: len(pods) - 1})
	}
}

// listRemovable returns the potential victims, and then the excluded pods.
func (p *nodeProblem) listRemovable() []*nodeindex.Pod {
	pods := slices.Grow(slices.Concat(p.groups...), len(p.excluded))
	for _, e := range p.excluded {
		pods = append(pods, e.pod)
	}
	return pods
}

func (p *nodeProblem) newCandidate(items []int, cost Cost) *candidate {
	c := &candidate{node: p.node, cost: cost, terminating: slices.Clone(p.terminating), victims: make([]*nodeindex.Pod, 0, len(items))}
	c.tieBreakKey.nominatedCount = p.nominatedCount
	for _, item := range items {
		c.victims = append(c.victims, p.groups[item]...)
	}
	return c
}
