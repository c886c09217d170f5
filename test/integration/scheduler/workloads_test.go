package scheduler

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// startWorkloadCluster makes a test parallel, and gives it a cluster with all workload controllers.
func startWorkloadCluster(t *testing.T) *clustertest.Cluster {
	t.Helper()
	t.Parallel()
	c := clustertest.Start(t)
	c.GrantOptionalPermissions()
	c.StartWorkloadControllers()
	return c
}

func waitForWorkload(c *clustertest.Cluster, name string, count int, condition controlplane.PodCondition) {
	c.WaitForPods(count, builders.WorkloadLabel, name, condition)
}

func isNominated() controlplane.PodCondition {
	return controlplane.PodIs("nominated", func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != "" })
}

// restartDaemonSet changes the pod template as kubectl rollout restart does.
func restartDaemonSet(t *testing.T, c *clustertest.Cluster, name, revision string) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"labels":{"revision":%q}}}}}`, revision)
	_, err := c.Client.AppsV1().DaemonSets(metav1.NamespaceDefault).Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
}

func scaleDeployment(t *testing.T, c *clustertest.Cluster, name string, replicas int) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	_, err := c.Client.AppsV1().Deployments(metav1.NamespaceDefault).Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
}

// listPreempted omits the pods that a controller or the test deleted.
func listPreempted(t *testing.T, c *clustertest.Cluster) (victims []*v1.Pod) {
	t.Helper()
	require.NoError(t, c.Recorder.Sync(t.Context()))
	for _, eviction := range c.Recorder.Evictions() {
		if _, target := podutil.GetPodCondition(&eviction.Pod.Status, v1.DisruptionTarget); target != nil {
			victims = append(victims, eviction.Pod)
		}
	}
	return victims
}

func waitForPreempted(t *testing.T, c *clustertest.Cluster, count int) (victims []*v1.Pod) {
	t.Helper()
	c.Wait(fmt.Sprintf("%d victims", count), func(context.Context) error {
		victims = listPreempted(t, c)
		if len(victims) < count {
			return fmt.Errorf("there are %d", len(victims))
		}
		return nil
	})
	return victims
}

func expectPreempted(t *testing.T, c *clustertest.Cluster, expectedCount int) {
	t.Helper()
	if victims := listPreempted(t, c); len(victims) != expectedCount {
		t.Errorf("%d pods were preempted, expected %d; all deleted pods are %q", len(victims), expectedCount, c.ListEvicted())
	}
}

// finishTerminating removes all terminating pods, which must be ones that never stop.
func finishTerminating(t *testing.T, c *clustertest.Cluster) {
	t.Helper()
	require.NoError(t, c.Recorder.Sync(t.Context()))
	for _, pod := range slices.DeleteFunc(c.Recorder.Pods(), func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil }) {
		forceDeletePod(t, c, pod.Name)
	}
}

func expectNoWastedRound(t *testing.T, s *clustertest.Scheduler) {
	t.Helper()
	expectMetric(t, s, 0, "rescheduler_wasted_rounds_total")
	expectMetric(t, s, 0, "rescheduler_refusals_total", "reason", "Paused")
}

func setMaxUnavailable(count int32) func(*appsv1.DaemonSet) {
	return func(set *appsv1.DaemonSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromInt32(count))}
	}
}
