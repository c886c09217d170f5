package planner

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// search is one decision: a best-first search over nodes. It owns the other parts, which newSearch connects.
type search struct {
	in          input
	runner      dryrun.Runner
	constraints constraint.Set
	victims     victimFilter
	nodes       nodeSearch
	ties        tieBreaker
	extenders   extenderClient
	diagnosis   diagnosis
}

// candidate is a node and its victims.
type candidate struct {
	node        *nodeindex.Node
	victims     []*nodeindex.Pod
	terminating []*nodeindex.Pod
	cost        Cost
	tieBreakKey tieBreakKey
	degraded    bool
	// verified is set once all filters have accepted it, and simulated once tieBreaker has simulated its replacements.
	verified, simulated bool
}

// topK holds the candidates that may still be among the best k.
type topK struct {
	k          int
	candidates []*candidate // by cost
	// limit is the cost of the k-th verified candidate.
	limit Cost
	// sampled counts the visited nodes that could at best tie with limit.
	sampled int
}

func (t *topK) add(c *candidate) {
	index := len(t.candidates)
	for index > 0 && t.candidates[index-1].cost.Compare(c.cost) > 0 {
		index--
	}
	t.candidates = slices.Insert(t.candidates, index, c)
	verified := 0
	for i, c := range t.candidates {
		if c.cost.Compare(t.limit) > 0 {
			t.candidates = t.candidates[:i]
			return
		}
		if c.verified {
			verified++
			if verified == t.k && c.cost != t.limit {
				t.limit, t.sampled = c.cost, 0
			}
		}
	}
}

func (s *search) decide(ctx context.Context) (*Decision, error) {
	decision := &Decision{NodeCount: len(s.in.view.Infos)}
	// k grows exponentially, to keep the calls to extenders few.
	for k := 1 + s.in.alternatives; ; k = min(8*k, decision.NodeCount+1) {
		candidates, err := s.findCandidates(ctx, k)
		if err != nil {
			return nil, err
		}
		if len(candidates) == 0 {
			return decision, s.diagnosis.writeTo(decision)
		}
		exhausted, maxCost := len(candidates) < k, candidates[len(candidates)-1].cost
		candidates, err = s.extenders.filterCandidates(ctx, candidates)
		if err := cmp.Or(err, s.runner.Err()); err != nil {
			return nil, err
		}
		// With the victims that an extender added, a node that it has not seen may be better.
		if len(candidates) == 0 || !exhausted && candidates[0].cost.Compare(maxCost) > 0 {
			s.diagnosis = newDiagnosis(&s.in)
			continue
		}
		decision.Plan = s.newPlan(candidates[0])
		decision.Plan.Spared = s.listSpared(candidates[0], decision.Plan.Optimal, s.in.listsAllSpared)
		for _, c := range candidates[1:min(len(candidates), 1+s.in.alternatives)] {
			decision.Alternatives = append(decision.Alternatives, s.newPlan(c))
		}
		return decision, nil
	}
}

// findCandidates returns at least the best k verified candidates, if there are as many, in order.
func (s *search) findCandidates(ctx context.Context, k int) ([]*candidate, error) {
	queue, lowestPriority, err := buildNodeQueue(&s.in)
	if err != nil {
		return nil, err
	}
	best := &topK{k: k, limit: solver.InfiniteCost}
	degradedNodes := s.searchNodes(ctx, queue, lowestPriority, best, false)
	if len(best.candidates) == 0 {
		// A sorted slice is a heap.
		s.searchNodes(ctx, degradedNodes, lowestPriority, best, true)
	}
	if len(best.candidates) > 0 {
		best.candidates = s.ties.sortAndVerify(ctx, best.candidates)
	}
	return best.candidates, s.runner.Err()
}

// searchNodes visits nodes by ascending lower bound until none can improve best.
// Unless allowDegraded is set, it skips the degraded nodes and returns them.
func (s *search) searchNodes(ctx context.Context, queue nodeQueue, lowestPriority int32, best *topK, allowDegraded bool) (deferred nodeQueue) {
	for len(queue) > 0 && s.runner.Err() == nil {
		entry := queue.pop()
		n := entry.node
		if bound := entry.decodeBound(); bound.victimCount > 0 {
			order := bound.toCost(lowestPriority).Compare(best.limit)
			if order > 0 || order == 0 && s.ties.isSampleComplete(best) {
				break
			}
		}
		// With too few candidates the search continues, and selectVictims limits the cost of each node.
		if s.runner.RemainingRuns <= 0 && len(best.candidates) >= best.k {
			s.nodes.suboptimal = true
			break
		}
		if best.limit != solver.InfiniteCost {
			bound, feasible := computeBound(&s.in, n, entry.decodeBound(), best.limit)
			if !feasible {
				continue
			}
			order := bound.toCost(n.GetLowestPriority()).Compare(best.limit)
			if order > 0 || order == 0 && !s.ties.addToSample(best, n) {
				continue
			}
		}
		if s.in.statuses.Get(n.Name).Code() != fwk.Unschedulable {
			continue
		}
		if message, rejected := s.extenders.rejections[n]; rejected {
			s.diagnosis.recordNode(reason.Extender, message)
			continue
		}
		if !n.AcceptsEveryPod {
			result, degraded := policy.CheckNode(klog.FromContext(ctx), s.in.pod, n.Info.Node(), s.in.args)
			if result != reason.None {
				s.diagnosis.recordNode(result, "")
				continue
			}
			if degraded && !allowDegraded {
				deferred = append(deferred, entry)
				continue
			}
		}
		if c := s.nodes.selectVictims(ctx, n, s.ties.computeLimit(best, n), best.limit); c != nil {
			c.degraded, c.tieBreakKey = allowDegraded, s.ties.computeKey(c)
			best.add(c)
		}
	}
	return deferred
}

func (s *search) newPlan(c *candidate) *Plan {
	plan := &Plan{
		Node: c.node.Name, Terminating: listObjects(c.terminating), Cost: c.cost,
		Optimal: !s.nodes.suboptimal && !s.constraints.Truncated, DegradedNode: c.degraded, tieBreakKey: c.tieBreakKey,
	}
	plan.setVictims(&s.in.view, c.victims)
	return plan
}

func listObjects(pods []*nodeindex.Pod) (objects []*v1.Pod) {
	for _, p := range pods {
		objects = append(objects, p.Object)
	}
	return objects
}
