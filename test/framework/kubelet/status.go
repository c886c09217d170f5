package kubelet

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	kubecontainer "k8s.io/kubernetes/pkg/kubelet/container"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/kubernetes/pkg/kubelet/status"
	kubetypes "k8s.io/kubernetes/pkg/kubelet/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// updateStatus fails with a conflict if the cached pod is stale, so it never overwrites another client's condition.
func (k *Kubelet) updateStatus(ctx context.Context, tracked trackedPod, mutate func(*v1.Pod)) error {
	pod := tracked.DeepCopy()
	mutate(pod)
	if _, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
		return err
	}
	tracked.terminal = podutil.IsPodTerminal(pod)
	return nil
}

// markRejected also removes the conditions that the kubelet owns, including PodScheduled.
func markRejected(pod *v1.Pod, result *lifecycle.PodAdmitResult) {
	pod.Status.Phase = v1.PodFailed
	pod.Status.Reason, pod.Status.Message = result.Reason, "Pod was rejected: "+result.Message
	pod.Status.StartTime = new(metav1.Now())
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(condition v1.PodCondition) bool {
		return kubetypes.PodConditionByKubelet(condition.Type)
	})
}

func markRunning(pod *v1.Pod) {
	startTime := metav1.Now()
	if t, ok := builders.GetStartTime(pod); ok {
		startTime = metav1.NewTime(t)
	}
	pod.Status.Phase, pod.Status.StartTime = v1.PodRunning, &startTime
	for _, container := range pod.Spec.InitContainers {
		containerStatus := newContainerStatus(container, &container.Resources, startTime)
		containerStatus.Ready = true
		if !podutil.IsRestartableInitContainer(&container) {
			markContainerExited(&containerStatus, 0)
		}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, containerStatus)
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, newContainerStatus(container, builders.GetAllocated(pod, container), startTime))
	}

	conditionCount := len(pod.Status.Conditions)
	for _, conditionType := range []v1.PodConditionType{v1.PodScheduled, v1.PodReadyToStartContainers, v1.PodInitialized} {
		podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: conditionType, Status: v1.ConditionTrue})
	}
	setReadiness(pod, builders.GetReadiness(pod) == v1.ConditionTrue && builders.GetReadinessDelay(pod) == 0)
	for i := conditionCount; i < len(pod.Status.Conditions); i++ {
		pod.Status.Conditions[i].LastTransitionTime = startTime
	}
}

func newContainerStatus(container v1.Container, allocated *v1.ResourceRequirements, startTime metav1.Time) v1.ContainerStatus {
	return v1.ContainerStatus{
		Name:               container.Name,
		Image:              container.Image,
		Started:            new(true),
		State:              v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: startTime}},
		Resources:          allocated,
		AllocatedResources: allocated.Requests,
	}
}

func setReadiness(pod *v1.Pod, ready bool) {
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].Ready = ready
	}
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	podutil.UpdatePodCondition(&pod.Status, new(status.GenerateContainersReadyCondition(pod, &pod.Status, containers, pod.Status.Phase)))
	podutil.UpdatePodCondition(&pod.Status, new(status.GeneratePodReadyCondition(pod, &pod.Status, pod.Status.Conditions, containers, pod.Status.Phase)))
}

// markExited sets the terminal status of a pod whose containers exited with exitCode.
func markExited(pod *v1.Pod, exitCode int32) {
	pod.Status.Phase = v1.PodSucceeded
	if exitCode != 0 {
		pod.Status.Phase = v1.PodFailed
	}
	for _, containers := range [][]v1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range containers {
			markContainerExited(&containers[i], exitCode)
		}
	}
	if len(pod.Status.ContainerStatuses) == 0 {
		markNeverStarted(pod)
	}
	podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: v1.PodReadyToStartContainers, Status: v1.ConditionFalse})
	setReadiness(pod, false)
}

// markNeverStarted sets the status of a terminated pod for which the runtime has no containers.
func markNeverStarted(pod *v1.Pod) {
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{
			Name: container.Name, Image: container.Image, Started: new(false),
			State: v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 137, Reason: kubecontainer.ContainerReasonStatusUnknown}},
		})
	}
	podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: v1.PodScheduled, Status: v1.ConditionTrue})
	podutil.UpdatePodCondition(&pod.Status, new(status.GeneratePodInitializedCondition(pod, &pod.Status, pod.Status.ContainerStatuses, pod.Status.Phase)))
}

func markContainerExited(container *v1.ContainerStatus, exitCode int32) {
	running := container.State.Running
	if running == nil {
		return
	}
	reason := "Completed"
	if exitCode != 0 {
		reason = "Error"
	}
	container.Started = new(false)
	container.State = v1.ContainerState{Terminated: &v1.ContainerStateTerminated{
		ExitCode: exitCode, Reason: reason, StartedAt: running.StartedAt, FinishedAt: metav1.Now(),
	}}
}
