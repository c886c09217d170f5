package rescheduler

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// PodGroupPostFilter leaves the choice of victims for a native pod group to
// upstream, and admits and executes it like a pod's plan.
func (p *Plugin) PodGroupPostFilter(ctx context.Context, state fwk.PodGroupCycleState, group fwk.PodGroupInfo,
	schedule fwk.PodGroupSchedulingFunc) (*fwk.PodGroupPostFilterResult, *fwk.Status) {
	if p.defaultPreemption != nil {
		return p.defaultPreemption.PodGroupPostFilter(ctx, state, group, schedule)
	}
	members := group.GetUnscheduledPods()
	if len(members) == 0 {
		return nil, fwk.NewStatus(fwk.Unschedulable, "pod group preemption: the group has no unscheduled pods.")
	}
	p.planner.PruneVictims()
	s := &groupSearcher{plugin: p, preemptor: upstream.NewGroupPreemptor(group), state: state, group: group, schedule: schedule}
	if member := p.components.history.FindRecordHolder(members); member != nil {
		s.preemptor.Pod = member
	}
	r := p.preempt(ctx, s.preemptor, s)
	if r.kind == resultNominated || r.kind == resultRejected && r.reason == reason.None {
		return s.upstreamResult, s.upstreamStatus
	}
	status := r.toStatus("pod group preemption: ")
	if r.kind == resultError || !s.isNominated() {
		return nil, status
	}
	// With any status but Success, the scheduler neither keeps nor clears all nominations.
	infos := map[types.NamespacedName]*fwk.NominatingInfo{}
	for _, pod := range members {
		infos[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = r.getNominatingInfo()
	}
	return &fwk.PodGroupPostFilterResult{NominatingInfos: infos}, fwk.NewStatus(fwk.Success, status.Message())
}

// groupSearcher asks upstream's victim selection on behalf of one pod group.
type groupSearcher struct {
	plugin    *Plugin
	preemptor policy.Preemptor
	state     fwk.PodGroupCycleState
	group     fwk.PodGroupInfo
	schedule  fwk.PodGroupSchedulingFunc

	// These are set by findPlan.
	upstreamResult *fwk.PodGroupPostFilterResult
	upstreamStatus *fwk.Status
}

func (s *groupSearcher) isNominated() bool {
	return slices.ContainsFunc(s.group.GetUnscheduledPods(), func(pod *v1.Pod) bool { return pod.Status.NominatedNodeName != "" })
}

// checkEligibility leaves a group's preemptionPolicy to upstream.
func (s *groupSearcher) checkEligibility() string { return "" }

// checkNomination waits for the round's victims. Upstream would too, but does not
// recognize those that the Eviction API has marked with its own reason.
func (s *groupSearcher) checkNomination(_ context.Context, round *history.Round) (*result, error) {
	if round == nil || !round.Evicted || !s.isNominated() {
		return nil, nil
	}
	args, now := s.plugin.args, s.plugin.components.clock.Now()
	r := result{kind: resultWaiting, message: "waiting for the victims to terminate."}
	for _, victim := range round.ListKnownVictims() {
		if victim.DeletionTimestamp != nil && !policy.IsStuck(victim, args, now) {
			r.retry.PodsDeleted = append(r.retry.PodsDeleted, victim)
			r.retryNoLaterThan(victim.DeletionTimestamp.Add(args.StuckVictimTimeout.Duration))
		}
	}
	if len(r.retry.PodsDeleted) == 0 {
		return nil, nil
	}
	return &r, nil
}

func (s *groupSearcher) classifyRound(_ context.Context, round *history.Round) (_ history.Outcome, resumable bool, _ error) {
	isReserved := func(node string) bool {
		return s.plugin.components.cluster.Nominations.IsReservedForPeer(s.preemptor.Pod, node)
	}
	if !round.BindingDenied && (round.UsedByPeer || slices.ContainsFunc(round.Nodes.UnsortedList(), isReserved)) {
		return history.NotWasted, true, nil
	}
	return history.Wasted, true, nil
}

func (s *groupSearcher) findPlan(ctx context.Context, excludedVictims sets.Set[types.UID], _ bool) (*planner.Plan, *result, error) {
	var victims []*v1.Pod
	s.upstreamResult, s.upstreamStatus, victims = s.plugin.selector.SelectForGroup(ctx, s.state, s.group, s.schedule)
	if !s.upstreamStatus.IsSuccess() {
		return nil, &result{kind: resultRejected}, nil
	}
	if len(victims) == 0 {
		return nil, new(s.newNomination(nil)), nil
	}
	plan := s.plugin.planner.DescribePlan("", victims)
	if s.plugin.args.Mode == config.ModeObserve {
		return plan, nil, nil
	}
	for _, member := range s.group.GetUnscheduledPods() {
		if rejection := s.checkNode(ctx, member); rejection != nil {
			return nil, rejection, nil
		}
	}
	if rejection := s.checkVictims(victims, excludedVictims); rejection != nil {
		return nil, rejection, nil
	}
	return plan, nil, nil
}

func (s *groupSearcher) checkNode(ctx context.Context, member *v1.Pod) *result {
	node, err := s.plugin.handle.SnapshotSharedLister().NodeInfos().Get(s.getAssignedNode(member))
	if err != nil {
		return nil //nolint:nilerr // The member is beyond the group's minimum, and was not placed.
	}
	why, _ := policy.CheckNode(klog.FromContext(ctx), member, node.Node(), s.plugin.args)
	if why == reason.None {
		return nil
	}
	r := newRejection(why, time.Time{}, "pod %s was placed on node %s, where it could not run (%s).", member.Name, node.Node().Name, why)
	r.retryOnTrigger(why)
	return &r
}

func (s *groupSearcher) checkVictims(victims []*v1.Pod, excluded sets.Set[types.UID]) *result {
	p := s.plugin
	checker := policy.NewVictimChecker(s.preemptor.Priority, p.args, p.components.cluster.TolerationPolicies, excluded, p.components.clock.Now())
	for _, victim := range victims {
		var nodeReady v1.ConditionStatus
		if node, err := p.handle.SnapshotSharedLister().NodeInfos().Get(victim.Spec.NodeName); err == nil {
			nodeReady = policy.GetReadyStatus(node.Node())
		}
		if why, retryAt := checker.Check(new(policy.NewCandidate(victim, nodeReady))); why != reason.None {
			r := newRejection(why, retryAt, "the victims chosen for the pod group include %s, which may not be evicted (%s).",
				reason.FormatPods(s.preemptor.Pod.Namespace, victim), why)
			r.retryOnTrigger(why)
			return &r
		}
	}
	return nil
}

func (s *groupSearcher) getAssignedNode(member *v1.Pod) string {
	if info := s.upstreamResult.NominatingInfos[types.NamespacedName{Namespace: member.Namespace, Name: member.Name}]; info != nil {
		return info.NominatedNodeName
	}
	return ""
}

func (s *groupSearcher) listPlacements(*planner.Plan) (placements []executor.Placement) {
	for _, member := range s.group.GetUnscheduledPods() {
		if node := s.getAssignedNode(member); node != "" {
			placements = append(placements, executor.Placement{Pod: member, Node: node})
		}
	}
	return placements
}

func (s *groupSearcher) newNomination(plan *planner.Plan) result {
	r := result{kind: resultNominated}
	for _, placement := range s.listPlacements(plan) {
		r.retry.Topics = append(r.retry.Topics, requeue.NodeTopic(placement.Node))
	}
	return r
}

// applyResult reports a rejected choice, because the scheduler puts the status message on the group alone.
func (s *groupSearcher) applyResult(ctx context.Context, r *result) {
	if r.kind != resultRejected {
		return
	}
	for _, member := range s.group.GetUnscheduledPods() {
		s.plugin.components.holds.Release(member)
	}
	// The members' cycle states, which show whether the Filter rejected a node, are not passed on.
	r.retryOnTrigger(reason.Nominated)
	if r.reason != reason.Paused && s.upstreamResult != nil && r.message != "" {
		s.plugin.executor.RecordEvent(ctx, s.preemptor.Pod, v1.EventTypeWarning, executor.EventFailed, "The plan was refused: "+r.message)
	}
}
