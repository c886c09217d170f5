package scheduler

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// expectBurstRespectsPDB creates six preemptors, and six cheap victims whose PDB allows one disruption.
func expectBurstRespectsPDB(t *testing.T, c *clustertest.Cluster, start func()) {
	t.Helper()
	c.Create(newFullNodes(6, newCoveredPod("covered")), newFullNodes(6, newLowPriorityPod("plain").Priority(100)), newCoveringPDB(5))
	c.WaitForPDB("covered", 1)
	start()

	c.Create(newHighPriorityPod("preemptor").Label("role", "preemptor").Times(6))
	c.WaitForPods(6, "role", "preemptor", controlplane.Running())
	if evicted := c.ListEvicted(); len(evicted) != 6 || strings.Count(strings.Join(evicted, " "), "covered") != 1 {
		t.Errorf("evicted %q, expected one covered pod and five others", evicted)
	}
}

func TestBurstRespectsAPDB(t *testing.T) {
	t.Parallel()
	t.Run("through the Eviction API", func(t *testing.T) {
		t.Parallel()
		c := clustertest.Start(t)
		c.GrantOptionalPermissions()
		c.StartDisruptionController(2 * time.Second)
		var s *clustertest.Scheduler
		expectBurstRespectsPDB(t, c, func() { s = c.StartScheduler(controlplane.SchedulerOptions{}) })
		s.WaitForMetric(1, "rescheduler_victims_total", "method", "eviction")
		expectMetric(t, s, 0, "rescheduler_failed_plans_total")
		expectMetric(t, s, 0, "rescheduler_missing_permission")
	})
	t.Run("with the default role", func(t *testing.T) {
		t.Parallel()
		c := clustertest.Start(t)
		c.StartDisruptionController(2 * time.Second)
		var s *clustertest.Scheduler
		expectBurstRespectsPDB(t, c, func() { s = c.StartScheduler(controlplane.SchedulerOptions{}) })
		s.WaitForMetric(6, "rescheduler_victims_total", "method", "delete")
		for _, permission := range preflight.ListPermissions(config.DefaultHoldNamespace) {
			s.WaitForLog(permission.Consequence)
			expectMetric(t, s, 1, "rescheduler_missing_permission", "permission", permission.Name)
		}
	})
	for _, resource := range []string{"pods", "poddisruptionbudgets"} {
		t.Run("with a lagging watch on "+resource, func(t *testing.T) {
			c := acquireCluster(t)
			expectBurstRespectsPDB(t, c, func() {
				_, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
				proxy.DelayWatches(resource, 2*time.Second)
			})
		})
	}
}

// A plain delete is not recorded in a PDB's status, and the process that made it may be gone.
func TestRestartRespectsAPDBWhoseStatusIsStale(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Create(newFullNodes(2, newCoveredPod("covered")), newCoveringPDB(1))
	pdbs := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
	pdb, err := pdbs.Get(t.Context(), "covered", metav1.GetOptions{})
	require.NoError(t, err)
	pdb.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, ExpectedPods: 2, CurrentHealthy: 2, DesiredHealthy: 1, DisruptionsAllowed: 1}
	_, err = pdbs.UpdateStatus(t.Context(), pdb, metav1.UpdateOptions{})
	require.NoError(t, err)

	s := c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newHighPriorityPod("first").PinnedTo("covered-0"))
	c.WaitForPod("first", controlplane.Running())
	s.Restart()
	c.Create(newHighPriorityPod("second"))
	c.WaitForPod("second", isEither(controlplane.Unschedulable(exhaustedPDBMessage), controlplane.Running()))
	c.ExpectEvicted("covered-0")
}

// Without a requeue, the queue would retry the pod after five minutes, and the wait times out after one.
func TestRequeuesWhenThePDBAllowsADisruption(t *testing.T) {
	t.Parallel()
	for name, allowDisruption := range map[string]func(*testing.T, *clustertest.Cluster){
		"it is relaxed": func(t *testing.T, c *clustertest.Cluster) { setMinAvailable(t, c, 0) },
		"another pod turns healthy": func(_ *testing.T, c *clustertest.Cluster) {
			c.Create(newCoveredPod("more").On("reserved"))
		},
		"it is deleted": func(t *testing.T, c *clustertest.Cluster) {
			require.NoError(t, c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).Delete(t.Context(), "covered", metav1.DeleteOptions{}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newReservedNode(), newFullNode("node", newCoveredPod("victim")), newCoveringPDB(1), newHighPriorityPod("preemptor"))
			s := c.StartScheduler(controlplane.SchedulerOptions{})
			c.WaitForPod("preemptor", controlplane.Unschedulable(exhaustedPDBMessage))
			s.WaitForMetric(1, "rescheduler_refusals_total", "reason", "Budget")
			c.ExpectEvicted()

			allowDisruption(t, c)
			c.WaitForPod("preemptor", controlplane.RunningOn("node"))
			c.ExpectEvicted("victim")
		})
	}
}

func TestDeniedEvictionLeavesTheOtherVictimsRunning(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node"), newCoveredPod("covered").CPU("2").On("node"), newLowPriorityPod("plain").Priority(2).CPU("2").On("node"), newCoveringPDB(0))
	s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	proxy.DelayWatches("poddisruptionbudgets", time.Hour)
	setMinAvailable(t, c, 1)
	c.WaitForPDB("covered", 0)

	c.Create(newHighPriorityPod("preemptor"))
	c.WaitForEvent("preemptor", "PreemptionFailed", exhaustedPDBMessage)
	c.WaitForPod("preemptor", controlplane.Unschedulable(exhaustedPDBMessage))
	c.WaitForPod("preemptor", controlplane.NominatedTo(""))
	c.ExpectEvicted()
	expectBackoff(t, proxy.Requests(faultproxy.MatchRequest("create", "pods/eviction")))

	proxy.DelayWatches("poddisruptionbudgets", 0)
	setMinAvailable(t, c, 0)
	c.WaitForPod("preemptor", controlplane.RunningOn("node"))
	expectMetric(t, s, 0, "rescheduler_wasted_rounds_total")
}

func TestCriticalPodIsNotBlockedByAWebhookThatDeniesEvictions(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newCoveredPod("victim")), newCoveringPDB(0))
	_, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	proxy.Inject(faultproxy.MatchRequest("create", "pods/eviction"), faultproxy.Fault{Status: http.StatusTooManyRequests})

	c.Create(newHighPriorityPod("preemptor").Priority(builders.NodeCritical))
	c.WaitForPod("preemptor", controlplane.RunningOn("node"))
}

func TestPDBAllowsOneEvictionForEachReplacement(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node").Label("pool", "main").Times(3))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newCoveredPod("covered").ReplicaSet(3))
	waitForReplicas(t, c, "covered", 3)
	c.Create(newCoveringPDB(2))
	c.WaitForPDB("covered", 1)

	c.Create(newHighPriorityPod("preemptor").NodeSelector("pool", "main").Label("role", "preemptor").Times(3))
	for served := 1; served < 3; served++ {
		c.WaitForPods(served, "role", "preemptor", controlplane.Running())
		c.WaitForPods(3-served, "role", "preemptor", controlplane.Unschedulable(exhaustedPDBMessage))
		if evicted := c.ListEvicted(); len(evicted) != served {
			t.Fatalf("evicted %q for %d preemptors", evicted, served)
		}
		c.Create(builders.Node(fmt.Sprint("added-", served)))
	}
	c.WaitForPods(3, "role", "preemptor", controlplane.Running())
}

// The disruption controller updates only one of a pod's PDBs when the pod changes.
func TestPDBWhoseStatusMissesAnUnreadyPodIsRespected(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.GrantOptionalPermissions()
	c.Create(newFullNodes(3, newCoveredPod("covered")))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	// A check that only runs at the first preemption must not be enough.
	c.Create(builders.Pod("too-large").CPU("1000").Priority(1000))
	c.WaitForPod("too-large", controlplane.Unschedulable("preemption:"))
	pdbs := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
	// The statuses are those after one pod has turned unready, and only "loose" was updated.
	for _, builder := range []*builders.PDBBuilder{newCoveringPDB(2).CurrentHealthy(3), builders.PDB("loose").MinAvailable(1).CurrentHealthy(2)} {
		pdb, err := pdbs.Create(t.Context(), builder.Obj(), metav1.CreateOptions{})
		require.NoError(t, err)
		pdb.Status = builder.Obj().Status
		pdb.Status.ObservedGeneration = pdb.Generation
		_, err = pdbs.UpdateStatus(t.Context(), pdb, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
	setReady := func(status v1.ConditionStatus) {
		patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)
		_, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Patch(t.Context(), "covered-2", types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		require.NoError(t, err)
	}
	setReady(v1.ConditionFalse)

	c.Create(newHighPriorityPod("preemptor").PinnedTo("covered-0"))
	c.WaitForPod("preemptor", isEither(controlplane.Unschedulable(exhaustedPDBMessage), controlplane.Running()))
	c.ExpectEvicted()
	setReady(v1.ConditionTrue)
	c.WaitForPod("preemptor", controlplane.Running())
	expectMetric(t, s, 0, "rescheduler_budget_overrides_total")
}
