//go:build linux

package kubelet

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestPreemptionOnRealKubelet(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		pdbs           builders.Group
		expectedMethod string
		expectedReason string
	}{
		"victim without a PDB": {nil, "delete", v1.PodReasonPreemptionByScheduler},
		"victim with a PDB":    {builders.Group{builders.PDB("victim").Selects("app", "victim").MinAvailable(0)}, "eviction", evictionReason},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t)
			c.GrantOptionalPermissions()
			c.StartDisruptionController(0)
			startHollowKubelet(t, c.Cluster, builders.Node("node"))
			// The finalizer also checks that the preemptor does not wait for the removal of the pod object.
			c.Create(builders.Pod("victim").Label("app", "victim").Priority(1).CPU("4").StopsAfter(time.Second).With(addFinalizer).On("node"))
			c.WaitForPod("victim", controlplane.PodIs("Ready", podutil.IsPodReady))
			c.Create(tc.pdbs)
			scheduler := c.StartScheduler(controlplane.SchedulerOptions{})

			c.Create(builders.Pod("preemptor").Priority(1000).CPU("4"))
			c.WaitForPod("preemptor", controlplane.RunningOn("node"))
			expectDisruptionReason(t, c.WaitForPod("victim", controlplane.PodIs("terminal", podutil.IsPodTerminal)), tc.expectedReason)
			c.WaitForEvent("victim", "Preempted", "on node node")
			c.ExpectEvicted("victim")
			scheduler.WaitForMetric(1, "rescheduler_victims_total", "method", tc.expectedMethod)

			// A round still open at the preemptor's deletion would count as wasted. A pod that
			// needs the same CPUs is bound only after the scheduler has received that deletion.
			c.DeletePod("preemptor")
			c.WaitForPod("preemptor", controlplane.Gone())
			c.Create(builders.Pod("next").CPU("4"))
			c.WaitForPod("next", controlplane.RunningOn("node"))
			if samples := scheduler.Metrics()["rescheduler_wasted_rounds_total"]; len(samples) == 0 || scheduler.Metrics().Sum("rescheduler_wasted_rounds_total") != 0 {
				t.Errorf("rescheduler_wasted_rounds_total is %v, expected 0", samples)
			}
		})
	}
}
