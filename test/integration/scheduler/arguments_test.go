package scheduler

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func TestInvalidArgumentFailsStartup(t *testing.T) {
	c := acquireCluster(t)
	for _, args := range []string{"maxWastedRound: 3", "maxWastedRounds: 0", "mode: observe", "preemptionDelay: -1s", "maxEvictionsPerMinute: many"} {
		field, _, _ := strings.Cut(args, ":")
		if _, err := c.Cluster.StartScheduler(t.Context(), withArgs(args)); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("with %q the error is %v, expected an error that names the field", args, err)
		}
	}
}

func TestPreemptionDelay(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("retained")), newFullNode("b", newLowPriorityPod("victim").Priority(2)), newHighPriorityPod("preemptor"))
	_, proxy := startBehindProxy(c, withArgs("preemptionDelay: 1h"))
	c.WaitForPod("preemptor", controlplane.Unschedulable("preemptionDelay of 1h"))
	for _, write := range proxy.Requests(faultproxy.Writes) {
		if strings.Contains(string(write.Body), "nominatedNodeName") {
			t.Errorf("the pod was nominated: %s", write.Body)
		}
	}
	c.Create(builders.Node("added"))
	c.WaitForPod("preemptor", controlplane.RunningOn("added"))
	c.ExpectEvicted()

	c.Create(newHighPriorityPod("critical").Priority(builders.ClusterCritical).PinnedTo("b"))
	c.WaitForPod("critical", controlplane.RunningOn("b"))
}

func TestPreemptionDelayEnds(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("victim")))
	c.StartScheduler(withArgs("preemptionDelay: 3s"))
	created := time.Now()
	c.Create(newHighPriorityPod("preemptor"))
	c.WaitForPod("preemptor", controlplane.RunningOn("node"))
	if waited := c.Recorder.Evictions()[0].Time.Sub(created); waited < 3*time.Second {
		t.Errorf("evicted after %v", waited)
	}
}

func TestMaxGracePeriodSeconds(t *testing.T) {
	c := acquireCluster(t)
	victim := newLowPriorityPod("").CPU("1").NeverStops().On("node")
	c.Create(builders.Node("node"), newCoveringPDB(0), newHighPriorityPod("preemptor"),
		victim.Copy("long").GracePeriod(600), victim.Copy("short").GracePeriod(20),
		victim.Copy("covered").Label("app", "covered").GracePeriod(600), victim.Copy("terminating").GracePeriod(600))
	c.DeletePod("terminating")
	c.StartScheduler(withArgs("maxGracePeriodSeconds: 40"))

	for name, expected := range map[string]int64{"long": 40, "short": 20, "covered": 40, "terminating": 40} {
		c.WaitForPod(name, controlplane.PodIs("given its grace period", func(pod *v1.Pod) bool {
			return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == expected
		}))
	}
}

// The requeue at the end of the minute is tested with a fake clock, beside the plugin.
func TestMaxEvictionsPerMinute(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNodes(3, newLowPriorityPod("victim")), newHighPriorityPod("preemptor").Label("role", "preemptor").Times(3))
	c.StartScheduler(withArgs("maxEvictionsPerMinute: 2"))
	c.WaitForPods(1, "role", "preemptor", controlplane.Unschedulable("maxEvictionsPerMinute"))
	c.WaitForPods(2, "role", "preemptor", controlplane.Running())
	if evicted := c.ListEvicted(); len(evicted) != 2 {
		t.Errorf("evicted %q", evicted)
	}
}

func TestArgumentsUnderAMisspelledNameFailStartup(t *testing.T) {
	c := acquireCluster(t)
	options := controlplane.SchedulerOptions{Config: "profiles: [{pluginConfig: [{name: rescheduler, args: {mode: Observe}}]}]"}
	if _, err := c.Cluster.StartScheduler(t.Context(), options); err == nil || !strings.Contains(err.Error(), "no plugin has this name") {
		t.Errorf("the error is %v, expected one about the name", err)
	}
}
