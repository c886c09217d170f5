package scheduler

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// Every name of one tenant has "alice" in it, and every name of the other "bob".
func TestNothingNamesAnotherNamespace(t *testing.T) {
	c := acquireCluster(t)
	c.Create(
		newFullNode("node", newCoveredPod("alice-pod").Namespace("alice").GracePeriod(1).NeverStops()),
		builders.PDB("alice-pdb").Namespace("alice").MinAvailable(1),
	)
	c.StartScheduler(withArgs("stuckVictimTimeout: 2s"))

	c.Create(newHighPriorityPod("bob-pod").Namespace("bob"))
	c.WaitForEvent("bob/bob-pod", "FailedScheduling", "one or more in another namespace")
	c.Create(newHighPriorityPod("bob-critical").Namespace("bob").Priority(builders.ClusterCritical))
	for _, reason := range []string{"Preempting", "BudgetOverridden", "VictimStuck"} {
		c.WaitForEvent("bob/bob-critical", reason, "")
	}
	c.WaitForEvent("bob/bob-critical", "FailedScheduling", "stuck past its deletion time")
	c.WaitForEvent("alice/alice-pod", "Preempted", "(priority 2000000000)")

	expectNoMention(t, c, "alice", "bob")
	expectNoMention(t, c, "bob", "alice")
}

func expectNoMention(t *testing.T, c *clustertest.Cluster, namespace, text string) {
	t.Helper()
	pods, err := c.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	events, err := c.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	visible, err := json.Marshal([]any{pods, events})
	require.NoError(t, err)
	if strings.Contains(string(visible), text) {
		t.Errorf("namespace %s mentions %q: %s", namespace, text, visible)
	}
}

func TestMessagesStayTheSameBetweenAttempts(t *testing.T) {
	t.Parallel()
	for message, objects := range map[string]builders.Source{
		exhaustedPDBMessage:         builders.Group{newFullNodes(5, newCoveredPod("covered")), newCoveringPDB(5), newFullNodes(2, newLowPriorityPod("high").Priority(2000))},
		"waiting for pods to leave": newFullNode("node", newLowPriorityPod("victim").GracePeriod(100).NeverStops()),
	} {
		t.Run(message, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(newReservedNode(), objects, newHighPriorityPod("preemptor"))
			s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
			c.WaitForPod("preemptor", controlplane.Unschedulable(message))
			s.WaitForMetric(1, "scheduler_schedule_attempts_total")
			if message != exhaustedPDBMessage {
				s.WaitForMetric(1, "scheduler_preemption_goroutines_execution_total")
			}
			writes := faultproxy.Match(faultproxy.Writes).Named("preemptor")
			before := len(proxy.Requests(writes))

			for range 4 {
				retryPod(t, c, s, "preemptor")
			}
			for _, write := range proxy.Requests(writes)[before:] {
				if strings.Contains(string(write.Body), `"message"`) {
					t.Errorf("the message changed: %s", write.Body)
				}
			}
		})
	}
}
