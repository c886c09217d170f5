package kubelet

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// syncRunningPods reports the pods whose readiness delay or run duration has elapsed.
func (k *Kubelet) syncRunningPods(ctx context.Context, pods []trackedPod) error {
	var errs []error
	for _, pod := range pods {
		if !pod.runningSince.IsZero() && pod.isActive() {
			errs = append(errs, k.syncRunningPod(ctx, pod))
		}
	}
	return errors.Join(errs...)
}

func (k *Kubelet) syncRunningPod(ctx context.Context, tracked trackedPod) (err error) {
	if duration, exits := builders.GetRunDuration(tracked.Pod); exits && k.checkDeadline(tracked, tracked.runningSince.Add(duration)) {
		return k.reportExit(ctx, tracked, builders.GetExitCode(tracked.Pod))
	}
	delay := builders.GetReadinessDelay(tracked.Pod)
	if delay > 0 && !tracked.readinessReported && k.checkDeadline(tracked, tracked.runningSince.Add(delay)) {
		err = k.updateStatus(ctx, tracked, func(pod *v1.Pod) { setReadiness(pod, builders.GetReadiness(pod) == v1.ConditionTrue) })
		tracked.readinessReported = err == nil
	}
	return err
}
