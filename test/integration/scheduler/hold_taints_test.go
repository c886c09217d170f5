package scheduler

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func newTaintedNode(taints ...v1.Taint) *builders.NodeBuilder {
	return builders.Node("node").With(func(node *v1.Node) { node.Spec.Taints = taints })
}

func TestStaleTaintsOfTheFirstReleaseAreRemoved(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	require.NoError(t, c.GrantSchedulerPermissions(t.Context(), rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"patch"}}))
	later := time.Now().Add(time.Hour)
	retained := []v1.Taint{{Key: "dedicated", Value: "batch", Effect: v1.TaintEffectNoSchedule}, builders.HoldTaint(otherSchedulerName, "live", later)}
	c.Create(newTaintedNode(append(slices.Clone(retained),
		builders.HoldTaint(otherSchedulerName, "expired", time.Now()), builders.HoldTaint(v1.DefaultSchedulerName, "orphan", later))...))
	proxy := c.StartProxy()
	resume := blockRequest(t, proxy, faultproxy.MatchRequest("patch", "nodes"))
	s := c.StartScheduler(controlplane.SchedulerOptions{Connection: proxy.Connection()})

	added := v1.Taint{Key: "added-meanwhile", Effect: v1.TaintEffectPreferNoSchedule}
	resume(func() {
		node, err := c.Client.CoreV1().Nodes().Get(t.Context(), "node", metav1.GetOptions{})
		require.NoError(t, err)
		node.Spec.Taints = append(node.Spec.Taints, added)
		_, err = c.Client.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
		require.NoError(t, err)
	})
	c.Wait("only the stale taints to be removed", func(ctx context.Context) error {
		node, err := c.Client.CoreV1().Nodes().Get(ctx, "node", metav1.GetOptions{})
		if err == nil && !slices.Equal(node.Spec.Taints, append(retained, added)) {
			return fmt.Errorf("the taints are %v", node.Spec.Taints)
		}
		return err
	})
	s.WaitForMetric(1, "rescheduler_holds_total", "event", "expired")
	s.WaitForMetric(1, "rescheduler_holds_total", "event", "released")
}

func TestUpgradeDuringATaintHoldEvictsNobodyElse(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("other", newLowPriorityPod("unrelated")), newHighPriorityPod("preemptor"))
	uid := c.WaitForPod("preemptor", controlplane.NominatedTo("")).UID
	c.Create(newTaintedNode(builders.HoldTaint(v1.DefaultSchedulerName, uid, time.Now().Add(time.Hour))))
	s := c.StartScheduler(controlplane.SchedulerOptions{})

	c.WaitForPod("preemptor", controlplane.RunningOn("node"))
	c.ExpectEvicted()
	t.Log("The shipped roles cannot remove the taint.")
	s.WaitForLog("release-holds")
	s.WaitForMetric(1, "rescheduler_held_nodes")
}
