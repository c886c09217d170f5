package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	settlePollInterval = 500 * time.Millisecond
	// The settle timeout is the sum of these two, and only the first one scales.
	scaledSettleTimeout = 6 * time.Minute
	fixedSettleTimeout  = 90 * time.Second
	// maxSchedulerBackoff is the default of podMaxBackoffSeconds.
	maxSchedulerBackoff = 10 * time.Second
	// takeoverQuietPeriod is short, because a new scheduler tries every pending pod at once.
	takeoverQuietPeriod = 5 * time.Second
)

// waitUntilScheduled waits until all pods of a new workload run. In the low tier they may also be unschedulable.
func (s *side) waitUntilScheduled(ctx context.Context, w script.Workload) error {
	return controlplane.Wait(ctx, "the pods of "+w.Name, func(context.Context) error {
		count := 0
		for _, pod := range s.cluster.Recorder.Pods() {
			if pod.Labels[builders.WorkloadLabel] == w.Name &&
				(controlplane.Running().Met(pod) || w.Priority == script.PriorityLow && controlplane.Unschedulable("").Met(pod)) {
				count++
			}
		}
		if count < w.Replicas {
			return fmt.Errorf("%d of %d are scheduled", count, w.Replicas)
		}
		return nil
	})
}

// waitUntilSettled waits until the cluster is idle and no pod has changed for
// the quiet period. It returns false if the timeout expires or ctx ends first.
func (s *side) waitUntilSettled(ctx context.Context, computeQuietPeriod func() time.Duration) bool {
	start, timeout := time.Now(), s.script.Scale(scaledSettleTimeout)+fixedSettleTimeout
	err := wait.PollUntilContextTimeout(ctx, settlePollInterval, timeout, false, func(context.Context) (bool, error) {
		return s.checkIdle() == nil && min(time.Since(start), time.Since(s.recorder.LastChange())) >= computeQuietPeriod(), nil
	})
	return err == nil
}

// computeQuietPeriod exceeds the backoffs of the scheduler and of the Job
// controller. It doubles while an upper-tier pod is pending, which is usually a failure.
func (s *side) computeQuietPeriod() time.Duration {
	period := maxSchedulerBackoff + s.script.Scale(jobBackoff/2)
	if slices.ContainsFunc(s.cluster.Recorder.Pods(), func(pod *v1.Pod) bool {
		return pod.Spec.NodeName == "" && *pod.Spec.Priority > script.PriorityLow
	}) {
		return 2 * period
	}
	return period
}

// checkIdle returns an error if a kubelet has yet to stop a pod, make it Ready or complete it.
func (s *side) checkIdle() error {
	for _, pod := range s.cluster.Recorder.Pods() {
		if pod.Namespace == config.DefaultHoldNamespace {
			continue // No kubelet removes a terminating placeholder. If it stays, it is a leftover.
		}
		isActive := pod.Spec.NodeName != "" && !podutil.IsPodTerminal(pod)
		willComplete := s.script.FindWorkload(pod.Labels[builders.WorkloadLabel]).RunTime > 0
		if pod.DeletionTimestamp != nil || isActive && (willComplete || !podutil.IsPodReady(pod)) {
			return fmt.Errorf("pod %s is %s", pod.Name, controlplane.Describe(pod))
		}
	}
	return nil
}
