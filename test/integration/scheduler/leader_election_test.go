package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func TestLeaderChangeDuringExecution(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Prepare()
	c.Create(newAllStepsCluster())
	// The lease is long so that it cannot expire under load. The test deletes it.
	replica := controlplane.SchedulerOptions{Config: "leaderElection: {leaderElect: true, leaseDuration: 5m, renewDeadline: 4m, retryPeriod: 500ms}"}
	leader, leaderProxy := startBehindProxy(c, replica)
	leader.WaitForMetric(1, "leader_election_master_status")
	standby, standbyProxy := startBehindProxy(c, replica)
	killed := killAfter(leaderProxy, leader, faultproxy.MatchRequest("create", "pods/eviction"))

	c.Create(newHighPriorityPod("preemptor"))
	waitForRequest(t, killed)
	standby.WaitForMetric(1, "rescheduler_tracked_objects")
	standby.WaitForMetric(1, "rescheduler_held_nodes")
	c.WaitForPod("covered", controlplane.Gone())
	if writes := standbyProxy.Requests(faultproxy.Writes); len(writes) > 0 {
		t.Errorf("the standby made %v", writes)
	}

	require.NoError(t, c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Delete(t.Context(), "kube-scheduler", metav1.DeleteOptions{}))
	expectOneCleanRound(t, c, standby)
}

func TestStandbyCountsNoWastedRound(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Kubelet.RejectPods(func(pod *v1.Pod) bool { return pod.Name == "rejected" })
	c.Create(newFullNode("node", newLowPriorityPod("victim").NeverStops()))
	replica := controlplane.SchedulerOptions{Config: "leaderElection: {leaderElect: true, leaseDuration: 5m, renewDeadline: 4m}"}
	leader := c.StartScheduler(replica)
	leader.WaitForMetric(1, "leader_election_master_status")
	standby := c.StartScheduler(replica)

	c.Create(newHighPriorityPod("rejected"))
	standby.WaitForMetric(1, "rescheduler_tracked_objects")
	forceDeletePod(t, c, "victim")
	leader.WaitForMetric(1, "rescheduler_wasted_rounds_total")
	waitForZero(c, standby, "rescheduler_tracked_objects")
	expectMetric(t, standby, 0, "rescheduler_wasted_rounds_total")
}
