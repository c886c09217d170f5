// Package executor admits plans and makes their API requests.
package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/holdcontroller"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Executor serves one profile. All that it refers to is safe for concurrent use.
type Executor struct {
	Handle      fwk.Handle
	Args        *config.ReschedulerArgs
	Async       bool
	Clock       clock.PassiveClock
	Client      *Client
	Pods        corelisters.PodLister
	PDBs        *pdb.Tracker
	History     *history.Store
	Victims     *planner.AssumedVictims
	Holds       *holdcontroller.Controller
	Permissions *preflight.PermissionCache
	RateLimiter *RateLimiter
	Requeuer    *requeue.Requeuer
}

// Request is a plan to execute.
type Request struct {
	Preemptor policy.Preemptor
	Plan      *planner.Plan
	// Placements has at least one element.
	Placements []Placement
	// HoldOptional lets the plan proceed if its hold cannot be placed or confirmed.
	HoldOptional bool
}

// Placement is a member of a preemptor, and its node.
type Placement struct {
	Pod  *v1.Pod
	Node string
}

// Execution is an admitted plan. One goroutine at a time uses it.
type Execution struct {
	executor *Executor
	request  Request
	nodes    []string // those of the placements, each once
	// plannedPods are the pods that the planner saw on each of nodes.
	plannedPods [][]fwk.PodInfo
	record      history.Record
	reservation *pdb.Reservation
	results     []victimResult // one for each victim
}

var (
	errPreemptorNotPending = errors.New("the preemptor is no longer pending")
	errNodeChanged         = errors.New("another scheduler bound a pod to the node after the plan was made")
)

// Execute runs the plan's steps, in the background if e.executor.Async is set.
func (e *Execution) Execute(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	if e.executor.Async {
		go e.run(ctx)
	} else {
		e.run(ctx)
	}
}

func (e *Execution) run(ctx context.Context) {
	x, preemptor, start := e.executor, e.request.Preemptor, time.Now()
	stepName, err := e.runSteps(ctx)
	if len(e.reservation.Exceeded) > 0 && slices.Contains(e.results, deleted) && x.Args.Mode == config.ModeEnforce {
		e.reportPDBOverride(ctx)
	}
	var failure *history.Failure
	switch {
	case err == nil:
		e.reportPlan(ctx)
	case errors.Is(err, errNodeChanged):
		failure = &history.Failure{Message: err.Error() + "; retrying."}
	case errors.Is(err, errPreemptorNotPending) || !e.isPreemptorPending():
		failure = &history.Failure{Message: "the plan was abandoned."}
	default:
		failure = e.reportFailure(ctx, stepName, err)
	}
	x.History.FinishExecution(preemptor.Pod.UID, e.commitResults() > 0, failure)
	// A canceled binding produces no deletion event.
	if failure != nil || slices.Contains(e.results, bindingCanceled) {
		x.Requeuer.Requeue(preemptor.Pod.UID)
	}
	x.Requeuer.OpenGate(preemptor.Pod.UID)
	if e.request.Plan.EvictsLivePods() {
		upstream.ObserveExecution(preemptor.Type, x.Async, start, err)
	}
}

// commitResults applies each victim's result to the PDBs, the rate limit and later plans.
func (e *Execution) commitResults() (evictedCount int) {
	x, preemptor := e.executor, e.request.Preemptor.Pod.UID
	for i, victim := range e.request.Plan.Victims {
		result := e.results[i]
		switch result {
		case notAttempted, unknown:
			// Other nominated pods may have counted on the victim's capacity.
			x.Victims.Forget(victim)
			x.Requeuer.NotifyAfterCacheUpdate(requeue.NodeTopic(victim.Spec.NodeName), requeue.AnyPriority)
		case bindingCanceled:
			x.Victims.RecordCanceledBinding(victim)
			x.History.RecordCanceledBinding(preemptor, victim.UID)
		}
		if result == notAttempted {
			e.reservation.Release(victim.UID)
		} else {
			e.reservation.Commit(victim.UID)
		}
		if result.isPreempted() {
			metrics.Victims.Inc(string(result))
		}
		if result.isPreempted() || result == unknown {
			evictedCount++
		}
	}
	if unused := len(e.results) - evictedCount; unused > 0 {
		x.RateLimiter.Refund(preemptor, unused)
	}
	return evictedCount
}

func (e *Execution) isPreemptorPending() bool {
	pod := upstream.GetCachedPod(e.executor.Pods, e.request.Preemptor.Pod)
	return pod != nil && policy.IsPending(pod)
}

// RecordPause stores and reports a pause that ends at until, unless the pod already shows it.
func (x *Executor) RecordPause(ctx context.Context, preemptor policy.Preemptor, until time.Time, message string) {
	record, isNew := x.History.RecordPause(preemptor, until)
	if !isNew {
		return
	}
	x.RecordEvent(ctx, preemptor.Pod, v1.EventTypeWarning, EventPaused, "Preemption is "+message)
	go func(ctx context.Context) {
		// If this write is lost, a restart finds the last round open and pauses again.
		if err := x.Client.SetCondition(ctx, preemptor.Pod, record.Condition()); err != nil {
			klog.FromContext(ctx).Error(err, "Could not record a pause", "pod", klog.KObj(preemptor.Pod))
		}
	}(context.WithoutCancel(ctx))
}
