//go:build linux

package kubelet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// expectConditions compares all conditions of pod with expected, given as TYPE=STATUS.
func (f *fixture) expectConditions(pod *v1.Pod, expected ...string) {
	f.Helper()
	var actual []string
	for _, condition := range pod.Status.Conditions {
		actual = append(actual, fmt.Sprintf("%s=%s", condition.Type, condition.Status))
	}
	if !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
		f.Errorf("pod %s has conditions %q, expected %q", pod.Name, actual, expected)
	}
}

// expectExited checks the status of a terminal pod that was admitted.
func (f *fixture) expectExited(pod *v1.Pod, expectedPhase v1.PodPhase, expectedExitCode int32) {
	f.Helper()
	state := pod.Status.ContainerStatuses[0].State.Terminated
	if pod.Status.Phase != expectedPhase || state == nil || state.ExitCode != expectedExitCode || state.FinishedAt.IsZero() {
		f.Errorf("pod %s is %s with container state %v, expected %s with exit code %d and finishedAt",
			pod.Name, pod.Status.Phase, state, expectedPhase, expectedExitCode)
	}
	// The real kubelet may report the stopped sandbox in a later update.
	pod = f.waitForPod(pod.Name, controlplane.PodIs("reported without a sandbox", func(pod *v1.Pod) bool {
		_, condition := podutil.GetPodCondition(&pod.Status, v1.PodReadyToStartContainers)
		return condition != nil && condition.Status == v1.ConditionFalse
	}))
	f.expectConditions(pod, "PodScheduled=True", "PodReadyToStartContainers=False", "Initialized=True", "ContainersReady=False", "Ready=False")
}

func addReadinessProbe(pod *v1.Pod) {
	pod.Spec.Containers[0].ReadinessProbe = &v1.Probe{Exec: &v1.ExecAction{Command: []string{"true"}}, PeriodSeconds: 1}
}

// The scheduler infers from the presence of a Ready condition that a pod was admitted.
func TestAdmissionAddsReadyCondition(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		f.expectRejected(builders.Pod("rejected").CPU("5"), "OutOfcpu")
		f.expectConditions(f.expectAdmitted(builders.Pod("unready").Unready().With(addReadinessProbe)),
			"PodScheduled=True", "PodReadyToStartContainers=True", "Initialized=True", "ContainersReady=False", "Ready=False")

		f.expectAdmitted(builders.Pod("ready").ReadyAfter(time.Second).With(addReadinessProbe))
		f.expectConditions(f.waitForPod("ready", controlplane.PodIs("Ready", podutil.IsPodReady)),
			"PodScheduled=True", "PodReadyToStartContainers=True", "Initialized=True", "ContainersReady=True", "Ready=True")

		// A rejection removes even PodScheduled.
		f.expectConditions(f.waitUntilTerminal("rejected"))
	})
}

// A Ready condition does not prove the admission of a pod that has a deletionTimestamp.
func TestDeletedRejectedPodGetsReadyCondition(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		f.expectRejected(builders.Pod("rejected").CPU("5").With(addFinalizer), "OutOfcpu")
		f.deletePod("rejected", metav1.DeleteOptions{})
		pod := f.waitForPod("rejected", controlplane.PodIs("reported with terminated containers", func(pod *v1.Pod) bool {
			return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Terminated != nil
		}))
		f.expectConditions(pod, "PodScheduled=True", "PodReadyToStartContainers=False", "Initialized=True", "ContainersReady=False", "Ready=False")
		if pod.Status.Reason != "OutOfcpu" || !strings.HasPrefix(pod.Status.Message, "Pod was rejected: ") {
			f.Errorf("pod has reason %q and message %q, expected those of its rejection", pod.Status.Reason, pod.Status.Message)
		}
		if state := pod.Status.ContainerStatuses[0].State.Terminated; state.Reason != "ContainerStatusUnknown" || !state.StartedAt.IsZero() {
			f.Errorf("container has state %v, expected reason ContainerStatusUnknown and no startedAt", state)
		}
	})
}

func TestExitedPodIsTerminalAndReleasesResources(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		f.bindPod(builders.Pod("succeeds").CPU("2").SucceedsAfter(time.Second))
		f.bindPod(builders.Pod("fails").CPU("2").FailsAfter(time.Second))
		f.expectExited(f.waitUntilTerminal("succeeds"), v1.PodSucceeded, 0)
		f.expectExited(f.waitUntilTerminal("fails"), v1.PodFailed, 1)
		f.expectAdmitted(builders.Pod("next").CPU("4"))
	})
}
