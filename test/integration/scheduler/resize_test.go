package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestResizePreemption(t *testing.T) {
	c := startWithFeatureGate(t, "InPlacePodVerticalScalingSchedulerPreemption")
	c.Create(
		builders.Node("node").CPU("6"), newHighPriorityPod("growing").CPU("2").On("node"),
		newCoveredPod("covered").CPU("1").On("node"), newCoveringPDB(1),
		newLowPriorityPod("needed").Priority(2).CPU("1").NeverStops().Scheduler(otherSchedulerName).On("node"), newLowPriorityPod("retained").Priority(3).CPU("2").On("node"),
		newFullNode("other", newLowPriorityPod("cheap").Priority(0)),
	)
	s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	patch := func(subresource, text string) {
		_, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Patch(t.Context(), "growing", types.StrategicMergePatchType, []byte(text), metav1.PatchOptions{}, subresource)
		require.NoError(t, err)
	}
	patch("resize", `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"3"}}}]}}`)
	patch("status", `{"status":{"conditions":[{"type":"PodResizePending","status":"True","reason":"Deferred"}]}}`)

	c.WaitForPod("needed", isMarkedPreempted())
	s.Restart()
	s.WaitForMetric(1, "scheduler_preemption_attempts_total")
	forceDeletePod(t, c, "needed")
	s.WaitForMetric(2, "scheduler_schedule_attempts_total")
	c.ExpectEvicted("needed")
	if holds := proxy.Requests(placesHold); len(holds) > 0 {
		t.Errorf("the scheduler made %v", holds)
	}
}
