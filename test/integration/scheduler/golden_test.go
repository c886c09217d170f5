package scheduler

import (
	"flag"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// These tests pin the strings that alerts, dashboards and scripts match on. They use
// none of the plugin's constants, so they also run on a release through RESCHEDULER_BINARY.

var updateGolden = flag.Bool("update", false, "rewrite testdata/metrics.txt")

// listSeries returns the types and series of the plugin's metrics in a scrape, without values and versions.
func listSeries(scrape string) string {
	version := regexp.MustCompile(`\b(build|emulated|server)="[^"]+"`)
	var lines []string
	for line := range strings.Lines(scrape) {
		if strings.HasPrefix(line, "# TYPE rescheduler_") {
			lines = append(lines, line)
		} else if strings.HasPrefix(line, "rescheduler_") {
			lines = append(lines, version.ReplaceAllString(line[:strings.LastIndex(line, " ")], `$1="VERSION"`)+"\n")
		}
	}
	return strings.Join(lines, "")
}

func TestGoldenMetrics(t *testing.T) {
	const path = "testdata/metrics.txt"
	c := acquireCluster(t)
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	waitForVersionMetrics(s, c)
	scrape, err := s.Get(t.Context(), "/metrics")
	require.NoError(t, err)
	actual := listSeries(string(scrape))
	if *updateGolden {
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	expected, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(expected), actual, "adding a series needs -update; removing or renaming one breaks users")
}

func TestGoldenEventsAndConditions(t *testing.T) {
	c := acquireCluster(t)
	hasRecord := func(reason string) controlplane.PodCondition {
		return controlplane.PodIs("recorded with reason "+reason, func(pod *v1.Pod) bool {
			_, condition := podutil.GetPodCondition(&pod.Status, "kube-rescheduler.dev/Preemption")
			return condition != nil && condition.Status == v1.ConditionTrue && condition.Reason == reason
		})
	}
	c.Kubelet.RejectPods(func(pod *v1.Pod) bool { return pod.Name == "rejected" })
	c.Create(newFullNode("a", newCoveredPod("stuck").GracePeriod(1).NeverStops()), newCoveringPDB(1),
		newFullNode("b", newLowPriorityPod("victim")), newFullNode("c", newLowPriorityPod("retained")))
	s, proxy := startBehindProxy(c, withArgs("maxWastedRounds: 1, stuckVictimTimeout: 2s"))
	proxy.Inject(faultproxy.MatchRequest("delete", "pods").Named("victim"), faultproxy.Fault{Times: 1, Status: http.StatusForbidden})

	replica := newHighPriorityPod("").OwnedBy("ReplicaSet", "web")
	c.Create(newHighPriorityPod("critical").Priority(builders.ClusterCritical).PinnedTo("a"), replica.Copy("rejected").PinnedTo("b"))
	s.WaitForMetric(1, "rescheduler_pauses_total", "scope", "controller")
	c.WaitForPod("rejected", hasRecord("Evicting"))
	c.Create(replica.Copy("paused").PinnedTo("c"))
	c.WaitForPod("paused", hasRecord("Paused"))

	expected := sets.New[string]()
	for _, event := range []struct{ pod, eventType, reason string }{
		{"critical", "Normal", "Preempting"},
		{"stuck", "Normal", "Preempted"},
		{"critical", "Warning", "BudgetOverridden"},
		{"rejected", "Warning", "PreemptionFailed"},
		{"critical", "Warning", "VictimStuck"},
		{"paused", "Warning", "PreemptionPaused"},
	} {
		require.Equal(t, event.eventType, c.WaitForEvent(event.pod, event.reason, "").Type, "the type of event %s", event.reason)
		expected.Insert(event.reason)
	}
	events, err := c.Client.CoreV1().Events(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	actual := sets.New[string]()
	for _, event := range events.Items {
		if event.Action == "Preempting" {
			actual.Insert(event.Reason)
		}
	}
	require.Equal(t, sets.List(expected), sets.List(actual), "the reasons of events with the action Preempting")
}

func TestGoldenLogLines(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNodes(2, newLowPriorityPod("victim")))
	proxy := c.StartProxy()
	removeFault := proxy.Inject(faultproxy.MatchRequest("create", "selfsubjectaccessreviews"), faultproxy.Fault{Status: http.StatusInternalServerError})
	proxy.Inject(faultproxy.MatchRequest("delete", "pods").Named("victim-0"), faultproxy.Fault{Times: 1, Status: http.StatusForbidden})
	s := c.StartScheduler(controlplane.SchedulerOptions{
		Connection: proxy.Connection(),
		// The docs promise these lines at the default verbosity.
		Flags:  []string{"--v=0"},
		Config: "profiles: [{schedulerName: default-scheduler}, {schedulerName: observe, pluginConfig: [{name: Rescheduler, args: {mode: Observe}}]}]",
	})
	s.WaitForLog(`"Preemption cannot start yet`)
	removeFault()
	s.WaitForLog(`"Kubernetes versions" build=`)

	c.Create(newHighPriorityPod("enforced").PinnedTo("victim-0"))
	s.WaitForLog(`"A plan failed"`)
	c.Create(newHighPriorityPod("observed").Scheduler("observe").PinnedTo("victim-1"))
	s.WaitForLog(`"Observed a preemption" pod="default/observed"`)
}
