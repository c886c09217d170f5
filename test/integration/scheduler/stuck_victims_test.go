package scheduler

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestReplansAfterAStuckVictim(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("stuck").GracePeriod(1).NeverStops().Scheduler(otherSchedulerName)), newFullNode("b", newLowPriorityPod("next").Priority(2)), newHighPriorityPod("preemptor"))
	s := c.StartScheduler(withArgs("stuckVictimTimeout: 2s"))

	c.WaitForPod("preemptor", controlplane.RunningOn("b"))
	c.WaitForEvent("preemptor", "VictimStuck", "stuck (priority 1)")
	c.ExpectEvicted("stuck", "next")
	expectMetric(t, s, 1, "rescheduler_stuck_victims_total")
	waitForHolds(t, c, 0)

	c.Create(newHighPriorityPod("second"))
	c.WaitForPod("second", controlplane.Unschedulable("stuck past its deletion time (stuck)"))
}

func TestStuckVictimOnAnotherNodeIsNamed(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("large").Zone("east"), builders.Node("small").Zone("east").CPU("1"),
		newLowPriorityPod("blocker").CPU("1").Label("app", "noisy").GracePeriod(1).NeverStops().On("small"),
		newHighPriorityPod("preemptor").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
	c.StartScheduler(withArgs("stuckVictimTimeout: 2s"))
	c.WaitForEvent("preemptor", "VictimStuck", "blocker (priority 1)")
}

func TestReplicasReplanAfterStuckVictims(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(newFullNodes(3, newLowPriorityPod("stuck").GracePeriod(1).NeverStops()), newFullNodes(3, newLowPriorityPod("next").Priority(2)))
	s := c.StartScheduler(withArgs("stuckVictimTimeout: 2s"))
	c.Create(newHighPriorityPod("web").Deployment(3))
	waitForWorkload(c, "web", 3, controlplane.Running())
	expectPreempted(t, c, 6)
	expectMetric(t, s, 0, "rescheduler_refusals_total", "reason", "Paused")
}
