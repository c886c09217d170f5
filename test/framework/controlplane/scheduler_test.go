package controlplane_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func TestStockSchedulerPreempts(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Create(builders.Node("node"), builders.Pod("victim").Priority(-1).CPU("4").On("node"))
	scheduler := c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})

	c.Create(builders.Pod("waiting").Priority(10).NeverPreempts().CPU("4"))
	c.WaitForPod("waiting", controlplane.Unschedulable("preemptionPolicy=Never"))
	c.ExpectEvicted()

	c.Create(builders.Pod("critical").Namespace("team").Priority(builders.NodeCritical).CPU("4"))
	c.WaitForPod("team/critical", controlplane.RunningOn("node"))
	c.ExpectEvicted("victim")
	c.WaitForEvent("victim", "Preempted", "on node node")
	_, target := podutil.GetPodCondition(&c.Recorder.Evictions()[0].Pod.Status, v1.DisruptionTarget)
	if target == nil || target.Reason != v1.PodReasonPreemptionByScheduler {
		t.Errorf("the recorded victim's DisruptionTarget is %v", target)
	}

	scheduler.WaitForMetric(1, "scheduler_schedule_attempts_total", "result", "scheduled")
	if metrics := scheduler.Metrics(); metrics.CPUTime() <= 0 || metrics.RSS() <= 0 {
		t.Errorf("CPU time is %v and RSS %d, expected both positive", metrics.CPUTime(), metrics.RSS())
	}
}

func TestSchedulerKilledInMidRequestRestarts(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	proxy := c.StartProxy()
	scheduler := c.StartScheduler(controlplane.SchedulerOptions{
		Binary:     controlplane.Stock,
		Config:     "profiles: [{schedulerName: second}]",
		Connection: proxy.Connection(),
	})
	killed := make(chan struct{})
	proxy.Inject(faultproxy.MatchRequest("delete", "pods"), faultproxy.Fault{Times: 1, After: func(faultproxy.Request) {
		scheduler.Kill()
		close(killed)
	}})

	c.Create(
		builders.Node("node"),
		builders.Pod("victim").CPU("4").On("node"),
		builders.Pod("preemptor").Priority(10).CPU("4").Scheduler("second"),
	)
	c.WaitForPod("victim", controlplane.Gone())
	<-killed
	if scheduler.Running() {
		t.Fatal("the scheduler survived SIGKILL")
	}
	scheduler.Restart()
	c.WaitForPod("preemptor", controlplane.RunningOn("node"))
	scheduler.Stop()
}

func TestFailedStartShowsTheLog(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	_, err := c.Cluster.StartScheduler(t.Context(), controlplane.SchedulerOptions{Binary: controlplane.Stock, Config: "paralelism: 1"})
	if err == nil || !strings.Contains(err.Error(), `unknown field \"paralelism\"`) {
		t.Errorf("the error is %v, expected an error that names the field", err)
	}
}
