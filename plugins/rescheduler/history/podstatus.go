package history

import (
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// earlyFailurePeriod is how long an admitted preemptor must not fail for its round to have succeeded.
const earlyFailurePeriod = time.Minute

// RejectionPrefix begins the status message of a pod that failed the kubelet's admission.
const RejectionPrefix = "Pod was rejected"

// IsAdmittedByKubelet reports whether a pod got what it preempted for. The kubelet gives
// every pod that it admits a Ready condition, true or false. A rejected pod gets one only
// if it is deleted while a finalizer holds it, and keeps RejectionPrefix in its message.
func IsAdmittedByKubelet(pod *v1.Pod) bool {
	if pod.Spec.NodeName == "" || resourcehelper.IsPodResizeDeferred(pod) || strings.HasPrefix(pod.Status.Message, RejectionPrefix) {
		return false
	}
	phase := pod.Status.Phase
	return phase == v1.PodRunning || phase == v1.PodSucceeded || podutil.GetPodReadyCondition(pod.Status) != nil
}

// hasSchedulerError reports whether a pod's last scheduling or binding cycle ended with an error.
func hasSchedulerError(pod *v1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	return scheduled != nil && scheduled.Reason == v1.PodReasonSchedulerError
}

// getStartTime returns status.startTime, or notBefore if that is later or the pod has none.
func getStartTime(pod *v1.Pod, notBefore time.Time) time.Time {
	if start := pod.Status.StartTime; start != nil && start.After(notBefore) {
		return start.Time
	}
	return notBefore
}

// getFinishTime returns when a terminal pod's last container stopped, or else when it started.
func getFinishTime(pod *v1.Pod, notBefore time.Time) time.Time {
	finish := getStartTime(pod, notBefore)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if terminated := container.State.Terminated; terminated != nil && terminated.FinishedAt.After(finish) {
			finish = terminated.FinishedAt.Time
		}
	}
	return finish
}
