package executor

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/holdcontroller"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// holdMargin is how long a hold outlasts the time at which its last victim would be stuck.
const holdMargin = time.Minute

// steps run in order, and the first error ends the plan. name labels that error in the metrics.
var steps = []struct {
	name string
	run  func(*Execution, context.Context) error
}{
	{metrics.StepRecord, (*Execution).writeRecord},
	{metrics.StepHold, (*Execution).placeHold},
	{metrics.StepHold, (*Execution).confirmHold},
	{"", (*Execution).displaceLowerNominations},
	{metrics.StepVictim, (*Execution).evictCoveredVictims},
	{metrics.StepVictim, (*Execution).deleteOtherVictims},
}

func (e *Execution) runSteps(ctx context.Context) (failedStep string, err error) {
	for _, step := range steps {
		if err := step.run(e, ctx); err != nil {
			return step.name, err
		}
	}
	return "", nil
}

// writeRecord makes the round outlive the process.
func (e *Execution) writeRecord(ctx context.Context) error {
	if len(e.request.Plan.Victims) == 0 {
		return nil
	}
	return e.executor.Client.SetCondition(ctx, e.request.Preemptor.Pod, e.record.Condition())
}

// placeHold keeps another scheduler from taking the capacity while the victims terminate.
func (e *Execution) placeHold(ctx context.Context) error {
	for _, placement := range e.request.Placements {
		if placement.Pod.Spec.NodeName != "" {
			continue // A resize has no nomination either.
		}
		if err := e.executor.Holds.Place(ctx, e.executor.newHoldRequest(placement, e.request.Plan), e.request.HoldOptional); err != nil {
			return err
		}
	}
	return nil
}

// confirmHold ends the plan before any eviction if another scheduler has bound a pod that the
// planner did not see. The plan may have counted on the unused capacity which that pod has now.
func (e *Execution) confirmHold(context.Context) error {
	x := e.executor
	if e.request.HoldOptional || !e.request.Plan.EvictsLivePods() {
		return nil
	}
	if x.Async && x.Holds.IsContended(e.request.Placements[0].Pod.UID) {
		// That scheduler may have chosen the node just before it saw the hold.
		time.Sleep(requeue.YieldDelay)
	}
	for i, node := range e.nodes {
		uid := x.Holds.GetLastBinding(node)
		if uid != "" && !slices.ContainsFunc(e.plannedPods[i], func(info fwk.PodInfo) bool { return info.GetPod().UID == uid }) {
			return errNodeChanged
		}
	}
	return nil
}

// UpdateHold keeps the hold of a pod whose nomination is still valid, also one that another process made.
func (x *Executor) UpdateHold(pod *v1.Pod, plan *planner.Plan) {
	if pod.Spec.NodeName == "" {
		x.Holds.Update(x.newHoldRequest(Placement{pod, plan.Node}, plan))
	}
}

func (x *Executor) newHoldRequest(placement Placement, plan *planner.Plan) holdcontroller.Request {
	_, lastDeletion := plan.ComputeDeletionTimes(x.Args, x.Clock.Now())
	return holdcontroller.Request{
		Preemptor: placement.Pod, Node: placement.Node, Removed: slices.Concat(plan.Victims, plan.Terminating),
		Expires: lastDeletion.Add(x.Args.StuckVictimTimeout.Duration + holdMargin),
	}
}

// displaceLowerNominations makes the pods whose capacity the plan may take plan again. One
// that PostFilter revalidates keeps its nomination meanwhile, or a lower pod could take what
// it still has. The others lose theirs, as under DefaultPreemption.
func (e *Execution) displaceLowerNominations(ctx context.Context) error {
	x := e.executor
	for _, node := range e.nodes {
		for _, nominated := range x.Handle.NominatedPodsForNode(node) {
			switch pod := nominated.GetPod(); {
			case corev1helpers.PodPriority(pod) >= e.request.Preemptor.Priority:
			case pod.Spec.SchedulingGroup == nil && policy.CheckEligibility(pod) == "" && x.Requeuer.IsRegistered(pod.UID):
				x.Requeuer.Requeue(pod.UID)
			default:
				if err := upstream.ClearNomination(ctx, x.Handle, pod); err != nil {
					klog.FromContext(ctx).Error(err, "Could not clear the nomination of a lower-priority pod", "pod", klog.KObj(pod), "node", node)
				}
			}
		}
	}
	return nil
}

// evictCoveredVictims goes first and one by one, so that a denial leaves all other victims running.
func (e *Execution) evictCoveredVictims(ctx context.Context) error {
	if !e.executor.Permissions.Has(preflight.PermissionEvict) || len(e.reservation.Exceeded) > 0 || e.executor.Args.Mode == config.ModeObserve {
		return nil
	}
	for i, victim := range e.request.Plan.Victims {
		// The Eviction API fails for a pod under several PDBs.
		if victim.DeletionTimestamp != nil || len(e.reservation.MatchingPDBs(victim.UID)) != 1 {
			continue
		}
		if err := e.preemptVictim(ctx, i, e.evictVictim); err != nil {
			return err
		}
	}
	return nil
}

// deleteOtherVictims lets requests in progress finish after an error, so that their results are known.
func (e *Execution) deleteOtherVictims(ctx context.Context) error {
	var firstErr atomic.Pointer[error]
	workqueue.ParallelizeUntil(ctx, concurrentRequests, len(e.results), func(i int) {
		if e.results[i] != notAttempted || firstErr.Load() != nil {
			return
		}
		if err := e.preemptVictim(ctx, i, e.deleteVictim); err != nil {
			firstErr.CompareAndSwap(nil, &err)
		}
	})
	if err := firstErr.Load(); err != nil {
		return *err
	}
	return nil
}
