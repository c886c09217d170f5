package scheduler

import (
	"testing"
	"time"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestProfiles(t *testing.T) {
	c := acquireCluster(t)
	profiles := []string{"implied", "named", "upstream", "never"}
	for _, name := range profiles {
		c.Create(newLargeOrSmallVictimsNode(name), newHighPriorityPod(name).Scheduler(name).PinnedTo(name))
	}
	c.StartScheduler(controlplane.SchedulerOptions{Config: `
profiles:
- schedulerName: default-scheduler
- schedulerName: implied
- schedulerName: named
  plugins: {multiPoint: {enabled: [{name: Rescheduler}], disabled: [{name: DefaultPreemption}]}}
- schedulerName: upstream
  plugins: {multiPoint: {disabled: [{name: Rescheduler}]}}
- schedulerName: never
  plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}
`})
	for _, name := range profiles[:3] {
		c.WaitForPod(name, controlplane.Running())
	}
	c.WaitForPod("never", controlplane.Unschedulable("Insufficient cpu"))
	c.ExpectEvicted("implied-large", "named-large", "upstream-small-0", "upstream-small-1", "upstream-small-2", "upstream-small-3")
}

func TestProfilesShareAPDBAndNeedNoHold(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNodes(2, newCoveredPod("covered").Scheduler("one")), newCoveringPDB(1))
	s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{Config: "profiles: [{schedulerName: default-scheduler}, {schedulerName: one}, {schedulerName: two}]"})
	proxy.DelayWatches("poddisruptionbudgets", time.Hour)

	preemptor := newHighPriorityPod("").Label("role", "preemptor")
	c.Create(preemptor.Copy("one").Scheduler("one"), preemptor.Copy("two").Scheduler("two"))
	c.WaitForPods(1, "role", "preemptor", controlplane.Running())
	c.WaitForPods(1, "role", "preemptor", controlplane.Unschedulable(exhaustedPDBMessage))
	expectMetric(t, s, 0, "rescheduler_failed_plans_total")
	expectMetric(t, s, 0, "rescheduler_holds_total")
}
