package rescheduler

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// deferralTimeout bounds a preemptor's wait for its owner's open rounds, which can expire without an event.
const deferralTimeout = time.Minute

// searcher is the part of an attempt that differs between a pod and a pod group.
type searcher interface {
	// checkEligibility returns why the preemptor may not preempt at all, or "".
	checkEligibility() string
	// checkNomination returns a result if the preemptor needs no further eviction. round may be nil.
	checkNomination(ctx context.Context, round *history.Round) (*result, error)
	// classifyRound returns the outcome of a round whose nomination is invalid.
	// If resumable is set, it applies only unless the next plan continues the round.
	classifyRound(ctx context.Context, round *history.Round) (outcome history.Outcome, resumable bool, err error)
	// findPlan returns a plan, or else the attempt's result.
	findPlan(ctx context.Context, excludedVictims sets.Set[types.UID], paused bool) (*planner.Plan, *result, error)
	// listPlacements returns the members that plan assigns to a node.
	listPlacements(plan *planner.Plan) []executor.Placement
	// newNomination returns the result for a plan that was admitted.
	newNomination(plan *planner.Plan) result
	// applyResult is called with the final result, and may add to its retry conditions.
	applyResult(ctx context.Context, r *result)
}

// preempt makes one attempt for a pod or a pod group, and arranges its retry.
func (p *Plugin) preempt(ctx context.Context, preemptor policy.Preemptor, s searcher) result {
	c, pod := p.components, preemptor.Pod
	c.requeuer.BeginDecision()
	r, err := p.decide(ctx, preemptor, s)
	if err != nil {
		r = newErrorResult(err, c.clock.Now())
	}
	s.applyResult(ctx, &r)
	if r.reason != reason.None {
		metrics.Rejections.Inc(string(r.reason))
	}
	if r.kind == resultRejected {
		c.holds.Release(pod)
	}
	c.requeuer.Register(pod, r.retry)
	if r.execution != nil {
		r.execution.Execute(ctx)
	}
	// The pod's last event may have been handled before any of this state existed.
	switch current := upstream.GetCachedPod(c.pods, pod); {
	case current == nil:
		c.onPodRemoved(context.WithoutCancel(ctx), pod)
	case !policy.IsPending(current):
		c.forgetPreemptor(current)
		c.history.ObservePod(current, current)
	}
	return r
}

// decide runs the checks in order, and admits the plan that passes them.
func (p *Plugin) decide(ctx context.Context, preemptor policy.Preemptor, s searcher) (result, error) {
	c, uid := p.components, preemptor.Pod.UID
	if message := s.checkEligibility(); message != "" {
		return result{kind: resultWaiting, reason: reason.Ineligible, message: message}, nil
	}
	ready := c.beginAttempt(ctx)
	state := c.history.GetState(uid)
	if r := p.checkInFlightAndBackoff(preemptor, ready, state); r != nil {
		return *r, nil
	}
	round := state.Round
	if r, err := s.checkNomination(ctx, round); r != nil || err != nil {
		return ptr.Deref(r, result{}), err
	}
	var outcome history.Outcome
	if round != nil {
		classified, resumable, err := s.classifyRound(ctx, round)
		if err != nil {
			return result{}, err
		}
		outcome = classified
		if !resumable {
			c.history.EndRound(uid, outcome)
			round = nil
		}
	}
	if r := p.checkDelay(preemptor); r != nil {
		return *r, nil
	}

	var pause *history.Pause
	if round == nil {
		pause = c.history.CheckPause(preemptor)
	}
	plan, r, err := s.findPlan(ctx, state.Backoff.ExcludedVictims, pause != nil)
	if err != nil {
		return result{}, err
	}
	if round != nil && !continuesRound(round, plan, r) {
		c.history.EndRound(uid, outcome)
		round = nil
	}
	if round == nil && plan != nil && plan.EvictsLivePods() {
		c.history.ResolveDeletedSiblings(preemptor)
		pause = c.history.CheckPause(preemptor)
	}
	switch {
	case pause != nil && (plan == nil && r.kind == resultRejected || plan != nil && plan.EvictsLivePods()):
		return p.rejectPaused(ctx, preemptor, pause), nil
	case plan == nil:
		r.retryNoLaterThan(state.Backoff.ExcludedUntil)
		return *r, nil
	}
	return p.admit(executor.Request{Preemptor: preemptor, Plan: plan, Placements: s.listPlacements(plan), HoldOptional: state.Backoff.RetryLimitReached}, s), nil
}

// continuesRound reports whether the result of findPlan still uses what round has freed.
func continuesRound(round *history.Round, plan *planner.Plan, r *result) bool {
	if plan == nil {
		return r.kind != resultRejected
	}
	return plan.Node == round.Node ||
		!slices.ContainsFunc(plan.Victims, func(victim *v1.Pod) bool { return victim.DeletionTimestamp == nil && !round.HasVictim(victim) })
}

func (p *Plugin) checkInFlightAndBackoff(preemptor policy.Preemptor, ready bool, state history.PreemptorState) *result {
	c := p.components
	var r result
	switch {
	case !ready:
		r = newRejection(reason.Starting, c.clock.Now().Add(time.Second), "the scheduler is still starting.")
		r.kind = resultWaiting
	case state.InFlight:
		// The gate defers this retry until the execution has ended.
		r = result{kind: resultWaiting, retry: requeue.Conditions{Deadline: c.clock.Now()}}
		r.message = formatWaitingMessage(c.cluster.Nominations.GetNode(preemptor.Pod.UID))
	case !state.Backoff.RetryAt.IsZero():
		r = newRejection(reason.Backoff, state.Backoff.RetryAt, "%s", state.Backoff.Message)
		if state.Round != nil && state.Round.Evicted {
			// What was freed before the failure stays reserved for the retry.
			r.kind = resultWaiting
		}
	default:
		return nil
	}
	return &r
}

// checkDelay gives an autoscaler time to add a node first.
func (p *Plugin) checkDelay(preemptor policy.Preemptor) *result {
	now := p.components.clock.Now()
	end := policy.ComputeDelayEnd(preemptor.Pod, p.args, now)
	if end.IsZero() {
		return nil
	}
	end = p.components.history.StartDelay(preemptor, end)
	if !end.After(now) {
		return nil
	}
	return new(newRejection(reason.Delay, end, "waiting out the preemptionDelay of %s, in which a node may be added.", p.args.PreemptionDelay.Duration))
}

func (p *Plugin) rejectPaused(ctx context.Context, preemptor policy.Preemptor, pause *history.Pause) result {
	var r result
	if pause.Until.IsZero() {
		r = newRejection(reason.Paused, p.components.clock.Now().Add(deferralTimeout),
			"deferred until a running round ends, because pods of the same controller have wasted %d round(s) (maxWastedRounds=%d).",
			pause.WastedRounds, *p.args.MaxWastedRounds)
	} else {
		scope := "this pod"
		if pause.ForOwner {
			scope = "pods of the same controller"
		}
		r = newRejection(reason.Paused, pause.Until, "paused until %s, because %d round(s) of eviction for %s did not let it run. "+
			"Check what takes the capacity, denies the binding, or makes the pod fail or be rejected on its node.",
			pause.Until.UTC().Format(time.RFC3339), pause.WastedRounds, scope)
		p.executor.RecordPause(ctx, preemptor, pause.Until, r.message)
	}
	if pause.ForOwner {
		r.retry.Topics = []requeue.Topic{requeue.OwnerTopic(preemptor.Owner)}
	}
	return r
}

func (p *Plugin) admit(request executor.Request, s searcher) result {
	execution, rejection := p.executor.Admit(request)
	if rejection != nil {
		r := newRejection(rejection.Reason, rejection.RetryAt, "%s", rejection.Message)
		r.retryOnPDBs(rejection.PDBs)
		return r
	}
	r := s.newNomination(request.Plan)
	r.execution = execution
	return r
}
