package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// heldNode is a node of 8 CPUs beside the stock scheduler. A preemptor of 6 CPUs waits for
// the pod "victim", so 4 CPUs are unused but held. The node has 8 GiB.
type heldNode struct {
	*clustertest.Cluster
	t             *testing.T
	stock, second *clustertest.Scheduler
	proxy         *faultproxy.Proxy
	placeholder   v1.Pod
}

func newHeldPreemptor() *builders.PodBuilder {
	return newHighPriorityPod("preemptor").CPU("6").Scheduler("second")
}

func holdNode(t *testing.T, c *clustertest.Cluster, preemptor *builders.PodBuilder) *heldNode {
	t.Helper()
	h := &heldNode{Cluster: c, t: t}
	c.Create(builders.Node("node").CPU("8").Memory("8Gi"), newLowPriorityPod("victim").GracePeriod(600).NeverStops().On("node"))
	h.stock = c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
	h.second, h.proxy = startBehindProxy(c, withSchedulerName("second"))
	c.Create(preemptor)
	c.WaitForPod("victim", controlplane.Terminating())
	h.placeholder = waitForHolds(t, c, 1)[0]
	return h
}

// expectKeptOut creates a pod of the stock scheduler, and expects it to be rejected with message.
func (h *heldNode) expectKeptOut(pod *builders.PodBuilder, message string) {
	h.t.Helper()
	h.Create(pod)
	require.Empty(h.t, h.WaitForPod(pod.Obj().Name, isEither(controlplane.Unschedulable(message), controlplane.Running())).Spec.NodeName)
}

// finish lets the preemptor run, and expects one round and no write to a node.
func (h *heldNode) finish() {
	h.t.Helper()
	forceDeletePod(h.t, h.Cluster, "victim")
	h.WaitForPod("preemptor", controlplane.RunningOn("node"))
	waitForHolds(h.t, h.Cluster, 0)
	expectPreempted(h.t, h.Cluster, 1)
	require.Empty(h.t, h.proxy.Requests(faultproxy.MatchRequest("patch", "nodes")))
}

func TestHoldReservesCapacityAgainstAnotherScheduler(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Enforce", "Observe"} {
		t.Run(mode, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(builders.Node("node"))
			c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
			s := c.StartScheduler(asSecondScheduler("mode: " + mode))
			var victims []string
			for i := range 4 {
				name := fmt.Sprint("stops-after-", i)
				c.Create(newLowPriorityPod(name).CPU("1").Tolerate("").StopsAfter(time.Duration(i) * time.Second).ReplicaSet(1))
				victims = append(victims, waitForReplicas(t, c, name, 1)[0].Name)
			}

			c.Create(newHighPriorityPod("preemptor").Scheduler("second"))
			c.WaitForPod("preemptor", controlplane.RunningOn("node"))
			c.ExpectEvicted(victims...)
			waitForHolds(t, c, 0)
			s.WaitForMetric(1, "rescheduler_holds_total", "event", "released")
			expectNoWastedRound(t, s)
		})
	}
}

func TestHoldKeepsOnlyItsSizeFromPodsOfEqualOrLowerPriority(t *testing.T) {
	h := holdNode(t, acquireCluster(t), newHeldPreemptor().Memory("1Gi"))
	h.expectKeptOut(newLowPriorityPod("lower").CPU("3").NeverPreempts(), "Insufficient cpu")
	h.expectKeptOut(newHighPriorityPod("equal").CPU("3").NeverPreempts(), "Insufficient cpu")
	h.expectKeptOut(newLowPriorityPod("too-large").CPU("0").Memory("7169Mi").NeverPreempts(), "Insufficient memory")
	h.Create(newLowPriorityPod("remainder").CPU("0").Memory("7Gi"))
	h.WaitForPod("remainder", controlplane.Running())
	h.finish()
}

func TestHoldDoesNotKeepOutAPodOfHigherPriority(t *testing.T) {
	h := holdNode(t, acquireCluster(t), newHeldPreemptor())
	h.Create(newHighPriorityPod("higher").Priority(1001).NeverPreempts())
	h.WaitForPod("higher", controlplane.Running())
	h.WaitForPod("preemptor", controlplane.NominatedTo(""))
	waitForHolds(t, h.Cluster, 0)
	expectNoWastedRound(t, h.second)
}

func TestHoldLeavesTheRestOfTheNodeToADaemonSetRollout(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(builders.Pod("log-shipper").Priority(2000).CPU("0").DaemonSet())
	h := holdNode(t, c, newHeldPreemptor())
	waitForWorkload(c, "log-shipper", 1, controlplane.Running())
	restartDaemonSet(t, c, "log-shipper", "new")
	c.WaitForPods(1, "revision", "new", controlplane.Running())
	c.Create(builders.Pod("critical").Priority(builders.ClusterCritical).CPU("1"))
	c.WaitForPod("critical", controlplane.Running())
	h.finish()
}

func TestHoldCarriesHostPortsAndAntiAffinity(t *testing.T) {
	h := holdNode(t, acquireCluster(t), newHeldPreemptor().HostPort(80).AntiAffinity(v1.LabelHostname, "app", "noisy"))
	pod := builders.Pod("").NeverPreempts()
	h.expectKeptOut(pod.Copy("listener").HostPort(80), "free ports")
	// InterPodAffinity looks at nominated pods only for a pod that has a term of its own.
	h.expectKeptOut(pod.Copy("noisy").Label("app", "noisy").AntiAffinity(v1.LabelHostname, "app", "none"), "anti-affinity")
	h.finish()
}

func TestHoldSurvivesARestartOfEitherScheduler(t *testing.T) {
	h := holdNode(t, acquireCluster(t), newHeldPreemptor())
	h.second.Restart()
	h.stock.Restart()
	key := controlplane.Key(&h.placeholder)
	require.NoError(t, h.Recorder.Sync(t.Context()))
	before := h.Recorder.Pod(key)
	renewed := h.WaitForPod(key, controlplane.PodIs("renewed", func(pod *v1.Pod) bool { return pod.ResourceVersion != before.ResourceVersion }))
	require.Equal(t, h.placeholder.UID, renewed.UID)
	h.expectKeptOut(newLowPriorityPod("lower").CPU("3").NeverPreempts(), "Insufficient cpu")
	h.finish()
}

func TestHoldIsRestored(t *testing.T) {
	h := holdNode(t, acquireCluster(t), newHeldPreemptor())
	key, pods := controlplane.Key(&h.placeholder), h.Client.CoreV1().Pods(config.DefaultHoldNamespace)
	t.Log("The stock scheduler clears lower nominations where it preempts.")
	_, err := pods.Patch(t.Context(), h.placeholder.Name, types.MergePatchType, []byte(`{"status":{"nominatedNodeName":null}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	waitForHolds(t, h.Cluster, 1)

	h.DeletePod(key)
	require.NotEqual(t, h.placeholder.UID, waitForHolds(t, h.Cluster, 1)[0].UID)
	h.finish()
}

func TestHoldThatComesTooLateEvictsNobodyForThatPlan(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("victim").CPU("2")))
	c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
	s, proxy := startBehindProxy(c, withSchedulerName("second"))
	resume := blockRequest(t, proxy, placesHold)
	c.Create(newHighPriorityPod("preemptor").Scheduler("second"))
	resume(func() {
		c.Create(newHighPriorityPod("equal").CPU("2"))
		c.WaitForPod("equal", controlplane.Running())
		c.Create(builders.Pod("marker").CPU("0").Scheduler("second"))
		c.WaitForPod("marker", controlplane.PodIs("seen by the second scheduler", func(pod *v1.Pod) bool { return len(pod.Status.Conditions) > 0 }))
	})
	c.WaitForPod("preemptor", controlplane.Unschedulable("frees too little"))
	c.ExpectEvicted()
	expectNoWastedRound(t, s)
}

func TestTwoPreemptorsHoldOneNode(t *testing.T) {
	c := acquireCluster(t)
	victim := newLowPriorityPod("").Scheduler(otherSchedulerName).NeverStops().On("node")
	c.Create(builders.Node("node").CPU("8"), victim.Copy("one"), victim.Copy("two"), newHighPriorityPod("preemptor").Label("role", "preemptor").Times(2))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("one", controlplane.Terminating())
	c.WaitForPod("two", controlplane.Terminating())
	waitForHolds(t, c, 2)

	forceDeletePod(t, c, "one")
	forceDeletePod(t, c, "two")
	c.WaitForPods(2, "role", "preemptor", controlplane.Running())
	waitForHolds(t, c, 0)
}

func TestDefaultSchedulerHoldsOnceAnotherHasASchedulablePod(t *testing.T) {
	c := acquireCluster(t)
	foreign := newLowPriorityPod("").Scheduler(otherSchedulerName)
	gated := foreign.Copy("gated").With(func(pod *v1.Pod) { pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "wait"}} })
	c.Create(newFullNode("node", newLowPriorityPod("victim").NeverStops()), gated, newHighPriorityPod("preemptor"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("victim", controlplane.Terminating())
	waitForHolds(t, c, 0)

	c.Create(foreign.Copy("foreign"))
	placeholder := waitForHolds(t, c, 1)[0]
	h, _ := hold.Parse(&placeholder)
	require.Equal(t, otherSchedulerName, placeholder.Spec.SchedulerName)
	require.Equal(t, c.Recorder.Pod("preemptor").UID, h.Preemptor)
	require.True(t, h.Expires.After(time.Now()))

	c.DeletePod("preemptor")
	waitForHolds(t, c, 0)
}

func TestPlaceholdersOfOnePreemptorAreBounded(t *testing.T) {
	c := acquireCluster(t)
	for i := range 10 {
		c.Create(builders.Pod(fmt.Sprint("foreign-", i)).Scheduler(fmt.Sprint("scheduler-", i)))
	}
	c.Create(newFullNode("node", newLowPriorityPod("victim").NeverStops()), newHighPriorityPod("preemptor"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("victim", controlplane.Terminating())
	waitForHolds(t, c, 4)
}

func TestExpiredAndOrphanedPlaceholdersAreDeleted(t *testing.T) {
	c := acquireCluster(t)
	pending := builders.Pod("").Scheduler(otherSchedulerName)
	c.Create(pending.Copy("live"), pending.Copy("expired"), builders.Pod("unrelated").Namespace(config.DefaultHoldNamespace).Scheduler(otherSchedulerName))
	newPlaceholder := func(preemptor *v1.Pod, lifetime time.Duration) *v1.Pod {
		return hold.NewPlaceholder(preemptor, config.DefaultHoldNamespace, "third", time.Now().Add(lifetime))
	}
	require.NoError(t, c.Recorder.Sync(t.Context()))
	live, expired := newPlaceholder(c.Recorder.Pod("live"), time.Hour), newPlaceholder(c.Recorder.Pod("expired"), 0)
	orphaned := newPlaceholder(builders.Pod("gone").Obj(), time.Hour)
	c.Create(builders.Of(live, expired, orphaned))
	s := c.StartScheduler(controlplane.SchedulerOptions{})

	s.WaitForMetric(1, "rescheduler_holds_total", "event", "expired")
	s.WaitForMetric(1, "rescheduler_holds_total", "event", "released")
	require.NoError(t, c.Recorder.Sync(t.Context()))
	require.Nil(t, c.Recorder.Pod(controlplane.Key(expired)))
	require.Nil(t, c.Recorder.Pod(controlplane.Key(orphaned)))
	require.NotNil(t, c.Recorder.Pod(controlplane.Key(live)))
	c.ExpectEvicted()
}
