package scheduler

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestAnotherSchedulersNominatedPodKeepsItsCapacity(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Enforce", "Observe"} {
		t.Run(mode, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newFullNode("node", newLowPriorityPod("victim").CPU("2").NeverStops()), newHighPriorityPod("theirs"))
			c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
			c.WaitForPod("theirs", controlplane.NominatedTo("node"))
			c.WaitForPod("victim", controlplane.Terminating())
			s := c.StartScheduler(asSecondScheduler("mode: " + mode))

			ours := builders.Pod("").Priority(500).Scheduler("second")
			c.Create(ours.Copy("fits-now").CPU("2"), ours.Copy("fits-later").CPU("4"))
			c.WaitForPod("fits-now", controlplane.Unschedulable(nomination.MessageForeign))
			c.WaitForPod("fits-later", controlplane.Unschedulable("Insufficient cpu"))
			expectMetric(t, s, 0, "rescheduler_plans_total")

			t.Log("The capacity is free once that nomination ends.")
			c.DeletePod("theirs")
			c.DeletePod("fits-later")
			c.WaitForPod("fits-now", controlplane.Running())
			expectPreempted(t, c, 1)
		})
	}
}

func TestAnotherSchedulersPreemptorDisplacesOursWithoutWaste(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("other").CPU("6"), newLowPriorityPod("next").Priority(2).On("other"))
	h := holdNode(t, c, newHeldPreemptor())
	h.Create(newHighPriorityPod("theirs").Priority(2000).CPU("8"))
	h.WaitForPod("preemptor", controlplane.RunningOn("other"))
	waitForHolds(t, h.Cluster, 0)
	forceDeletePod(t, h.Cluster, "victim")
	h.WaitForPod("theirs", controlplane.RunningOn("node"))
	h.ExpectEvicted("victim", "next")
	expectNoWastedRound(t, h.second)
}

func TestAnotherSchedulersNominatedPodCountsForAntiAffinity(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("victim").NeverStops()), newHighPriorityPod("theirs").CPU("2").AntiAffinity(v1.LabelHostname, "app", "noisy"))
	c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
	c.WaitForPod("theirs", controlplane.NominatedTo("node"))
	c.StartScheduler(withSchedulerName("second"))
	c.Create(builders.Pod("noisy").CPU("0").Label("app", "noisy").Scheduler("second"))
	c.WaitForPod("noisy", controlplane.Unschedulable(nomination.MessageAntiAffinity))
}

// The first process holds against the second, which also sees its preemptor. That must count once.
func TestTwoProcessesShareANode(t *testing.T) {
	c := acquireCluster(t)
	victim := newLowPriorityPod("").Scheduler("second").NeverStops().GracePeriod(600).On("node")
	c.Create(builders.Node("node").CPU("8"), victim.Copy("one"), victim.Copy("two").Priority(2))
	c.StartScheduler(withSchedulerName("first"))
	c.StartScheduler(withSchedulerName("second"))

	c.Create(newHighPriorityPod("early").Scheduler("first"))
	c.WaitForPod("one", controlplane.Terminating())
	c.WaitForPod("early", controlplane.NominatedTo("node"))
	c.Create(newHighPriorityPod("late").Scheduler("second"))
	c.WaitForPod("two", controlplane.Terminating())

	forceDeletePod(t, c, "one")
	forceDeletePod(t, c, "two")
	c.WaitForPod("early", controlplane.RunningOn("node"))
	c.WaitForPod("late", controlplane.RunningOn("node"))
	waitForHolds(t, c, 0)
}
