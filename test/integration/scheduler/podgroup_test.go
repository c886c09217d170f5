package scheduler

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// createPodGroup creates a pod group of the pod's name and priority, and makes the pod a member.
func createPodGroup(c *clustertest.Cluster, group *st.PodGroupWrapper, pod *builders.PodBuilder) *builders.PodBuilder {
	template := pod.Obj()
	obj := group.Name(template.Name).Namespace(template.Namespace).Obj()
	obj.Spec.PriorityClassName, obj.Spec.Priority = template.Spec.PriorityClassName, template.Spec.Priority
	c.Create(builders.Of(obj))
	return pod.Label("gang", obj.Name).With(func(pod *v1.Pod) {
		pod.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: &obj.Name}
	})
}

func TestNativePodGroups(t *testing.T) {
	shared := startWithFeatureGate(t, "GenericWorkload", "--runtime-config=scheduling.k8s.io/v1beta1=true")
	runSubtest := func(name string, test func(*testing.T, *clustertest.Cluster)) {
		t.Run(name, func(t *testing.T) { test(t, shared.ForSubtest(t)) })
	}

	runSubtest("a victim of mode All is evicted with its group", func(_ *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(2, createPodGroup(c, st.MakePodGroup().MinCount(2).DisruptionModeAll(), newLowPriorityPod("all"))), newHighPriorityPod("preemptor"))
		c.StartScheduler(controlplane.SchedulerOptions{})
		c.WaitForPod("preemptor", controlplane.Running())
		c.WaitForPods(0, "gang", "all", controlplane.Running())
		c.ExpectEvicted("all-0", "all-1")
	})
	runSubtest("a standalone pod is evicted rather than a group of mode All", func(_ *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(2, createPodGroup(c, st.MakePodGroup().MinCount(2).DisruptionModeAll(), newLowPriorityPod("retained"))), newFullNode("z", newLowPriorityPod("standalone")), newHighPriorityPod("preemptor"))
		c.StartScheduler(controlplane.SchedulerOptions{})
		c.WaitForPod("preemptor", controlplane.RunningOn("z"))
		c.ExpectEvicted("standalone")
	})
	runSubtest("a group of mode All stays if one member must", func(t *testing.T, c *clustertest.Cluster) {
		member := createPodGroup(c, st.MakePodGroup().MinCount(2).DisruptionModeAll(), newLowPriorityPod("kept"))
		c.Create(newFullNode("a", member.Copy("free")), newFullNode("b", member.Copy("covered").Label("app", "covered")), newCoveringPDB(1), newHighPriorityPod("preemptor"))
		c.StartScheduler(controlplane.SchedulerOptions{})
		c.WaitForPod("preemptor", controlplane.Unschedulable(exhaustedPDBMessage))
		c.ExpectEvicted()

		setMinAvailable(t, c, 0)
		c.WaitForPod("preemptor", controlplane.Running())
	})
	runSubtest("a victim of mode Single is evicted alone", func(_ *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(2, createPodGroup(c, st.MakePodGroup().BasicPolicy().DisruptionModeSingle(), newLowPriorityPod("single"))), newHighPriorityPod("preemptor").PinnedTo("single-1"))
		s := c.StartScheduler(controlplane.SchedulerOptions{})
		c.WaitForPod("preemptor", controlplane.Running())
		c.ExpectEvicted("single-1")
		// Upstream serves these only with the gate on.
		s.WaitForMetric(1, "scheduler_preemption_evaluation_duration_seconds_count")
		s.WaitForMetric(1, "scheduler_preemption_execution_duration_seconds_count")
	})
	runSubtest("each member of a group has a hold", func(t *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(2, newLowPriorityPod("foreign").Scheduler(otherSchedulerName).NeverStops()), createPodGroup(c, st.MakePodGroup().MinCount(2), newHighPriorityPod("holding")).Times(2))
		c.StartScheduler(controlplane.SchedulerOptions{})
		if held := waitForHolds(t, c, 2); held[0].Status.NominatedNodeName == held[1].Status.NominatedNodeName {
			t.Errorf("both placeholders are on node %s", held[0].Status.NominatedNodeName)
		}
		for _, victim := range []string{"foreign-0", "foreign-1"} {
			c.WaitForPod(victim, controlplane.Terminating())
			forceDeletePod(t, c, victim)
		}
		c.WaitForPods(2, "gang", "holding", controlplane.Running())
		waitForHolds(t, c, 0)
	})
	runSubtest("a group waits for a PDB and then preempts", func(t *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(2, newCoveredPod("covered").NeverStops()), newCoveringPDB(1), createPodGroup(c, st.MakePodGroup().MinCount(2), newHighPriorityPod("waiting")).Times(2))
		s := c.StartScheduler(controlplane.SchedulerOptions{})
		c.WaitForEvent("waiting-0", "PreemptionFailed", exhaustedPDBMessage)
		s.WaitForMetric(1, "rescheduler_refusals_total", "reason", "Budget")
		c.WaitForPods(2, "gang", "waiting", controlplane.NominatedTo(""))
		c.ExpectEvicted()

		setMinAvailable(t, c, 0)
		for _, victim := range []string{"covered-0", "covered-1"} {
			c.WaitForPod(victim, isMarkedEvicted())
			forceDeletePod(t, c, victim)
		}
		c.WaitForPods(2, "gang", "waiting", controlplane.Running())
		if attempts := s.Metrics().Sum("scheduler_workload_preemption_attempts_total"); attempts == 0 || attempts > 15 {
			t.Errorf("upstream chose victims %v times", attempts)
		}
	})
	runSubtest("two groups wait for one PDB without retrying each other", func(t *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(4, newCoveredPod("covered")), newCoveringPDB(3),
			createPodGroup(c, st.MakePodGroup().MinCount(2), newHighPriorityPod("first")).Times(2), createPodGroup(c, st.MakePodGroup().MinCount(2), newHighPriorityPod("second")).Times(2))
		s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
		c.WaitForEvent("first-0", "PreemptionFailed", exhaustedPDBMessage)
		c.WaitForEvent("second-0", "PreemptionFailed", exhaustedPDBMessage)
		// A loop of retries would take turns with these pods, which have a lower priority.
		for i := range 10 {
			name := fmt.Sprint("marker-", i)
			c.Create(builders.Pod(name))
			c.WaitForPod(name, controlplane.Running())
		}
		if attempts := s.Metrics().Sum("scheduler_workload_preemption_attempts_total"); attempts > 6 {
			t.Errorf("upstream chose victims %v times", attempts)
		}
		if nominations := proxy.Requests(setsNomination); len(nominations) > 0 {
			t.Errorf("a rejected group was nominated: %v", nominations)
		}
		c.ExpectEvicted()
	})
	runSubtest("a group keeps its round when it gains a member", func(t *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNode("a", newCoveredPod("covered").GracePeriod(100).NeverStops()), newCoveringPDB(0), newFullNode("b", newLowPriorityPod("other").Priority(2)))
		c.WaitForPDB("covered", 1)
		s := c.StartScheduler(controlplane.SchedulerOptions{})
		// Upstream places a group by score alone, whatever its victims.
		member := createPodGroup(c, st.MakePodGroup().MinCount(1), newHighPriorityPod("growing").CPU("2").Prefers(v1.LabelHostname, "a"))
		c.Create(member)
		c.WaitForPod("covered", isMarkedEvicted())
		c.WaitForPod("growing", controlplane.NominatedTo("a"))

		// Its name sorts first.
		c.Create(member.Copy("added"))
		patchNode(t, c, "a", `{"metadata":{"labels":{"retry":"true"}}}`)
		c.WaitForPod("added", controlplane.Unschedulable(""))
		forceDeletePod(t, c, "covered")
		c.WaitForPods(2, "gang", "growing", controlplane.RunningOn("a"))
		c.ExpectEvicted("covered")
		expectNoWastedRound(t, s)
	})
	runSubtest("a group's round is not wasted if a higher pod is nominated to its capacity", func(t *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNodes(2, newLowPriorityPod("victim").GracePeriod(100).NeverStops()), createPodGroup(c, st.MakePodGroup().MinCount(1), newHighPriorityPod("displaced")))
		s := c.StartScheduler(controlplane.SchedulerOptions{})
		waitForPreempted(t, c, 1)

		c.Create(newHighPriorityPod("higher").Priority(2000))
		waitForPreempted(t, c, 2)
		expectNoWastedRound(t, s)
	})
	runSubtest("a group never evicts a mirror pod", func(_ *testing.T, c *clustertest.Cluster) {
		c.Create(newFullNode("node", builders.Pod("mirror").Mirror().CPU("4")), createPodGroup(c, st.MakePodGroup().MinCount(1), newHighPriorityPod("rejected")))
		c.StartScheduler(controlplane.SchedulerOptions{})
		c.WaitForEvent("rejected", "PreemptionFailed", "may not be evicted (Mirror)")
		c.ExpectEvicted()
	})
	runSubtest("a group that cannot be bound is paused", func(t *testing.T, c *clustertest.Cluster) {
		denyBindings(c, "unbindable")
		c.Create(builders.Node("node"), newLowPriorityPod("victim").ReplicaSet(1))
		c.StartScheduler(controlplane.SchedulerOptions{Config: "podMaxBackoffSeconds: 2"})
		waitForReplicas(t, c, "victim", 1)

		c.Create(createPodGroup(c, st.MakePodGroup().MinCount(1), newHighPriorityPod("unbindable")))
		c.WaitForEvent("unbindable", "PreemptionPaused", "")
		c.WaitForPod("unbindable", controlplane.NominatedTo(""))
		if evicted := c.ListEvicted(); len(evicted) != maxWastedRounds {
			t.Errorf("evicted %q", evicted)
		}
	})
}
