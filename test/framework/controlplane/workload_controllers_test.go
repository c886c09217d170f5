package controlplane_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestWorkloadControllersCreateAndCollectPods(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.StartWorkloadControllers()
	waitForPodCounts := func(expected map[string]int) {
		t.Helper()
		err := controlplane.Wait(t.Context(), "the pods of each workload", func(context.Context) error {
			actual := map[string]int{}
			for _, pod := range c.Recorder.Pods() {
				actual[pod.Labels[builders.WorkloadLabel]]++
			}
			if !maps.Equal(actual, expected) {
				return fmt.Errorf("pod counts are %v, expected %v", actual, expected)
			}
			return nil
		})
		require.NoError(t, err)
	}

	c.Create(builders.Node("node").Times(3),
		builders.Pod("web").Priority(10).Deployment(4),
		builders.Pod("database").Priority(20).StatefulSet(1),
		builders.Pod("agent").Priority(builders.NodeCritical).DaemonSet(),
		builders.Pod("batch").Priority(30).Job(2, 5))
	waitForPodCounts(map[string]int{"web": 4, "database": 1, "agent": 3, "batch": 2})

	require.NoError(t, c.Client.AppsV1().Deployments(metav1.NamespaceDefault).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	waitForPodCounts(map[string]int{"database": 1, "agent": 3, "batch": 2})

	require.NoError(t, c.Clear(t.Context()))
	waitForPodCounts(nil)
}
