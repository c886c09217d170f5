package scheduler

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestSpreadReplicasEvictOnceEachInTheirFinalZones(t *testing.T) {
	c := startWorkloadCluster(t)
	var nodes builders.Group
	for zone := range 3 {
		for i := range 6 {
			name := fmt.Sprint("node-", zone, "-", i)
			// The cheapest victims are in zone 0, and the slowest in zone 2.
			victim := newLowPriorityPod(name).Priority(int32(1 + zone)).StopsAfter(time.Duration(1+zone) * time.Second)
			nodes = append(nodes, builders.Node(name).Zone(fmt.Sprint("zone-", zone)), victim.On(name))
		}
	}
	c.Create(nodes)
	s := c.StartScheduler(controlplane.SchedulerOptions{})

	c.Create(newHighPriorityPod("web").Spreads(v1.LabelTopologyZone, "app", "web").Deployment(6))
	waitForWorkload(c, "web", 6, controlplane.Running())
	expectPreempted(t, c, 6)
	expectNoWastedRound(t, s)
}

func TestReplacementStaysOffThePreemptorsNode(t *testing.T) {
	for name, restart := range map[string]bool{"without a restart": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			c := startWorkloadCluster(t)
			c.Create(builders.Node("node").CPU("16"))
			s := c.StartScheduler(controlplane.SchedulerOptions{})
			c.Create(newLowPriorityPod("noisy").CPU("1").Label("app", "noisy").NeverStops().Deployment(2))
			waitForWorkload(c, "noisy", 2, controlplane.Running())

			c.Create(newHighPriorityPod("preemptor").AntiAffinity(v1.LabelHostname, "app", "noisy"))
			waitForWorkload(c, "noisy", 2, controlplane.Unschedulable(nomination.MessageAntiAffinity))
			if restart {
				s.Restart()
				s.WaitForMetric(3, "scheduler_schedule_attempts_total")
			}
			finishTerminating(t, c)
			c.WaitForPod("preemptor", controlplane.RunningOn("node"))
			expectPreempted(t, c, 2)
			expectNoWastedRound(t, s)
		})
	}
}

func TestReplacementsRunInAnotherZoneAtOnce(t *testing.T) {
	c := startWorkloadCluster(t)
	c.Create(builders.Node("large").Zone("east").Taint("dedicated", v1.TaintEffectNoSchedule), builders.Node("small").Zone("east").CPU("2"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newLowPriorityPod("noisy").CPU("100m").Label("app", "noisy").GracePeriod(100).NeverStops().Deployment(1))
	waitForWorkload(c, "noisy", 1, controlplane.Running())
	c.Create(builders.Node("west").Zone("west").CPU("1"), newHighPriorityPod("preemptor").Tolerate("dedicated").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
	waitForPreempted(t, c, 1)

	scaleDeployment(t, c, "noisy", 8)
	waitForWorkload(c, "noisy", 8, controlplane.RunningOn("west"))
	finishTerminating(t, c)
	c.WaitForPod("preemptor", controlplane.RunningOn("large"))
	expectPreempted(t, c, 1)
}

func TestRejectedPodRunsWhenTheNominationEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]builders.Source{
		"the preemptor is bound in another zone": builders.Node("west").Zone("west").Label("pool", "large"),
		"a higher pod displaces the preemptor":   newHighPriorityPod("higher").Priority(2000).NodeSelector("pool", "large"),
	} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(builders.Node("large").Zone("east").Label("pool", "large"), newLowPriorityPod("victim").GracePeriod(100).NeverStops().On("large"),
				builders.Node("small").Zone("east").CPU("1"), newHighPriorityPod("preemptor").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
			c.StartScheduler(controlplane.SchedulerOptions{})
			c.WaitForPod("preemptor", controlplane.NominatedTo("large"))
			c.Create(newLowPriorityPod("noisy").CPU("1").Label("app", "noisy").PinnedTo("small"))
			c.WaitForPod("noisy", controlplane.Unschedulable(nomination.MessageAntiAffinity))

			c.Create(end)
			c.WaitForPod("noisy", controlplane.RunningOn("small"))
		})
	}
}

func TestRejectedPodRunsWhenThePreemptorIsDeleted(t *testing.T) {
	t.Parallel()
	const profiles = "profiles: [{schedulerName: default-scheduler}, {schedulerName: batch, plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}]"
	for name, test := range map[string]struct {
		schedulerName string
		bindPreemptor bool
	}{
		"after it was bound":              {v1.DefaultSchedulerName, true},
		"in a profile without PostFilter": {"batch", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			noisy := newLowPriorityPod("victim").CPU("1").Label("app", "noisy")
			c.Create(builders.Node("node").CPU("16"), noisy.Copy("victim").NeverStops().On("node"), newHighPriorityPod("preemptor").AntiAffinity(v1.LabelHostname, "app", "noisy"))
			c.StartScheduler(controlplane.SchedulerOptions{Config: profiles})
			c.WaitForPod("victim", controlplane.Terminating())
			c.Create(noisy.Copy("replacement").Scheduler(test.schedulerName))
			c.WaitForPod("replacement", controlplane.Unschedulable(nomination.MessageAntiAffinity))
			if test.bindPreemptor {
				forceDeletePod(t, c, "victim")
				c.WaitForPod("preemptor", controlplane.RunningOn("node"))
			}

			c.DeletePod("preemptor")
			c.WaitForPod("replacement", controlplane.RunningOn("node"))
		})
	}
}

func TestNoEvictionInAZoneThatANominatedPodsAntiAffinityExcludes(t *testing.T) {
	c := acquireCluster(t)
	c.Create(
		builders.Node("east-0").Zone("east"), newLowPriorityPod("first").NeverStops().On("east-0"),
		builders.Node("east-1").Zone("east"), newLowPriorityPod("cheap").Priority(2).On("east-1"),
		builders.Node("west").Zone("west"), newLowPriorityPod("costly").Priority(3).On("west"),
		newHighPriorityPod("exclusive").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("exclusive", controlplane.NominatedTo("east-0"))

	c.Create(newHighPriorityPod("noisy").Label("app", "noisy"))
	c.WaitForPod("noisy", controlplane.RunningOn("west"))
	forceDeletePod(t, c, "first")
	c.WaitForPod("exclusive", controlplane.RunningOn("east-0"))
	c.ExpectEvicted("first", "costly")
}

func TestReplacementLeavesAReadWriteOncePodClaimToThePreemptor(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Volume("data", v1.ReadWriteOncePod), newFullNode("a", newLowPriorityPod("first").NeverStops()), builders.Node("b").CPU("1"),
		newLowPriorityPod("user").CPU("1").Mounts("data").On("b"), newHighPriorityPod("preemptor").Mounts("data"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("user", controlplane.Gone())

	c.Create(newLowPriorityPod("replacement").CPU("1").Mounts("data"))
	c.WaitForPod("replacement", controlplane.Unschedulable(nomination.MessageClaim))
	forceDeletePod(t, c, "first")
	c.WaitForPod("preemptor", controlplane.RunningOn("a"))
	c.ExpectEvicted("first", "user")
}

func TestLowerPodLeavesThePreemptorItsSkew(t *testing.T) {
	c := acquireCluster(t)
	member := newLowPriorityPod("").CPU("1").Label("app", "web")
	c.Create(builders.Node("large").Zone("east"), newLowPriorityPod("first").NeverStops().On("large"),
		builders.Node("small").Zone("east").CPU("1"), member.Copy("member").On("small"),
		builders.Node("west").Zone("west").CPU("1"), newHighPriorityPod("preemptor").Spreads(v1.LabelTopologyZone, "app", "web"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("member", controlplane.Gone())

	c.Create(member.Copy("replacement").PinnedTo("small"))
	c.WaitForPod("replacement", controlplane.Unschedulable(nomination.MessageTopologySpread))
	forceDeletePod(t, c, "first")
	c.WaitForPod("preemptor", controlplane.RunningOn("large"))
	// It has no constraint of its own.
	c.WaitForPod("replacement", controlplane.RunningOn("small"))
	c.ExpectEvicted("first", "member")
}
