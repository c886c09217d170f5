package scheduler

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestCapacityOfARestartingDaemonIsNotFree(t *testing.T) {
	c := startWorkloadCluster(t)
	var nodes builders.Group
	for i := range 24 {
		name := fmt.Sprint("node-", i)
		nodes = append(nodes, builders.Node(name), newLowPriorityPod(name).CPU("2").On(name))
	}
	c.Create(nodes, newHighPriorityPod("agent").CPU("2").Priority(builders.NodeCritical).NeverStops().DaemonSet().With(setMaxUnavailable(3)))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	waitForWorkload(c, "agent", 24, controlplane.Running())
	restartDaemonSet(t, c, "agent", "1")
	waitForWorkload(c, "agent", 3, controlplane.Terminating())

	c.Create(newHighPriorityPod("web").CPU("2").Deployment(3))
	waitForWorkload(c, "web", 3, controlplane.Running())
	for updated := 3; updated <= 24; updated += 3 {
		waitForWorkload(c, "agent", 3, controlplane.Terminating())
		finishTerminating(t, c)
		c.WaitForPods(updated, "revision", "1", controlplane.Running())
	}
	expectPreempted(t, c, 3)
	expectNoWastedRound(t, s)
}

func TestCriticalPodEvictsRatherThanWaitLonger(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		victimGraceSeconds int64
		expectedNode       string
	}{"the victim is faster": {30, "b"}, "the terminating pod is faster": {100, "a"}} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newFullNode("a", newLowPriorityPod("terminating").GracePeriod(70).NeverStops()), newFullNode("b", newLowPriorityPod("victim").GracePeriod(test.victimGraceSeconds).NeverStops()))
			c.DeletePod("terminating")
			c.Create(newHighPriorityPod("preemptor").Priority(builders.ClusterCritical))
			c.StartScheduler(controlplane.SchedulerOptions{})
			c.WaitForPod("preemptor", controlplane.NominatedTo(test.expectedNode))
		})
	}
}

func TestNoEvictionUnderNodePressureUntilItEnds(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(builders.Node("node").Condition(v1.NodeDiskPressure, v1.ConditionTrue).Taint(v1.TaintNodeDiskPressure, v1.TaintEffectNoSchedule),
		newLowPriorityPod("victim").On("node"), newHighPriorityPod("agent").DaemonSet())
	c.StartScheduler(controlplane.SchedulerOptions{})
	waitForWorkload(c, "agent", 1, controlplane.Unschedulable("whose kubelet would reject the pod"))
	c.ExpectEvicted()

	patchNode(t, c, "node", `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`, "status")
	waitForWorkload(c, "agent", 1, controlplane.Running())
}

func TestWaitsForTheCapacityOfATerminatingPod(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("terminating").Priority(2000).GracePeriod(90).NeverStops()), newFullNode("b", newLowPriorityPod("running")))
	c.DeletePod("terminating")
	c.StartScheduler(controlplane.SchedulerOptions{})

	c.Create(newHighPriorityPod("preemptor"))
	c.WaitForPod("preemptor", controlplane.NominatedTo("a"))
	c.WaitForEvent("preemptor", "Preempting", "with no eviction")

	// Only one preemptor may wait for that capacity.
	c.Create(newHighPriorityPod("second"))
	c.WaitForPod("second", controlplane.RunningOn("b"))
	forceDeletePod(t, c, "terminating")
	c.WaitForPod("preemptor", controlplane.RunningOn("a"))
	c.ExpectEvicted("terminating", "running")
}

func TestDoesNotWaitForAPodWithALongGracePeriod(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("slow").Priority(500).GracePeriod(3600).NeverStops()), newFullNode("b", newLowPriorityPod("running")))
	c.DeletePod("slow")
	c.Create(newHighPriorityPod("preemptor"))
	c.StartScheduler(controlplane.SchedulerOptions{})

	c.WaitForPod("preemptor", controlplane.RunningOn("b"))
}

func TestWaitsForItsOwnSlowVictim(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newReservedNode(), newFullNode("a", newLowPriorityPod("slow").GracePeriod(3600).NeverStops()), newFullNode("b", newLowPriorityPod("running").Priority(2)), newHighPriorityPod("preemptor"))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("slow", isMarkedPreempted())
	c.WaitForPod("preemptor", controlplane.NominatedTo("a"))

	retryPod(t, c, s, "preemptor")
	s.Restart()
	s.WaitForMetric(1, "scheduler_preemption_attempts_total")
	forceDeletePod(t, c, "slow")
	c.WaitForPod("preemptor", controlplane.RunningOn("a"))
	c.ExpectEvicted("slow")
}
