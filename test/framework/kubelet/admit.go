package kubelet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/kubernetes/pkg/kubelet/preemption"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// admitPods admits or rejects the node's new pods, oldest first, and writes their status.
func (k *Kubelet) admitPods(ctx context.Context, node *v1.Node, pods []trackedPod) error {
	newPods := slices.DeleteFunc(slices.Clone(pods), func(pod trackedPod) bool {
		return pod.admissionReported || pod.Status.Phase != v1.PodPending || pod.DeletionTimestamp != nil
	})
	slices.SortFunc(newPods, func(a, b trackedPod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, pod := range newPods {
		if pod.admission == nil {
			pod.admission = new(k.checkAdmission(ctx, pod.Pod, node, pods))
		}
	}
	// A critical pod starts only after its victims are terminal.
	if err := k.reportPreemptedPods(ctx, pods); err != nil {
		return err
	}
	var errs []error
	for _, pod := range newPods {
		if !pod.terminal {
			errs = append(errs, k.reportAdmission(ctx, pod))
		}
	}
	return errors.Join(errs...)
}

// checkAdmission runs the checks in the order of upstream's admission handlers.
func (k *Kubelet) checkAdmission(ctx context.Context, pod *v1.Pod, node *v1.Node, pods []trackedPod) lifecycle.PodAdmitResult {
	if predicate := k.rejectionPredicate.Load(); predicate != nil && *predicate != nil && (*predicate)(pod) {
		return lifecycle.PodAdmitResult{Reason: lifecycle.UnexpectedAdmissionError, Message: "rejected by the test's predicate"}
	}
	node = node.DeepCopy() // Upstream's handler modifies the labels.
	if _, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); scheduled == nil {
		// The pod was created with spec.nodeName: see the package comment.
		node.Spec.Taints, node.Status.Conditions = nil, nil
	}
	if result := checkNodePressure(ctx, pod, node); !result.Admit {
		return result
	}
	if !k.skipFitCheck.Load() {
		if result := checkFit(ctx, pod, node, pods); !result.Admit {
			return result
		}
	}
	return checkNodeShutdown(node)
}

// checkFit runs upstream's predicate handler, which preempts other pods if a critical pod lacks only resources.
func checkFit(ctx context.Context, pod *v1.Pod, node *v1.Node, pods []trackedPod) lifecycle.PodAdmitResult {
	var activePods []*v1.Pod
	for _, other := range pods {
		if other.isActive() {
			activePods = append(activePods, other.Pod)
		}
	}
	killPod := func(victim *v1.Pod, _ bool, _ *int64, setStatus func(*v1.PodStatus)) error {
		index := slices.IndexFunc(pods, func(other trackedPod) bool { return other.UID == victim.UID })
		pods[index].setPreemptedStatus = setStatus
		return nil
	}
	handler := lifecycle.NewPredicateAdmitHandler(
		func(context.Context, bool) (*v1.Node, error) { return node, nil },
		preemption.NewCriticalPodAdmissionHandler(func() []*v1.Pod { return activePods }, killPod, &record.FakeRecorder{}),
		func(*framework.NodeInfo, *lifecycle.PodAdmitAttributes) error { return nil })
	return handler.Admit(ctx, &lifecycle.PodAdmitAttributes{Pod: pod, OtherPods: activePods, Operation: lifecycle.AddOperation})
}

// isActive reports whether the pod's requests count in admission, as those of a terminating pod do.
func (p trackedPod) isActive() bool {
	if p.terminal || p.deleted || p.setPreemptedStatus != nil {
		return false
	}
	if p.Status.Phase == v1.PodPending {
		return p.admission != nil && p.admission.Admit
	}
	return p.Status.Phase == v1.PodRunning
}

func (k *Kubelet) reportPreemptedPods(ctx context.Context, pods []trackedPod) error {
	var errs []error
	for _, tracked := range pods {
		if tracked.setPreemptedStatus != nil && !tracked.terminal {
			errs = append(errs, k.updateStatus(ctx, tracked, func(pod *v1.Pod) {
				markExited(pod, builders.SIGTERMExitCode)
				tracked.setPreemptedStatus(&pod.Status)
			}))
		}
	}
	return errors.Join(errs...)
}

func (k *Kubelet) reportAdmission(ctx context.Context, tracked trackedPod) (err error) {
	if !tracked.admission.Admit {
		err = k.updateStatus(ctx, tracked, func(pod *v1.Pod) { markRejected(pod, tracked.admission) })
	} else {
		err = k.updateStatus(ctx, tracked, markRunning)
		if err == nil {
			tracked.runningSince = time.Now()
		}
	}
	tracked.admissionReported = err == nil
	return err
}
