package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func TestPlanIsExecutedAsByDefaultPreemption(t *testing.T) {
	t.Parallel()
	for name, gates := range map[string]string{
		"by default":                  "SchedulerAsyncPreemption=true",
		"without async preemption":    "SchedulerAsyncPreemption=false",
		"with asynchronous API calls": "SchedulerAsyncAPICalls=true",
	} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(builders.Node("node"), newCoveringPDB(0),
				newCoveredPod("covered").CPU("2").NeverStops().On("node"), newLowPriorityPod("plain").Priority(2).CPU("2").NeverStops().On("node"))
			s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{Flags: []string{"--feature-gates=" + gates}})

			c.Create(newHighPriorityPod("preemptor"))
			preemptor := c.WaitForPod("preemptor", controlplane.NominatedTo("node"))
			c.WaitForPod("covered", isMarkedEvicted())
			c.WaitForPod("plain", isMarkedPreempted())
			for _, victim := range []string{"covered", "plain"} {
				c.WaitForEvent(victim, "Preempted", "Preempted by pod "+string(preemptor.UID)+" on node node (preemptor, priority 1000)")
			}
			c.WaitForEvent("preemptor", "Preempting", "on node node, because no node has a less harmful plan")
			c.WaitForEvent("preemptor", "Preempting", "Victims: plain (priority 2, size 2, lost running time 0s, cost 120.08), covered (priority 1, ")
			forceDeletePod(t, c, "covered")
			forceDeletePod(t, c, "plain")
			if record, _ := history.ReadRecord(c.WaitForPod("preemptor", controlplane.Running())); record.Node != "node" || len(record.Victims) != 2 {
				t.Errorf("the record is %+v", record)
			}

			for name, maxWrites := range map[string]int{"covered": 1, "plain": 2, "preemptor": 3, "node": 0} {
				if writes := proxy.Requests(faultproxy.Match(faultproxy.Writes).Named(name)); len(writes) > maxWrites {
					t.Errorf("expected at most %d writes, but they are %v", maxWrites, writes)
				}
			}
			expectMetric(t, s, 2, "scheduler_preemption_victims_sum")
			s.WaitForMetric(1, "scheduler_preemption_attempts_total")
		})
	}
}

func TestNominatedPodIsScheduledWithoutBackoff(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node"), newLowPriorityPod("quick").CPU("2").On("node"), newLowPriorityPod("slow").CPU("2").StopsAfter(3*time.Second).On("node"))
	// Left to the queue, the preemptor would back off for an hour.
	c.StartScheduler(controlplane.SchedulerOptions{
		Config: "{podInitialBackoffSeconds: 3600, podMaxBackoffSeconds: 3600}",
		Flags:  []string{"--feature-gates=SchedulerPopFromBackoffQ=false"},
	})
	c.Create(newHighPriorityPod("preemptor"))
	c.WaitForPod("preemptor", controlplane.Running())
}

func TestRecreatedVictimIsNotEvicted(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		victim *builders.PodBuilder
		before faultproxy.Match
	}{
		"before the eviction": {newCoveredPod("victim"), faultproxy.MatchRequest("create", "pods/eviction")},
		"before the mark":     {newLowPriorityPod("victim"), faultproxy.MatchRequest("patch", "pods/status").Named("victim")},
		"before the delete":   {newLowPriorityPod("victim"), faultproxy.MatchRequest("delete", "pods")},
	} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newReservedNode(), newFullNode("node", tc.victim), newCoveringPDB(0))
			s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
			resume := blockRequest(t, proxy, tc.before)

			c.Create(newHighPriorityPod("preemptor"))
			resume(func() {
				require.NoError(t, c.Client.CoreV1().Pods(metav1.NamespaceDefault).Delete(t.Context(), "victim", metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}))
				c.Create(tc.victim.On("reserved"))
				c.WaitForPDB("covered", int32(len(tc.victim.Obj().Labels)))
			})
			c.WaitForPod("preemptor", controlplane.RunningOn("node"))
			s.WaitForMetric(1, "scheduler_preemption_goroutines_execution_total")
			c.ExpectEvicted("victim")
			for _, condition := range c.WaitForPod("victim", controlplane.RunningOn("reserved")).Status.Conditions {
				if condition.Type == v1.DisruptionTarget {
					t.Errorf("the new pod has %v", condition)
				}
			}
			expectMetric(t, s, 0, "rescheduler_victims_total")
		})
	}
}
