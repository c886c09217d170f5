package scheduler

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func TestCapacityThatHigherPodsTakeIsNotWasted(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(newFullNodes(10, newLowPriorityPod("victim").NeverStops()))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newHighPriorityPod("web").Deployment(3))
	waitForWorkload(c, "web", 3, isNominated())
	waitForPreempted(t, c, 3)

	c.Create(newHighPriorityPod("higher").Priority(2000).Deployment(3))
	waitForPreempted(t, c, 6)
	finishTerminating(t, c)
	waitForWorkload(c, "higher", 3, controlplane.Running())
	waitForWorkload(c, "web", 3, controlplane.Running())
	expectPreempted(t, c, 6)
	expectNoWastedRound(t, s)
}

func TestLowerPodOnSpareCapacityDoesNotWasteARound(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node").CPU("8"), newLowPriorityPod("victim").CPU("1").Label("app", "noisy").GracePeriod(100).NeverStops().On("node"),
		newHighPriorityPod("preemptor").AntiAffinity(v1.LabelHostname, "app", "noisy"))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("victim", controlplane.Terminating())
	c.Create(newLowPriorityPod("lower").CPU("3"))
	c.WaitForPod("lower", controlplane.Running())

	c.Create(newHighPriorityPod("higher").Priority(2000).CPU("3"))
	c.WaitForPod("higher", controlplane.Running())
	forceDeletePod(t, c, "victim")
	c.WaitForPod("preemptor", controlplane.Running())
	expectNoWastedRound(t, s)
}

func TestZoneThatAHigherPodTakesIsNotWasted(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("east").Zone("east"), newLowPriorityPod("first").GracePeriod(100).NeverStops().On("east"), builders.Node("small").Zone("east").CPU("1"),
		builders.Node("west").Zone("west"), newLowPriorityPod("second").Priority(2).On("west"), newHighPriorityPod("preemptor").Label("app", "noisy"))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("first", controlplane.Terminating())

	c.Create(newHighPriorityPod("higher").Priority(2000).CPU("1").PinnedTo("small").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
	c.WaitForPod("higher", controlplane.Running())
	forceDeletePod(t, c, "first")
	c.WaitForPod("preemptor", controlplane.RunningOn("west"))
	expectNoWastedRound(t, s)
}

func TestDaemonSetThatIsEditedWhileItWaitsEvictsOnce(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(builders.Node("node").Times(6))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newLowPriorityPod("batch").CPU("2").NeverStops().Deployment(12))
	waitForWorkload(c, "batch", 12, controlplane.Running())
	c.Create(newHighPriorityPod("agent").Priority(builders.NodeCritical).DaemonSet().With(setMaxUnavailable(6)))
	waitForPreempted(t, c, 12)

	for _, revision := range []string{"1", "2", "3", "4"} {
		restartDaemonSet(t, c, "agent", revision)
		c.WaitForPods(6, "revision", revision, isNominated())
	}
	finishTerminating(t, c)
	waitForWorkload(c, "agent", 6, controlplane.Running())
	expectPreempted(t, c, 12)
	expectNoWastedRound(t, s)
}

func TestScaleDownWhileWaitingCountsOnceAndDelaysNothing(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(newFullNodes(12, newLowPriorityPod("victim").NeverStops()))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newHighPriorityPod("web").Deployment(6))
	victims := waitForPreempted(t, c, 6)
	scaleDeployment(t, c, "web", 0)
	waitForWorkload(c, "web", 0, controlplane.PodIs("present", func(*v1.Pod) bool { return true }))
	finishTerminating(t, c)
	for _, victim := range victims {
		c.Create(newLowPriorityPod(victim.Name + "-replacement").NeverStops().On(victim.Spec.NodeName))
	}

	scaleDeployment(t, c, "web", 6)
	waitForPreempted(t, c, 12)
	expectMetric(t, s, 1, "rescheduler_wasted_rounds_total")
	expectMetric(t, s, 0, "rescheduler_refusals_total", "reason", "Paused")
}

func TestRestartInABurstWastesNoRound(t *testing.T) {
	const replicas = 100
	c := startWorkloadCluster(t)
	var nodes builders.Group
	for i := range replicas / 2 {
		name := fmt.Sprint("node-", i)
		nodes = append(nodes, builders.Node(name), newLowPriorityPod(name).CPU("1").StopsAfter(time.Second).On(name).Times(4))
	}
	c.Create(nodes, newHighPriorityPod("web").CPU("2").Deployment(replicas))
	waitForWorkload(c, "web", replicas, controlplane.PodIs("present", func(*v1.Pod) bool { return true }))
	proxy := c.StartProxy()
	// Most rounds are recorded by then, and some have evicted one of their two victims.
	blocked := make(chan struct{})
	unblock := proxy.Inject(faultproxy.MatchRequest("delete", "pods"), faultproxy.Fault{Skip: 15, Times: 1, Before: func(faultproxy.Request) { close(blocked) }})
	s := c.StartScheduler(controlplane.SchedulerOptions{Connection: proxy.Connection(), Config: "clientConnection: {qps: 200, burst: 100}"})
	waitForRequest(t, blocked)
	s.Kill()
	unblock()

	s.Restart()
	waitForWorkload(c, "web", replicas, controlplane.Running())
	expectPreempted(t, c, 2*replicas)
	expectNoWastedRound(t, s)
}

func TestJobWhosePodsFailAtOnceIsPaused(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node"), newLowPriorityPod("victim").ReplicaSet(1))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	// The test creates the pods, because the Job controller would back off for minutes.
	pod := newHighPriorityPod("").OwnedBy("Job", "job").FailsAfter(time.Second).With(func(pod *v1.Pod) { pod.Spec.RestartPolicy = v1.RestartPolicyNever })
	for i := range maxWastedRounds {
		waitForReplicas(t, c, "victim", 1)
		name := fmt.Sprint("try-", i)
		c.Create(pod.Copy(name))
		c.WaitForPod(name, controlplane.PodIs("failed", func(pod *v1.Pod) bool { return pod.Status.Phase == v1.PodFailed }))
	}
	waitForReplicas(t, c, "victim", 1)
	s.WaitForMetric(1, "rescheduler_pauses_total", "scope", "controller")

	s.Restart()
	c.Create(pod.Copy("last"))
	c.WaitForPod("last", isPaused())
	expectPreempted(t, c, maxWastedRounds)
}

func TestPausedPodStillUsesCapacityThatIsBeingFreed(t *testing.T) {
	c := acquireCluster(t)
	c.Kubelet.RejectPods(func(pod *v1.Pod) bool { return pod.Name == "rejected" })
	c.Create(newFullNode("a", newLowPriorityPod("victim")), newFullNode("b", newLowPriorityPod("terminating").Priority(2).GracePeriod(100).NeverStops()), newFullNode("c", newLowPriorityPod("other").Priority(3).GracePeriod(1)))
	s := c.StartScheduler(withArgs("maxWastedRounds: 1"))
	replica := newHighPriorityPod("").Priority(builders.ClusterCritical).OwnedBy("ReplicaSet", "web")
	c.Create(replica.Copy("rejected"))
	s.WaitForMetric(1, "rescheduler_pauses_total", "scope", "controller")
	c.Create(newLowPriorityPod("replacement").On("a"))

	c.DeletePod("terminating")
	c.WaitForPod("terminating", controlplane.Terminating())
	c.Create(replica.Copy("next"))
	c.WaitForPod("next", controlplane.NominatedTo("b"))
	expectPreempted(t, c, 1)
}

func TestRolloutEndsAPause(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Kubelet.RejectPods(func(pod *v1.Pod) bool {
		return pod.Labels[builders.WorkloadLabel] == "agent" && pod.Labels["revision"] == ""
	})
	c.Create(builders.Node("node"), newLowPriorityPod("batch").Deployment(1))
	c.StartScheduler(withArgs("maxWastedRounds: 1"))
	waitForWorkload(c, "batch", 1, controlplane.Running())
	c.Create(newHighPriorityPod("agent").DaemonSet())
	waitForWorkload(c, "agent", 1, isPaused())

	restartDaemonSet(t, c, "agent", "fixed")
	waitForWorkload(c, "agent", 1, controlplane.Running())
}

func TestSiblingsWhoseBindingsAreDeniedArePaused(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node"), newLowPriorityPod("victim").ReplicaSet(1))
	_, proxy := startBehindProxy(c, controlplane.SchedulerOptions{Config: "podMaxBackoffSeconds: 1"})
	waitForReplicas(t, c, "victim", 1)
	for _, name := range []string{"denied-0", "denied-1"} {
		proxy.Inject(faultproxy.MatchRequest("create", "pods/binding").Named(name), faultproxy.Fault{Status: http.StatusForbidden})
	}

	c.Create(newHighPriorityPod("denied").OwnedBy("ReplicaSet", "denied").Label("app", "denied").Times(2))
	c.WaitForPods(2, "app", "denied", isPaused())
	if victims := listPreempted(t, c); len(victims) > maxWastedRounds {
		t.Errorf("%d pods were preempted", len(victims))
	}
}
