package planner

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
)

// extenderClient submits candidates to the profile's extenders. Upstream's Evaluator
// would call only those that preempt, and would evict any pod that they name.
type extenderClient struct {
	in    *input
	nodes *nodeSearch
	// rejections holds a message for each node that an extender has rejected.
	rejections map[*nodeindex.Node]string
}

func hasPreemptingExtender(handle fwk.Handle, pod *v1.Pod) bool {
	return slices.ContainsFunc(handle.Extenders(), func(e fwk.Extender) bool { return e.SupportsPreemption() && e.IsInterested(pod) })
}

// filterCandidates returns the candidates that every extender accepts, by cost.
func (x *extenderClient) filterCandidates(ctx context.Context, candidates []*candidate) ([]*candidate, error) {
	for _, e := range x.in.profile.Extenders() {
		if !e.IsInterested(x.in.pod) {
			continue
		}
		if x.rejections == nil {
			x.rejections = map[*nodeindex.Node]string{}
		}
		for _, call := range []func(context.Context, fwk.Extender, []*candidate) error{x.callFilter, x.callPreempt} {
			if err := call(ctx, e, candidates); err != nil {
				if !e.IsIgnorable() {
					return nil, fmt.Errorf("extender %s: %w", e.Name(), err)
				}
				klog.FromContext(ctx).V(2).Info("Skipping an ignorable extender", "extender", e.Name(), "err", err)
			}
			candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { _, rejected := x.rejections[c.node]; return rejected })
			if len(candidates) == 0 {
				return nil, nil
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return a.cost.Compare(b.cost) })
	return candidates, nil
}

func (x *extenderClient) callFilter(_ context.Context, e fwk.Extender, candidates []*candidate) error {
	if !e.IsFilter() {
		return nil
	}
	infos := make([]fwk.NodeInfo, len(candidates))
	for i, c := range candidates {
		infos[i] = c.node.Info
	}
	passed, failed, unresolvable, err := e.Filter(x.in.pod, infos)
	if err != nil {
		return err
	}
	accepted := map[string]bool{}
	for _, info := range passed {
		accepted[info.Node().Name] = true
	}
	for _, c := range candidates {
		if message, isUnresolvable := unresolvable[c.node.Name]; isUnresolvable {
			x.rejections[c.node] = message
		} else if !accepted[c.node.Name] && (!e.SupportsPreemption() || len(c.listRemovedPods()) == 0) {
			// An extender that preempts may reject a node only because the victims still run.
			x.rejections[c.node] = failed[c.node.Name]
		}
	}
	return nil
}

// listRemovedPods returns the victims and the terminating pods on the candidate's own node.
func (c *candidate) listRemovedPods() []*nodeindex.Pod {
	return slices.DeleteFunc(slices.Concat(c.victims, c.terminating), func(p *nodeindex.Pod) bool { return p.Node != c.node })
}

func (x *extenderClient) callPreempt(ctx context.Context, e fwk.Extender, candidates []*candidate) error {
	if !e.SupportsPreemption() {
		return nil
	}
	proposed := map[string]*extenderv1.Victims{}
	for _, c := range candidates {
		if removed := c.listRemovedPods(); len(removed) > 0 {
			proposed[c.node.Name] = &extenderv1.Victims{Pods: listObjects(removed), NumPDBViolations: int64(c.cost.Violations)}
		}
	}
	if len(proposed) == 0 {
		return nil
	}
	responses, err := e.ProcessPreemption(x.in.pod, proposed, x.in.view.Snapshot)
	if err != nil {
		return err
	}
	for _, c := range candidates {
		if len(c.listRemovedPods()) == 0 {
			continue
		}
		if response := responses[c.node.Name]; response == nil || len(response.Pods) == 0 {
			x.rejections[c.node] = ""
		} else {
			x.replaceVictims(ctx, c, response.Pods)
		}
	}
	return nil
}

// replaceVictims gives c an extender's victims if the rules and filters allow them, and otherwise rejects its node.
func (x *extenderClient) replaceVictims(ctx context.Context, c *candidate, victims []*v1.Pod) {
	problem := x.nodes.buildProblem(ctx, c.node, solver.InfiniteCost, constraint.NodeConstraints{})
	var items []int
	for _, victim := range victims {
		p := c.node.FindPod(victim)
		if problem == nil || problem.findItem(p) < 0 && !slices.Contains(problem.terminating, p) {
			x.rejections[c.node] = "it named a victim that may not be evicted"
			return
		}
		if item := problem.findItem(p); item >= 0 && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	cost, permitted := problem.numeric.ComputeCost(items)
	if !permitted {
		x.rejections[c.node] = "its victims would break a disruption budget"
		return
	}
	replaced := problem.newCandidate(items, cost)
	if status := x.nodes.verify(ctx, replaced); !replaced.verified {
		x.rejections[c.node] = "with its victims gone, " + status.Message()
		return
	}
	c.victims, c.cost = replaced.victims, cost
}
