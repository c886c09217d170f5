package executor

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// victimResult is what happened to one victim.
type victimResult string

const (
	// notAttempted victims keep running, because the plan ended before or at them.
	notAttempted victimResult = ""
	evicted      victimResult = metrics.MethodEviction
	deleted      victimResult = metrics.MethodDelete
	// bindingCanceled victims waited at Permit or PreBind, and are back in the queue.
	bindingCanceled victimResult = metrics.MethodUnbind
	// alreadyTerminating victims were terminating or gone without our request.
	alreadyTerminating victimResult = "terminating"
	// unknown victims may have been deleted: the response was lost.
	unknown victimResult = "unknown"
)

func (r victimResult) isPreempted() bool {
	return r == evicted || r == deleted || r == bindingCanceled
}

// victimError is a failed request for one victim.
type victimError struct {
	victim *v1.Pod
	err    error
}

func (e *victimError) Error() string {
	return fmt.Sprintf("preempting pod %s: %v", klog.KObj(e.victim), e.err)
}

func (e *victimError) Unwrap() error { return e.err }

func isDeniedByPDB(err error) bool {
	return apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
}

// preemptVictim sets e.results[index]. It may run concurrently for different indexes.
func (e *Execution) preemptVictim(ctx context.Context, index int, remove func(context.Context, *v1.Pod) (victimResult, error)) error {
	if !e.isPreemptorPending() {
		return errPreemptorNotPending
	}
	victim := e.request.Plan.Victims[index]
	var err error
	switch {
	case upstream.GetCachedPod(e.executor.Pods, victim) == nil:
		// An eviction aimed at a recreated pod would fail, but consume a disruption.
		e.results[index] = alreadyTerminating
	case e.cancelBinding(victim):
		e.results[index] = bindingCanceled
	default:
		e.results[index], err = remove(ctx, victim)
	}
	if e.results[index].isPreempted() {
		e.reportVictim(ctx, victim, e.results[index])
	}
	if err != nil {
		return &victimError{victim, err}
	}
	return nil
}

// cancelBinding sends a victim that is not bound yet back to the queue.
func (e *Execution) cancelBinding(victim *v1.Pod) bool {
	if waiting := e.executor.Handle.GetWaitingPod(victim.UID); waiting != nil {
		return waiting.Preempt(config.PluginName, "preempted")
	}
	binding := e.executor.Handle.GetPodInPreBind(victim.UID)
	return binding != nil && binding.CancelPod("preempted by "+config.PluginName)
}

// evictVictim leaves the Eviction API's own reason in the DisruptionTarget
// condition: the kubelet restores the one that it saw at the deletion.
func (e *Execution) evictVictim(ctx context.Context, victim *v1.Pod) (victimResult, error) {
	err := e.executor.Client.evictPod(ctx, victim, e.newDeleteOptions(victim))
	if isDeniedByPDB(err) {
		e.reservation.RecordDenial(victim.UID)
		return notAttempted, err
	}
	result, err := e.resolveError(ctx, victim, evicted, err)
	if result == notAttempted && policy.CanViolatePDBs(e.request.Preemptor.Priority, e.executor.Args) {
		// An admission webhook must not block a pod that may even violate PDBs.
		return e.deleteVictim(ctx, victim)
	}
	return result, err
}

func (e *Execution) deleteVictim(ctx context.Context, victim *v1.Pod) (victimResult, error) {
	client, options := e.executor.Client, e.newDeleteOptions(victim)
	if victim.DeletionTimestamp != nil && options.GracePeriodSeconds == nil {
		return alreadyTerminating, nil
	}
	if err := client.SetCondition(ctx, victim, e.newDisruptionCondition(victim)); err != nil {
		if result, _ := e.resolveError(ctx, victim, alreadyTerminating, err); result == alreadyTerminating {
			return alreadyTerminating, nil
		}
		return notAttempted, err
	}
	return e.resolveError(ctx, victim, deleted, client.deletePod(ctx, victim, options))
}

// newDisruptionCondition uses DefaultPreemption's message, which tools match on.
func (e *Execution) newDisruptionCondition(victim *v1.Pod) v1.PodCondition {
	return v1.PodCondition{
		Type:               v1.DisruptionTarget,
		Status:             v1.ConditionTrue,
		Reason:             v1.PodReasonPreemptionByScheduler,
		Message:            fmt.Sprintf("%s: preempting to accommodate a higher priority %s", e.executor.Handle.ProfileName(), e.request.Preemptor.Type),
		LastTransitionTime: metav1.Now(),
		ObservedGeneration: podutil.CalculatePodConditionObservedGeneration(&victim.Status, victim.Generation, v1.DisruptionTarget),
	}
}

func (e *Execution) newDeleteOptions(victim *v1.Pod) metav1.DeleteOptions {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(victim.UID))}
	if capped := policy.GetGracePeriodSeconds(victim, e.executor.Args.MaxGracePeriodSeconds); capped != policy.GetGracePeriodSeconds(victim, nil) {
		options.GracePeriodSeconds = &capped
	}
	return options
}

// resolveError finds out what a failed request did: it may have taken effect, or the pod
// may have gone by itself. Even NotFound may refer to a PDB that was deleted meanwhile.
func (e *Execution) resolveError(ctx context.Context, victim *v1.Pod, onSuccess victimResult, err error) (victimResult, error) {
	if err == nil {
		return onSuccess, nil
	}
	current, readErr := e.executor.Client.GetPod(ctx, victim)
	maxGrace := e.executor.Args.MaxGracePeriodSeconds
	switch {
	case readErr != nil:
		return unknown, err
	case current != nil && current.DeletionTimestamp == nil:
		return notAttempted, err
	case current != nil && maxGrace != nil && ptr.Deref(current.DeletionGracePeriodSeconds, 0) > *maxGrace:
		// The pod terminates, but its grace period was not shortened.
		return notAttempted, err
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return alreadyTerminating, nil
	}
	return onSuccess, nil
}
