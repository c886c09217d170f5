package scheduler

import (
	"testing"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestObserveMode(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newLargeOrSmallVictimsNode("node"), newLowPriorityPod("foreign").Scheduler(otherSchedulerName), newHighPriorityPod("preemptor"))
	s, proxy := startBehindProxy(c, withArgs("mode: Observe"))

	if record, ok := history.ReadRecord(c.WaitForPod("preemptor", controlplane.RunningOn("node"))); ok {
		t.Errorf("the preemptor has the record %+v", record)
	}
	c.ExpectEvicted("node-small-0", "node-small-1", "node-small-2", "node-small-3")
	s.WaitForLog(`reschedulerVictims=["default/node-large"]`)
	s.WaitForMetric(1, "rescheduler_observed_plans_total", "outcome", "less_harm")
	s.WaitForMetric(4, "rescheduler_observed_victims_total", "by", "stock")
	if holds := proxy.Requests(placesHold); len(holds) > 0 {
		t.Errorf("the scheduler made %v", holds)
	}

	c.Create(newFullNode("protected", newCoveredPod("covered")), newCoveringPDB(1))
	s.Restart()
	c.Create(newHighPriorityPod("second").PinnedTo("protected"))
	c.WaitForPod("second", controlplane.RunningOn("protected"))
	s.WaitForMetric(1, "rescheduler_observed_plans_total", "outcome", "only_stock")
	s.WaitForMetric(1, "rescheduler_observed_budget_violations_total", "by", "stock")
}

func TestSecondSchedulerInObserveModeEvictsWhatDefaultPreemptionChooses(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newLargeOrSmallVictimsNode("node"), newFullNode("protected", newCoveredPod("covered")), newCoveringPDB(1))
	s := c.StartScheduler(asSecondScheduler("mode: Observe, preemptionDelay: 1h, maxEvictionsPerMinute: 1"))
	for _, node := range []string{"node", "protected"} {
		c.Create(newHighPriorityPod(node).PinnedTo(node).Scheduler("second"))
		c.WaitForPod(node, controlplane.Running())
	}
	c.ExpectEvicted("node-small-0", "node-small-1", "node-small-2", "node-small-3", "covered")
	expectMetric(t, s, 1, "rescheduler_observed_plans_total", "outcome", "less_harm")
	expectMetric(t, s, 1, "rescheduler_observed_plans_total", "outcome", "only_stock")
	expectMetric(t, s, 2, "scheduler_preemption_attempts_total")
	expectMetric(t, s, 0, "rescheduler_budget_overrides_total")
}
