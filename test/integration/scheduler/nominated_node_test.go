package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// The victim never terminates, so only the change itself can requeue the preemptor.
func TestNominatedNodeIsLost(t *testing.T) {
	t.Parallel()
	changes := map[string]func(*testing.T, *clustertest.Cluster){
		"deleted": func(t *testing.T, c *clustertest.Cluster) {
			require.NoError(t, c.Client.CoreV1().Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}))
		},
		"tainted": func(t *testing.T, c *clustertest.Cluster) {
			patchNode(t, c, "a", `{"spec":{"taints":[{"key":"broken","effect":"NoSchedule"}]}}`)
		},
		"unreachable": func(t *testing.T, c *clustertest.Cluster) {
			patchNode(t, c, "a", `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`, "status")
		},
		"claimed by a higher pod": func(_ *testing.T, c *clustertest.Cluster) {
			c.Create(newHighPriorityPod("higher").Priority(2000).PinnedTo("a"))
		},
		"taken by a higher pod": func(_ *testing.T, c *clustertest.Cluster) {
			c.Create(newHighPriorityPod("higher").Priority(2000).CPU("1").PinnedTo("a"))
		},
	}
	for name, change := range changes {
		nominate := func(t *testing.T, others ...builders.Source) *clustertest.Cluster {
			c := acquireCluster(t)
			c.Create(newFullNode("a", newLowPriorityPod("first").CPU("3").GracePeriod(100).NeverStops()), builders.Group(others), newHighPriorityPod("preemptor"))
			c.StartScheduler(controlplane.SchedulerOptions{})
			c.WaitForPod("first", controlplane.Terminating())
			c.WaitForPod("preemptor", controlplane.NominatedTo("a"))
			change(t, c)
			return c
		}
		t.Run(name+", with another plan", func(t *testing.T) {
			c := nominate(t, newFullNode("b", newLowPriorityPod("second").Priority(2)))
			c.WaitForPod("preemptor", controlplane.RunningOn("b"))
			c.ExpectEvicted("first", "second")
		})
		t.Run(name+", with no other plan", func(t *testing.T) {
			c := nominate(t, newReservedNode())
			c.WaitForPod("preemptor", controlplane.NominatedTo(""))
			c.ExpectEvicted("first")
		})
	}
}

func TestNodeLostWhileThePlanIsWritten(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("first").GracePeriod(100).NeverStops()), newFullNode("b", newLowPriorityPod("second").Priority(2)))
	s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	resume := blockRequest(t, proxy, faultproxy.MatchRequest("delete", "pods"))

	c.Create(newHighPriorityPod("preemptor"))
	resume(func() {
		patchNode(t, c, "a", `{"spec":{"unschedulable":true}}`)
		// A deletion makes the queue offer the preemptor to PreEnqueue.
		c.Create(builders.Pod("unrelated").On("b"))
		c.DeletePod("unrelated")
		s.WaitForMetric(1, "scheduler_pending_pods", "queue", "gated")
	})
	c.WaitForPod("preemptor", controlplane.RunningOn("b"))
}

func TestNodeLostAfterARestart(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("terminating").GracePeriod(110).NeverStops()), newHighPriorityPod("preemptor"))
	c.DeletePod("terminating")
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("preemptor", controlplane.NominatedTo("node"))
	s.Restart()
	s.WaitForMetric(1, "scheduler_schedule_attempts_total")

	patchNode(t, c, "node", `{"spec":{"unschedulable":true}}`)
	c.WaitForPod("preemptor", controlplane.NominatedTo(""))
}
