package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const maxWastedRounds = 3

func TestSecondSchedulerWithoutHoldsCostsAtMostThreeRounds(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Enforce", "Observe"} {
		t.Run(mode, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(builders.Node("node"))
			c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
			s, proxy := startBehindProxy(c, asSecondScheduler("holdNamespace: '', mode: "+mode))
			victim := newLowPriorityPod("").CPU("2")
			c.Create(victim.Copy("fast").StopsAfter(500*time.Millisecond).ReplicaSet(1), victim.Copy("slow").StopsAfter(3*time.Second).ReplicaSet(1))
			waitForReplicas(t, c, "fast", 1)
			waitForReplicas(t, c, "slow", 1)

			c.Create(newHighPriorityPod("preemptor").Scheduler("second"))
			c.WaitForPod("preemptor", isEither(isPaused(), controlplane.Running()))
			// A plan that the other scheduler overtakes is recorded too, but evicts nobody.
			rounds, evicted := s.Metrics().Sum("rescheduler_plans_total", "kind", "evict"), c.ListEvicted()
			if rounds > maxWastedRounds || len(evicted) > 2*maxWastedRounds {
				t.Errorf("%v rounds evicted %q", rounds, evicted)
			}
			require.Empty(t, proxy.Requests(placesHold))
		})
	}
}

func TestDeniedBindingCostsAtMostThreeRoundsAcrossRestarts(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.StartReplicaSetController()
	denyBindings(c, "preemptor")
	c.Create(builders.Node("node"), newLowPriorityPod("victim").NeverStops().ReplicaSet(1))
	s := c.StartScheduler(controlplane.SchedulerOptions{Config: "podMaxBackoffSeconds: 2"})
	waitForReplicas(t, c, "victim", 1)

	c.Create(newHighPriorityPod("preemptor"))
	for range maxWastedRounds {
		victim := c.WaitForPods(1, builders.ReplicaSetLabel, "victim", controlplane.Terminating())[0].Name
		s.Restart()
		forceDeletePod(t, c, victim)
		c.WaitForPod(victim, controlplane.Gone())
	}
	c.WaitForPod("preemptor", isPaused())
	c.WaitForPod("preemptor", controlplane.NominatedTo(""))
	c.WaitForEvent("preemptor", "PreemptionPaused", "3 round(s)")
	s.WaitForMetric(1, "rescheduler_pauses_total", "scope", "pod")
	c.WaitForPod("preemptor", controlplane.PodIs("recorded as paused", func(pod *v1.Pod) bool {
		record, _ := history.ReadRecord(pod)
		return !record.PausedUntil().IsZero()
	}))

	s.Restart()
	s.WaitForMetric(1, "rescheduler_refusals_total", "reason", "Paused")
	if evicted := c.ListEvicted(); len(evicted) != maxWastedRounds {
		t.Errorf("evicted %q", evicted)
	}
}

func TestKubeletRejectionsCostAControllerAtMostThreeRounds(t *testing.T) {
	c := acquireCluster(t)
	c.Kubelet.RejectPods(func(pod *v1.Pod) bool { return pod.Labels[builders.ReplicaSetLabel] == "unbindable" })
	c.Create(builders.Node("node"), newLowPriorityPod("victim").PinnedTo("node").ReplicaSet(1))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	waitForReplicas(t, c, "victim", 1)

	// Critical pods are paused too.
	c.Create(newHighPriorityPod("unbindable").Priority(builders.ClusterCritical).PinnedTo("node").ReplicaSet(1))
	waiting := c.WaitForPods(1, builders.ReplicaSetLabel, "unbindable", controlplane.PodIs("paused", func(pod *v1.Pod) bool {
		return pod.Spec.NodeName == "" && isPaused().Met(pod)
	}))[0].Name
	c.WaitForEvent(waiting, "PreemptionPaused", "pods of the same controller")
	s.WaitForMetric(1, "rescheduler_pauses_total", "scope", "controller")
	if evicted := c.ListEvicted(); len(evicted) != maxWastedRounds {
		t.Fatalf("evicted %q", evicted)
	}

	// Neither a new pod nor a new process starts at zero.
	s.Kill()
	c.DeletePod(waiting)
	s.Restart()
	s.WaitForMetric(1, "rescheduler_refusals_total", "reason", "Paused")
	expectMetric(t, s, 0, "rescheduler_plans_total")

	c.Create(newFullNode("other", newLowPriorityPod("existing")), newHighPriorityPod("unrelated").OwnedBy("ReplicaSet", "unrelated").PinnedTo("other"))
	c.WaitForPod("unrelated", controlplane.Running())
}

func TestLargeScaleUpIsNeverPaused(t *testing.T) {
	c := acquireCluster(t)
	const nodes, replicas = 25, 90
	var full builders.Group
	for i := range nodes {
		node := fmt.Sprint("node-", i)
		full = append(full, builders.Node(node), newLowPriorityPod(node).CPU("1").StopsAfter(time.Second).On(node).Times(4))
	}
	c.Create(full)
	s := c.StartScheduler(controlplane.SchedulerOptions{Config: "clientConnection: {qps: 1000, burst: 1000}"})

	c.Create(newHighPriorityPod("service").CPU("1").ReplicaSet(replicas))
	waitForReplicas(t, c, "service", replicas)
	if evicted := len(c.ListEvicted()); evicted != replicas {
		t.Errorf("evicted %d pods for %d", evicted, replicas)
	}
	expectMetric(t, s, 0, "rescheduler_refusals_total", "reason", "Paused")
	expectMetric(t, s, 0, "rescheduler_wasted_rounds_total")
}
