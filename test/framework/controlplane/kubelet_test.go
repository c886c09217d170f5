package controlplane_test

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestKubelet(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	expectRejection := func(pod *builders.PodBuilder, text string) {
		t.Helper()
		if err := c.Cluster.Create(t.Context(), pod); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("the error is %v, expected a rejection with %q", err, text)
		}
	}
	const stopDelay = 300 * time.Millisecond
	started := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	c.Create(
		builders.Node("node"),
		builders.Pod("stuck").CPU("2").On("node").NeverStops().StartedAt(started),
		builders.Pod("slow").CPU("2").On("node").StopsAfter(stopDelay),
	)
	if actual := c.Recorder.Pod("stuck").Status.StartTime; !actual.Time.Equal(started) {
		t.Errorf("the start time is %v, expected %v", actual, started)
	}

	deleted := time.Now()
	c.DeletePod("stuck")
	c.DeletePod("slow")
	c.WaitForPod("slow", controlplane.Gone())
	if took := time.Since(deleted); took < stopDelay {
		t.Errorf("the pod stopped in %v, expected at least %v", took, stopDelay)
	}
	c.WaitForPod("stuck", controlplane.Terminating())

	expectRejection(builders.Pod("large").CPU("3").On("node"), "enough resource: cpu")
	c.Create(builders.Pod("small").CPU("2").Request("example.com/license", "1").On("node"))

	c.Kubelet.RejectPods(func(pod *v1.Pod) bool { return pod.Name == "rejected" })
	expectRejection(builders.Pod("rejected").On("node"), "rejected by the test's predicate")
	c.ExpectEvicted("stuck", "slow")
}

func TestKubeletReportsReadinessAndExit(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	const delay = 300 * time.Millisecond
	c.Create(builders.Node("node"), builders.Pod("unready").On("node").ReadyAfter(time.Hour))
	if podutil.IsPodReady(c.Recorder.Pod("unready")) {
		t.Error("pod unready is Ready before its readiness delay has elapsed")
	}

	creationTime := time.Now()
	c.Create(builders.Pod("ready").On("node").ReadyAfter(delay))
	c.WaitForPod("ready", controlplane.PodIs("Ready", podutil.IsPodReady))
	if elapsed := time.Since(creationTime); elapsed < delay {
		t.Errorf("pod ready became Ready after %v, expected at least %v", elapsed, delay)
	}

	// Each pod requests all CPUs, so the second is admitted only if the first has released them.
	for phase, builder := range map[v1.PodPhase]*builders.PodBuilder{
		v1.PodSucceeded: builders.Pod("succeeds").SucceedsAfter(delay),
		v1.PodFailed:    builders.Pod("fails").FailsAfter(delay),
	} {
		creationTime = time.Now()
		c.Create(builder.CPU("4").On("node"))
		pod := c.WaitForPod(builder.Obj().Name, controlplane.PodIs("terminal", podutil.IsPodTerminal))
		if elapsed := time.Since(creationTime); pod.Status.Phase != phase || elapsed < delay {
			t.Errorf("pod %s is %s after %v, expected %s after at least %v", pod.Name, pod.Status.Phase, elapsed, phase, delay)
		}
		state := pod.Status.ContainerStatuses[0].State.Terminated
		if state == nil || state.FinishedAt.IsZero() || (state.ExitCode == 0) != (phase == v1.PodSucceeded) || podutil.IsPodReady(pod) {
			t.Errorf("pod %s has status %v, expected it not Ready, with finishedAt and the exit code for %s", pod.Name, &pod.Status, phase)
		}
	}
}
