package planner

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// The work of a decision is limited in steps, not time, so that a live
// scheduler and an offline one agree.
const (
	maxStepsPerNode     = 2000
	maxStepsPerDecision = 20000
	// maxExtraFilterRuns is in addition to one for each node.
	maxExtraFilterRuns = 2000
)

// input is what all parts of a search read.
type input struct {
	pod      *v1.Pod
	priority int32
	requests []upstream.ResourceRequest
	// prices holds the least cost of freeing one unit of each of requests.
	prices         []float64
	listsAllSpared bool
	statuses       fwk.NodeToStatusReader
	alternatives   int
	assumeRemoved  func(*v1.Pod) bool
	canViolatePDBs bool
	// foreignNominated holds, by node, the pods of other schedulers that pod must yield to.
	foreignNominated map[string][]fwk.PodInfo

	args    *config.ReschedulerArgs
	profile upstream.Profile
	view    nodeindex.View
	buffers *buffers
}

// newSearch connects the parts of one decision, in a single allocation.
func (p *Planner) newSearch(ctx context.Context, request Request) (*search, error) {
	cluster, pod := p.cluster, request.Pod
	cluster.PDBs.CountReadyPods()
	view, err := p.newView()
	if err != nil {
		return nil, err
	}
	priority, now := corev1helpers.PodPriority(pod), cluster.clock.Now()
	s := &search{in: input{
		pod: pod, priority: priority, statuses: request.Statuses, alternatives: request.Alternatives, listsAllSpared: request.ListAllSpared,
		assumeRemoved: request.AssumeRemoved, canViolatePDBs: policy.CanViolatePDBs(priority, p.args),
		args: p.args, profile: p.profile, view: view, buffers: &p.buffers,
	}}
	in := &s.in
	if pod.Spec.NodeName == "" {
		in.foreignNominated = cluster.Nominations.ListForeign(p.profile, pod)
	}
	s.runner = dryrun.Runner{
		Profile: p.profile, Filters: p.filters, Pod: pod, State: request.State,
		AdaptState: constraint.AdaptState, RemainingRuns: maxExtraFilterRuns + len(view.Infos),
	}
	withNominated, err := p.spread.CountNominatedPods(ctx, request.State, pod)
	if err != nil {
		return nil, fmt.Errorf("counting nominated pods for the topology spread of pod %s: %w", klog.KObj(pod), err)
	}
	if withNominated != nil {
		s.runner.State, s.runner.NominationAwarePlugin = withNominated, constraint.TopologySpreadPlugin
	}
	in.view.AssumeVictims(cluster.Victims.prune(&in.view))
	in.requests = p.requests.ComputeRequests(ctx, s.runner.State, pod)
	if pod.Spec.NodeName != "" {
		in.subtractAllocated()
	}
	in.prices = make([]float64, len(in.requests))
	for i, r := range in.requests {
		if r.ID != nodeindex.FixedResources[nodeindex.DimPods] {
			in.prices[i] = view.Model().BoundUnitCost(r.ID.Value())
		}
	}

	s.diagnosis = newDiagnosis(in)
	s.victims = victimFilter{
		in: in, now: now, nominations: cluster.Nominations, sameNodeOnly: hasPreemptingExtender(p.profile, pod),
		rules: policy.NewVictimChecker(priority, p.args, cluster.TolerationPolicies, request.ExcludedVictims, now),
	}
	s.constraints = constraint.Set{
		View: &in.view, Runner: &s.runner, Spread: p.spread, Namespaces: cluster.namespaces, Claims: cluster.claims,
		Victims: &s.victims, Diagnosis: &s.diagnosis,
	}
	s.nodes = nodeSearch{
		in: in, victims: &s.victims, runner: &s.runner, constraints: &s.constraints, diagnosis: &s.diagnosis,
		remainingSteps: maxStepsPerDecision,
	}
	s.ties = newTieBreaker(in, &s.nodes)
	s.extenders = extenderClient{in: in, nodes: &s.nodes}
	return s, nil
}

// subtractAllocated lowers the requests of a pod that is being resized by what it already has.
func (in *input) subtractAllocated() {
	self := in.view.FindPod(in.pod)
	if self == nil {
		return
	}
	for i := range in.requests {
		r := &in.requests[i]
		if dim := self.Node.FindDim(r.ID); dim > nodeindex.DimPods {
			r.Amount = max(0, r.Amount-self.Size(dim))
		}
	}
	// NodeResourcesFit ignores a scalar resource that does not grow, even on an overcommitted node.
	in.requests = slices.DeleteFunc(in.requests, func(r upstream.ResourceRequest) bool {
		return r.Amount == 0 && self.Node.FindDim(r.ID) >= nodeindex.FixedDims
	})
}
