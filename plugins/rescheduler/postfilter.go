package rescheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// messagePrefix is also DefaultPreemption's.
const messagePrefix = "preemption: "

// PostFilter frees capacity for a pod that fits nowhere, or says why it cannot.
func (p *Plugin) PostFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (_ *fwk.PostFilterResult, status *fwk.Status) {
	if p.defaultPreemption != nil {
		return p.observe(ctx, planner.Request{Pod: pod, State: state, Statuses: statuses})
	}
	// In Observe mode DefaultPreemption counts its own attempts and victims.
	if p.args.Mode == config.ModeEnforce {
		defer func(start time.Time) { upstream.ObserveAttempt(start, status) }(time.Now())
	}
	latest := upstream.GetCachedPod(p.components.pods, pod)
	if latest == nil || latest.Spec.NodeName != pod.Spec.NodeName {
		return nil, fwk.NewStatus(fwk.Unschedulable, messagePrefix+"the pod is no longer pending.")
	}
	s := &podSearcher{plugin: p, request: planner.Request{Pod: latest, State: state, Statuses: statuses}}
	r := p.preempt(ctx, policy.NewPodPreemptor(latest), s)
	if r.kind == resultWaiting || r.kind == resultError {
		return nil, r.toStatus(messagePrefix)
	}
	return &fwk.PostFilterResult{NominatingInfo: r.getNominatingInfo()}, r.toStatus(messagePrefix)
}

// podSearcher asks the planner on behalf of one pod.
type podSearcher struct {
	plugin  *Plugin
	request planner.Request
}

func (s *podSearcher) checkEligibility() string {
	return policy.CheckEligibility(s.request.Pod)
}

func (s *podSearcher) checkNomination(ctx context.Context, round *history.Round) (*result, error) {
	p, request := s.plugin, s.request
	nodes := []string{p.components.cluster.Nominations.GetNode(request.Pod.UID), request.Pod.Status.NominatedNodeName}
	if round != nil {
		nodes = slices.Insert(nodes, 0, round.Node)
		// Skew changes with every replica that starts or stops, so it is no reason to evict again yet.
		request.IgnoreTopologySpread = slices.ContainsFunc(round.ListKnownVictims(), func(victim *v1.Pod) bool {
			return victim.DeletionTimestamp != nil && !policy.IsStuck(victim, p.args, p.components.clock.Now())
		})
	}
	for i, node := range nodes {
		if node == "" || slices.Contains(nodes[:i], node) {
			continue
		}
		plan, err := p.planner.ValidateNomination(ctx, request, node)
		if err != nil {
			return nil, err
		}
		if plan != nil {
			p.executor.UpdateHold(request.Pod, plan)
			return new(s.newWaitingResult(plan)), nil
		}
		s.reportStuckVictims(ctx, round, node)
	}
	return nil, nil
}

// classifyRound finds the cause by asking which pods would have to be absent for the nomination to be valid.
func (s *podSearcher) classifyRound(ctx context.Context, round *history.Round) (_ history.Outcome, resumable bool, err error) {
	pod := s.request.Pod
	isValidWithout := func(isRemoved func(*v1.Pod) bool) bool {
		request := s.request
		request.AssumeRemoved = func(other *v1.Pod) bool { return round.HasVictim(other) || isRemoved(other) }
		var plan *planner.Plan
		if err == nil {
			plan, err = s.plugin.planner.ValidateNomination(ctx, request, round.Node)
		}
		return plan != nil
	}
	isLower := func(other *v1.Pod) bool { return corev1helpers.PodPriority(other) < corev1helpers.PodPriority(pod) }
	outcome := history.WastedForPod
	switch {
	case !round.Evicted:
		outcome = history.NotWasted
	case round.BindingDenied:
		outcome = history.Wasted
	case len(s.listStuck(round.ListKnownVictims())) > 0:
	case isValidWithout(func(*v1.Pod) bool { return false }):
		// Some victims still run: an eviction failed, or the scheduler stopped before it.
		resumable = true
		if round.Restored {
			outcome = history.NotWasted
		}
	case isValidWithout(func(other *v1.Pod) bool { return !isLower(other) && round.IsArrival(other) }):
		outcome = history.NotWasted
	case isValidWithout(func(other *v1.Pod) bool { return isLower(other) && round.IsArrival(other) }):
		outcome = history.Wasted
	case s.isDisplacedByNomination(ctx, round.Node), isValidWithout(round.IsArrival):
		outcome = history.NotWasted
	}
	return outcome, resumable, err
}

func (s *podSearcher) isDisplacedByNomination(ctx context.Context, nodeName string) bool {
	node, err := s.plugin.handle.SnapshotSharedLister().NodeInfos().Get(nodeName)
	return err == nil && (s.plugin.components.cluster.Nominations.IsReservedForPeer(s.request.Pod, nodeName) ||
		nomination.CheckNode(ctx, s.request.State, node).IsRejected())
}

func (s *podSearcher) findPlan(ctx context.Context, excludedVictims sets.Set[types.UID], paused bool) (*planner.Plan, *result, error) {
	if s.plugin.args.Mode == config.ModeObserve {
		return s.plugin.findObservedPlan(ctx, s.request, paused)
	}
	request := s.request
	request.ExcludedVictims, request.PreferWaiting = excludedVictims, paused
	decision, err := s.plugin.search(ctx, request)
	switch {
	case err != nil:
		return nil, nil, err
	case decision.Plan == nil:
		return nil, new(newNoPlanRejection(decision)), nil
	}
	return decision.Plan, nil, nil
}

func (p *Plugin) search(ctx context.Context, request planner.Request) (*planner.Decision, error) {
	start := time.Now()
	defer func() { metrics.SearchDuration.Observe(time.Since(start).Seconds()) }()
	return p.planner.Plan(ctx, request)
}

func (s *podSearcher) listPlacements(plan *planner.Plan) []executor.Placement {
	return []executor.Placement{{Pod: s.request.Pod, Node: plan.Node}}
}

func (s *podSearcher) newNomination(plan *planner.Plan) result {
	if plan.EvictsLivePods() && s.plugin.args.Mode == config.ModeEnforce {
		upstream.ObserveVictims(plan.Victims, plan.Cost.Violations)
	}
	return s.newWaitingResult(plan)
}

// newWaitingResult nominates the pod until the plan's pods are gone, one is stuck, or its node changes.
func (s *podSearcher) newWaitingResult(plan *planner.Plan) result {
	args := s.plugin.args
	firstDeletion, _ := plan.ComputeDeletionTimes(args, s.plugin.components.clock.Now())
	return result{kind: resultNominated, node: plan.Node, message: formatWaitingMessage(plan.Node), retry: requeue.Conditions{
		Deadline:    firstDeletion.Add(args.StuckVictimTimeout.Duration),
		PodsDeleted: slices.Concat(plan.Victims, plan.Terminating),
		Topics:      []requeue.Topic{requeue.NodeTopic(plan.Node)},
	}}
}

func (s *podSearcher) applyResult(_ context.Context, r *result) {
	if r.kind == resultNominated || r.kind == resultRejected {
		s.plugin.components.cluster.Nominations.Set(s.request.Pod, r.node)
	}
	if nomination.DependsOnNomination(s.request.State) {
		r.retryOnTrigger(reason.Nominated)
	}
}

// reportStuckVictims names the stuck victims of round, or without one the stuck pods of the nominated node.
func (s *podSearcher) reportStuckVictims(ctx context.Context, round *history.Round, nodeName string) {
	p, pod := s.plugin, s.request.Pod
	var awaited []*v1.Pod
	if round != nil && round.Node == nodeName {
		awaited = round.ListKnownVictims()
	} else if node, err := p.handle.SnapshotSharedLister().NodeInfos().Get(nodeName); err == nil {
		for _, info := range node.GetPods() {
			awaited = append(awaited, info.GetPod())
		}
	}
	if stuck := s.listStuck(awaited); len(stuck) > 0 {
		metrics.StuckVictims.Add(len(stuck))
		p.executor.RecordEvent(ctx, pod, v1.EventTypeWarning, executor.EventStuck, fmt.Sprintf(
			"Giving up on node %s. Still terminating %s after the deletion time: %s. Check those pods' kubelets.",
			nodeName, p.args.StuckVictimTimeout.Duration, reason.FormatPods(pod.Namespace, stuck...)))
	}
}

func (s *podSearcher) listStuck(pods []*v1.Pod) []*v1.Pod {
	now := s.plugin.components.clock.Now()
	return slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return !policy.IsStuck(pod, s.plugin.args, now) })
}
