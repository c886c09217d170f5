package kubelet

import (
	"context"
	"errors"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func (k *Kubelet) syncTerminatingPods(ctx context.Context, node *v1.Node, pods []trackedPod) error {
	if getNodeCondition(node, v1.NodeReady).Status == v1.ConditionUnknown {
		return nil
	}
	var errs []error
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil && !pod.deleted {
			errs = append(errs, k.syncTerminatingPod(ctx, pod))
		}
	}
	return errors.Join(errs...)
}

// syncTerminatingPod makes the pod terminal after its stop delay, and then deletes it.
func (k *Kubelet) syncTerminatingPod(ctx context.Context, pod trackedPod) error {
	if pod.terminatingSince.IsZero() {
		pod.terminatingSince = time.Now()
	}
	if !pod.terminal && !podutil.IsPodTerminal(pod.Pod) {
		delay, stops := builders.GetStopDelay(pod.Pod)
		if !stops || !k.checkDeadline(pod, pod.terminatingSince.Add(delay)) {
			return nil
		}
		if err := k.reportExit(ctx, pod, builders.SIGTERMExitCode); err != nil {
			return err
		}
	} else if pod.admission != nil && !pod.admission.Admit {
		// Upstream's kubelet generates a full status, with a Ready condition, for a rejected pod that is deleted.
		if err := k.reportExit(ctx, pod, builders.SIGTERMExitCode); err != nil {
			return err
		}
	}
	err := k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	pod.deleted = true
	return nil
}

// reportExit writes the terminal status. Like upstream's kubelet, it restores
// the DisruptionTarget condition that the pod had at its deletion.
func (k *Kubelet) reportExit(ctx context.Context, tracked trackedPod, exitCode int32) error {
	return k.updateStatus(ctx, tracked, func(pod *v1.Pod) {
		markExited(pod, exitCode)
		if condition, found := k.disruptionConditions.Load(pod.UID); found {
			podutil.UpdatePodCondition(&pod.Status, condition.(*v1.PodCondition).DeepCopy())
		}
	})
}

// recordDisruptionCondition runs in the event handler, because a worker may see only a later version of the pod.
func (k *Kubelet) recordDisruptionCondition(oldObj, obj any) {
	pod, isPod := obj.(*v1.Pod)
	if !isPod || pod.DeletionTimestamp == nil || oldObj.(*v1.Pod).DeletionTimestamp != nil {
		return
	}
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget); condition != nil {
		k.disruptionConditions.Store(pod.UID, condition)
	}
}

func (k *Kubelet) forgetDisruptionCondition(obj any) {
	if pod, isPod := obj.(*v1.Pod); isPod {
		k.disruptionConditions.Delete(pod.UID)
	}
}
