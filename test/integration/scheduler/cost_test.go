package scheduler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestEventsShowCostsAndTheSparedPod(t *testing.T) {
	c := acquireCluster(t)
	job := func(name string, age time.Duration) *builders.PodBuilder {
		return newLowPriorityPod(name).OwnedBy("Job", name).RunsToCompletion().Age(age).On("node")
	}
	c.Create(builders.Node("node").CPU("8"), job("young", time.Hour), job("secret", 72*time.Hour).Namespace("other"), newHighPriorityPod("preemptor"))
	c.StartScheduler(controlplane.SchedulerOptions{})

	note := c.WaitForEvent("preemptor", "Preempting", "Victims: young (priority 1, size 4, lost running time 1h").Message
	require.Regexp(t, `Spared: pod \S+ \(priority 1, size 4, lost running time 72h\S+, cost 290\.\d\d\), because it alone costs more than the plan`, note)
	require.NotContains(t, note, "secret")
	c.WaitForEvent("young", "Preempted", "This pod: priority 1, size 4, lost running time 1h")
}

func TestInvalidCheckpointIsLoggedOnce(t *testing.T) {
	const key, message = "kube-rescheduler.dev/last-checkpoint", "Ignoring a pod's checkpoint time"
	c := acquireCluster(t)
	c.Create(newFullNode("node", newLowPriorityPod("job").Annotation(key, "yesterday")))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	s.WaitForLog(`the value \"yesterday\", which is not an RFC 3339 time`)

	_, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Patch(t.Context(), "job", types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"today"}}}`, key), metav1.PatchOptions{})
	require.NoError(t, err)
	c.Create(builders.Pod("later").On("node").Annotation(key, "2999-01-01T00:00:00Z"))
	s.WaitForLog("has the future time 2999")
	require.Equal(t, 2, strings.Count(s.Log(), message))
}
