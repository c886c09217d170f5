package scheduler

import (
	"net/http"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// newAllStepsCluster is a cluster whose plan takes every step. A second round would
// violate the PDB by evicting "sibling", or else evict "unrelated".
func newAllStepsCluster() builders.Source {
	return builders.Group{
		builders.Node("node"),
		newCoveredPod("covered").CPU("2").StopsAfter(time.Second).On("node"),
		newLowPriorityPod("plain").CPU("2").Scheduler(otherSchedulerName).On("node"),
		newFullNode("second", newCoveredPod("sibling").Priority(2)), newCoveringPDB(1),
		newFullNode("third", newLowPriorityPod("unrelated").Priority(3)),
	}
}

type step struct {
	name  string
	write faultproxy.Match
}

// steps are the plugin's own writes for newAllStepsCluster, in order.
var steps = []step{
	{"record", recordsRound},
	{"hold", placesHold},
	{"nominate the placeholder", nominatesHold},
	{"evict", faultproxy.MatchRequest("create", "pods/eviction")},
	{"mark", faultproxy.MatchRequest("patch", "pods/status").Named("plain")},
	{"delete", faultproxy.MatchRequest("delete", "pods").Named("plain")},
	{"release", releasesHold},
}

// upstreamSteps are the scheduler's writes to the preemptor.
var upstreamSteps = []step{
	{"nominate", setsNomination},
	{"bind", faultproxy.MatchRequest("create", "pods/binding")},
}

func expectOneCleanRound(t *testing.T, c *clustertest.Cluster, s *clustertest.Scheduler) {
	t.Helper()
	c.WaitForPod("preemptor", controlplane.RunningOn("node"))
	waitForHolds(t, c, 0)
	c.ExpectEvicted("covered", "plain")
	expectMetric(t, s, 0, "rescheduler_wasted_rounds_total")
}

func TestKilledAfterEachStep(t *testing.T) {
	t.Parallel()
	for _, step := range slices.Concat(steps, upstreamSteps) {
		t.Run(step.name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newAllStepsCluster())
			s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
			killed := killAfter(proxy, s, step.write)

			c.Create(newHighPriorityPod("preemptor"))
			waitForRequest(t, killed)
			s.Restart()
			expectOneCleanRound(t, c, s)
		})
	}
}

func TestEachWriteFails(t *testing.T) {
	t.Parallel()
	faults := map[string]faultproxy.Fault{
		"403":                   {Status: http.StatusForbidden},
		"404":                   {Status: http.StatusNotFound},
		"409":                   {Status: http.StatusConflict},
		"429":                   {Status: http.StatusTooManyRequests},
		"500":                   {Status: http.StatusInternalServerError},
		"timeout":               {Status: http.StatusGatewayTimeout},
		"timeout after success": {Status: http.StatusGatewayTimeout, Forward: true},
	}
	for _, step := range slices.Concat(steps, upstreamSteps) {
		for name, fault := range faults {
			t.Run(step.name+"/"+name, func(t *testing.T) {
				c := acquireCluster(t)
				c.Create(newAllStepsCluster())
				s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
				fault.Times = 1
				proxy.Inject(step.write, fault)

				c.Create(newHighPriorityPod("preemptor"))
				expectOneCleanRound(t, c, s)
				if writes := proxy.Requests(step.write); len(writes) == 0 || len(writes) > 3 {
					t.Errorf("the step made %v", writes)
				}
			})
		}
	}
}

func TestWriteKeepsFailing(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, write faultproxy.Match) (*clustertest.Cluster, *clustertest.Scheduler) {
		c := acquireCluster(t)
		c.Create(newAllStepsCluster())
		s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
		proxy.Inject(write, faultproxy.Fault{Status: http.StatusForbidden})
		t.Cleanup(func() { expectBackoff(t, proxy.Requests(write)) })
		c.Create(newHighPriorityPod("preemptor"))
		return c, s
	}
	t.Run("without a record no pod is evicted", func(t *testing.T) {
		c, s := start(t, recordsRound)
		c.WaitForPod("preemptor", controlplane.Unschedulable("could not record the plan on the pod (Forbidden)"))
		s.WaitForMetric(3, "rescheduler_failed_plans_total", "step", "record")
		c.ExpectEvicted()
	})
	t.Run("another victim is chosen", func(t *testing.T) {
		c, _ := start(t, faultproxy.MatchRequest("create", "pods/eviction").Named("covered"))
		c.WaitForEvent("preemptor", "PreemptionFailed", "could not evict covered (priority 1) (Forbidden)")
		c.WaitForPod("preemptor", controlplane.RunningOn("second"))
		c.ExpectEvicted("sibling")
		waitForHolds(t, c, 0)
	})
}

func TestFailedPlanRequeuesThePodThatDependsOnItsVictim(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("undeletable").GracePeriod(100)), newFullNode("b", newLowPriorityPod("next").Priority(2)))
	_, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	resume := blockRequest(t, proxy, recordsRound)

	c.Create(newHighPriorityPod("first").CPU("2").PinnedTo("a"))
	resume(func() {
		c.Create(newHighPriorityPod("second").CPU("2"))
		c.WaitForEvent("second", "Preempting", "with no eviction")
		proxy.Inject(faultproxy.MatchRequest("delete", "pods").Named("undeletable"), faultproxy.Fault{Status: http.StatusForbidden})
	})
	c.WaitForPod("second", controlplane.RunningOn("b"))
}

func TestLaggingWatch(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"pods", "nodes", "poddisruptionbudgets"} {
		t.Run(resource, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newAllStepsCluster())
			s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
			resume := blockRequest(t, proxy, recordsRound)
			c.Create(newHighPriorityPod("preemptor"))
			resume(func() { proxy.DelayWatches(resource, time.Hour) })
			c.WaitForEvent("preemptor", "Preempting", "")
			c.WaitForPod("covered", controlplane.Gone())

			if resource == "pods" {
				// It tries again while its cache shows the victims alive.
				before := s.Metrics().Sum("scheduler_preemption_attempts_total")
				patchNode(t, c, "node", `{"status":{"allocatable":{"cpu":"4100m"}}}`, "status")
				s.WaitForMetric(before+1, "scheduler_preemption_attempts_total")
				proxy.DelayWatches(resource, 0)
			}
			expectOneCleanRound(t, c, s)
		})
	}
}

func TestPreemptorDeletedDuringExecution(t *testing.T) {
	t.Parallel()
	for i, expectedVictims := range [][]string{nil, nil, nil, {"covered"}} {
		t.Run("before "+steps[i].name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newAllStepsCluster())
			s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
			resume := blockRequest(t, proxy, steps[i].write)

			c.Create(newHighPriorityPod("preemptor"))
			resume(func() {
				c.WaitForPod("preemptor", controlplane.NominatedTo("node"))
				c.DeletePod("preemptor")
				waitForZero(c, s, "scheduler_pending_pods")
			})
			s.WaitForMetric(1, "scheduler_preemption_goroutines_execution_total")
			waitForHolds(t, c, 0)
			c.ExpectEvicted(append(expectedVictims, "preemptor")...)
			waitForZero(c, s, "rescheduler_tracked_objects")
		})
	}
}

func TestFailedRequestToShortenAGracePeriodIsRetried(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("slow").GracePeriod(3600).NeverStops()))
	c.DeletePod("slow")
	_, proxy := startBehindProxy(c, withArgs("maxGracePeriodSeconds: 40"))
	proxy.Inject(faultproxy.MatchRequest("delete", "pods"), faultproxy.Fault{Status: http.StatusInternalServerError, Times: 1})

	c.Create(newHighPriorityPod("preemptor"))
	c.WaitForPod("slow", controlplane.PodIs("given a shorter grace period", func(pod *v1.Pod) bool { return *pod.DeletionGracePeriodSeconds == 40 }))
}

func TestStartThatWaitsForPriorityClassesIsLogged(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("victim")), newHighPriorityPod("preemptor"))
	proxy := c.StartProxy()
	removeFault := proxy.Inject(func(r faultproxy.Request) bool { return r.Resource == "priorityclasses" }, faultproxy.Fault{Status: http.StatusInternalServerError})
	s := c.StartScheduler(controlplane.SchedulerOptions{Connection: proxy.Connection()})
	s.WaitForLog("Preemption cannot start yet")
	c.ExpectEvicted()

	removeFault()
	c.WaitForPod("preemptor", controlplane.Running())
}
